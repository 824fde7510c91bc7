"""Follows a project until a person is needed, and says where it stands."""

import sys
import time

import typer

from domain.core.errors import ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document
from scholar.cli.output import emit, json_wanted, note
from scholar.cli.papers import with_papers
from scholar.cli.progress import showing_progress

_DECISIONS = {"a": "approve", "r": "revise", "j": "reject"}


def follow(api: Api, status: Document) -> Document:
    """Shows progress while the project runs. Ctrl-C only detaches, and the stack works on."""
    try:
        with showing_progress() as show:
            while status["next_action"]["state"] == "running":
                show(status)
                time.sleep(0.15)  # Quick jobs commit faster than anyone reads.
                status = next_status(api, status)
    except KeyboardInterrupt:
        note(f"Detached. The study goes on; `scholar wait {status['id']}` follows it again.")
        emit(status, "")
        raise typer.Exit(0) from None
    return status


def next_status(api: Api, status: Document) -> Document:
    """The status after the next commit, or after a second, so that the time left moves."""
    fresh: Document = api.get("projects", status["id"], after=status["revision"], wait=1)
    return fresh


def follow_and_ask(api: Api, status: Document) -> Document:
    """On a terminal, puts each gate to the person and goes on."""
    attended = sys.stdin.isatty() and sys.stderr.isatty() and not json_wanted()
    while True:
        status = follow(api, status)
        if not (attended and status["gates"] and (decided := _ask(api, status))):
            return status
        status = decided


def _ask(api: Api, status: Document) -> Document | None:
    gate = api.get("gates", status["gates"][0]["id"])
    if gate["kind"] == "release":
        found, claims = status["reproduction"], api.get("projects", status["id"], "claims")
        note("\n" + (render.reproduction(found) if found else render.claims(claims)))
        gate = with_papers(api, status) | gate
    note(f"\n{render.gate(gate)}\n")
    try:
        answer = ""
        while answer not in (*_DECISIONS, "l", *_DECISIONS.values(), "later"):
            question = "[a]pprove, [r]evise, re[j]ect, or decide [l]ater"
            answer = typer.prompt(question, default="l", err=True).strip().lower()
        if answer in ("l", "later"):
            return None
        decision = _DECISIONS.get(answer, answer)
        reason, idea = "", None
        while (
            decision == "approve" and gate["ideas"] > 1 and idea not in range(1, gate["ideas"] + 1)
        ):
            idea = typer.prompt(f"Which idea, 1 to {gate['ideas']}", type=int, err=True)
        while decision != "approve" and not reason.strip():
            reason = typer.prompt("Reason", err=True)
    except typer.Abort:
        return None
    verdict = {"decision": decision, "reason": reason, "target": gate["target"], "idea": idea}
    try:
        decided: Document = api.post("gates", gate["id"], "decision", body=verdict)
    except ScholarError as error:
        if not error.code.startswith("GATE_"):
            raise
        note(str(error))
        decided = api.get("projects", status["id"])
    return decided


def conclude(api: Api, status: Document) -> None:
    """Prints the results and the status. Exits with 1 if the work has failed."""
    status = with_papers(api, status)

    def text() -> str:
        claims = api.get("projects", status["id"], "claims") if status["analysed"] else []
        return "\n\n".join([*([render.claims(claims)] if claims else []), render.status(status)])

    emit(status, text)
    if error := status["error"]:
        # The status is on standard output; scripts look for the error on standard error.
        if json_wanted() or not sys.stdout.isatty():
            tail = f"\n{error['log_tail']}" if json_wanted() and error["log_tail"] else ""
            note(f"error[{error['code']}]: {error['message']}{tail}")
        raise typer.Exit(1)
    if status["state"] == "FAILED":
        raise typer.Exit(1)
