"""`scholar run` on a terminal, where it asks at each gate."""

import os
import pty
import subprocess


def test_on_a_terminal_each_gate_is_shown_and_asked(lab):
    study = lab.study(name="A title that would clear the screen: [red]\N{NO-BREAK SPACE}\x9b2J")
    ours, theirs = pty.openpty()
    env = lab.env | {"TERM": "xterm", "COLUMNS": "160"}
    run = subprocess.Popen(
        lab.command("run", study), env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    screen = b""

    def answer(prompt, keys):
        nonlocal screen
        seen = len(screen)
        while prompt.encode() not in screen[seen:]:
            screen += os.read(ours, 4096)
        os.write(ours, keys.encode() + b"\n")

    for keys in ("what?", "a", "approve", "A", "r"):
        answer("[l]ater", keys)
    answer("Reason", "Explain the effect.")
    answer("Temporal", "")

    assert run.wait() == 0
    os.close(ours)
    text = screen.decode(errors="replace")
    for shown in (
        "Scope, version 1",
        "Idea, version 1",
        "6 new jobs",
        "of 6 done",
        "supported",
        "[red]",
    ):
        assert shown in text
    assert "\x9b" not in text
    assert lab.json("status", cwd=study)["next_action"]["code"] == "revise_release"
