import json
import pickle
import subprocess
import sys
from dataclasses import replace

from domain.core.errors import Code
from tests.activities.files.bench import until, write
from tests.activities.workspaces.hands import Hands

CALL = "import pickle, sys; hands, c = pickle.load(sys.stdin.buffer); hands('shell', command=c)"


def test_what_a_command_changes_is_the_new_tree_and_the_users_folder_is_untouched(
    bench, open_workspace
):
    write(bench.user, {"far/train/x": "far\n"})
    (bench.folder / "linked").symlink_to(bench.user / "far")
    files = {".gitignore": "out/\n", "lib.py": "", "old": "", "data/x": "near\n", "t.csv": "1\n"}
    hands = open_workspace(files, data=["data", "t.csv", "linked/train"], exclude=["*.tmp"])
    before = sorted(bench.folder.rglob("*"))
    command = """
        cat data/x t.csv linked/train/x; python -c 'import lib'; printf '\\e[31m1%%\\r100%%\\n'
        mkdir out d; touch out/x a.tmp .env; mkfifo pipe; git init -q
        echo {seed} > 'd/新 x'; chmod 0 d/* d; chmod +x lib.py; rm old; ln -s "$PWD/lib.py" l
        exit 4
    """

    ran = hands("shell", command=command)

    assert (ran.status, ran.output) == (4, "near\n1\nfar\n100%\n")
    assert ran.changed == (
        "added d/新 x (+1 -0)",
        "added l (+1 -0)",
        "modified lib.py (+0 -0)",
        "deleted old (+0 -0)",
    )
    assert ran.not_kept == (".env", ".git/", "a.tmp", "out/", "pipe")
    assert (hands["d/新 x"], hands["l"]) == (b"{seed}\n", b"lib.py")
    kept = hands.files
    assert hands("shell", command="cat d/*; ./l; ls out").output.startswith("{seed}\nls: ")
    assert hands.files == kept
    assert sorted(bench.folder.rglob("*")) == before
    assert hands("workspace_snapshot").given == ("data", "linked", "t.csv")
    for path in ("data/y", "t.csv", "linked/other"):
        hands.is_refused(Code.DATA_SHADOWED, "file_write", path=path, content="x")
    hands.is_refused(Code.DATA_SHADOWED, "shell", command="rm linked; mkdir linked; ls >linked/x")
    hands.is_refused(Code.PATH_PROTECTED, "file_write", path="study.toml", content="")


def test_a_command_that_breaks_a_rule_keeps_nothing_and_still_shows_its_output(open_workspace):
    limits = {"snapshot": {"max_file_size": "1MB", "max_files": 50}}
    hands = open_workspace({"eval/test.py": "1"}, ["eval/"], limits)
    for code, command in [
        (Code.PATH_PROTECTED, "echo 2 > eval/test.py"),
        (Code.PATH_PROTECTED, "mv eval other"),
        (Code.PATH_PROTECTED, "mv eval other; ln -s other eval"),
        (Code.PATH_PROTECTED, "chmod +x eval/test.py"),
        (Code.PATH_PROTECTED, "touch eval/conftest.py"),
        (Code.PATH_PROTECTED, "echo eval > .gitignore"),
        (Code.PATH_PROTECTED, "touch eval/CACHEDIR.TAG"),
        (Code.LINK_ESCAPES, "ln -s ../x out"),
        (Code.FILE_UNUSABLE, "touch $'\\xff'"),
        (Code.LIMIT_EXCEEDED, "truncate -s 1T big"),
        (Code.LIMIT_EXCEEDED, "touch {1..50}"),
        (Code.LIMIT_EXCEEDED, "mkdir -p $(printf 'd/%.0s' {1..1500})"),
    ]:
        hands.is_refused(code, "shell", "printed:\nsaid", command=f"echo said; touch a; {command}")
        [command] = (hands.home.steps / str(hands.step - 1)).iterdir()
        hands.installation.commands.tidy(command)
        assert not (command / "attempt-1/work").exists()
    assert hands("shell", command="python -m compileall -q eval; cp eval/test.py t").changed == (
        "added t (+1 -0)",
    )


def test_time_and_output_are_bounded_and_a_cancelled_command_keeps_nothing(open_workspace):
    hands = open_workspace(settings={"workspace": {"max_timeout": 1, "max_output": 1024}})
    ran = hands("shell", command="seq 100000; touch half; sleep 600", timeout=10**9)
    assert (ran.status, ran.changed) == (None, ("added half (+0 -0)",))
    assert "timeout of 1 s" in ran.note
    assert len(ran.output) <= 1024
    assert ran.output.startswith("1\n2\n") and ran.output.endswith("\n100000\n")

    hands = replace(hands, settings=hands.settings | {"workspace": {}})
    ran = hands(
        "shell", lambda: not any(hands.home.steps.rglob("more")), command="touch more; sleep 600"
    )
    assert "cancelled" in ran.note
    assert "more" not in hands.paths


def test_a_step_whose_caller_is_killed_runs_once_and_gives_one_tree(bench, open_workspace):
    hands, starts = open_workspace(mounts=["shared"]), bench.folder / "shared/starts"
    command = "echo x | tee -a count >> shared/starts; until test -e shared/go; do sleep .02; done"
    with subprocess.Popen([sys.executable, "-c", CALL], stdin=subprocess.PIPE) as caller:
        pickle.dump((hands, command), caller.stdin)
        caller.stdin.close()
        until(starts.exists)
        caller.kill()
    (bench.folder / "shared/go").touch()

    first, second, rebooted = replace(hands), replace(hands), replace(hands)
    assert first("shell", command=command) == second("shell", command=command)
    assert first.files == second.files
    assert (first["count"], starts.read_text()) == (b"x\n", "x\n")

    # What a power cut can leave: a result from before the boot, and a file that was never written.
    [result] = hands.home.steps.glob("*/*/*/result")
    result.write_text(json.dumps(json.loads(result.read_text()) | {"started": 1, "ended": 2}))
    next(hands.home.steps.rglob("count")).write_text("")
    rebooted("shell", command=command)
    assert rebooted.files == first.files


def test_with_no_experiment_there_is_a_python_and_everything_is_kept(bench):
    files, settings = {".gitignore": "*\n", "in.csv": "1\n2\n"}, {"programs": bench.programs}
    hands = Hands.over(bench.home, files, settings, drops_ignored=False)
    command = f"""
        pwd; ls -A {bench.user} 2>/dev/null
        mkdir .cache; python -c 'import numpy; print(numpy.loadtxt("in.csv").sum())' > .cache/sum
    """
    assert hands("shell", command=command).output == "/workspace\n"
    assert hands[".cache/sum"] == b"3.0\n"
    hands.settings["workspace"] = {"python": bench.venv / "bin/python"}
    assert hands("shell", command="command -v python").output == "~/env/bin/python\n"
    hands.settings["workspace"] = {"python": bench.folder / "train.py"}
    hands.is_refused(Code.RUNNER_UNAVAILABLE, "shell", "workspace.python", command=":")
