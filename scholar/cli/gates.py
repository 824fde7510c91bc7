"""`scholar gate`: see and decide what is put to the PI."""

import json
from typing import Annotated, Literal

import typer

from scholar.cli import render
from scholar.cli.client import Api, Document, study_folder
from scholar.cli.output import JsonFlag, emit, table
from scholar.cli.papers import with_papers
from scholar.cli.projects import ReasonOption

app = typer.Typer(help="See and decide gates.")

GateArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[GATE]",
        help="A gate's id, or a project for its open gate. In a study folder, a kind or nothing.",
        show_default=False,
    ),
]
HoursOption = Annotated[
    float | None, typer.Option(help="At a budget gate: the new limit. Default: the proposed one.")
]
TokensOption = Annotated[
    int | None, typer.Option(help="At a budget gate: the agents' new token limit.")
]
UsdOption = Annotated[
    float | None, typer.Option(help="At a budget gate: their new limit in dollars.")
]
IdeaOption = Annotated[
    int | None, typer.Option(help="Which of the proposed ideas. Default: the first.")
]


@app.command("list")
def list_gates(
    project: Annotated[str | None, typer.Argument(help="Default: every project.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Closed gates too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the gates that wait for a decision."""
    api = Api()
    found = api.get("gates", project=project and api.project(project), all=everything)
    rows = ([gate["id"], gate["kind"], gate["status"], gate["project_name"]] for gate in found)
    emit(found, table(["GATE", "KIND", "STATUS", "PROJECT"], rows) if found else "No gate is open.")


@app.command()
def show(gate: GateArgument = None, as_json: JsonFlag = False) -> None:
    """Show what a gate asks, with all that the decision rests on."""
    api = Api()
    found = _find(api, gate)
    if found["kind"] == "release" and found["status"] == "pending":
        papers = with_papers(api, api.get("projects", found["project"]))
        found |= {key: papers[key] for key in ("pdf", "bundle") if key in papers}
    emit(found, render.gate(found))


@app.command()
def approve(
    gate: GateArgument = None,
    reason: ReasonOption = "",
    job_hours: HoursOption = None,
    tokens: TokensOption = None,
    usd: UsdOption = None,
    idea: IdeaOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Approve a gate."""
    choices = {"job_hours": job_hours, "tokens": tokens, "usd": usd, "idea": idea}
    _decide(gate, {"decision": "approve", "reason": reason} | choices)


@app.command()
def revise(gate: GateArgument = None, reason: ReasonOption = "", as_json: JsonFlag = False) -> None:
    """Send it back with a reason. A new version opens a new gate."""
    _decide(gate, {"decision": "revise", "reason": reason})


@app.command()
def reject(gate: GateArgument = None, reason: ReasonOption = "", as_json: JsonFlag = False) -> None:
    """Turn it down with a reason. Rejecting the scope stops the project."""
    _decide(gate, {"decision": "reject", "reason": reason})


@app.command()
def sign(
    decision: Annotated[Literal["approve", "revise", "reject"], typer.Option()],
    gate: GateArgument = None,
    reason: ReasonOption = "",
    job_hours: HoursOption = None,
    tokens: TokensOption = None,
    usd: UsdOption = None,
    idea: IdeaOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the input of the decide_gate Signal, good for that decision alone."""
    api = Api()
    choices = {"job_hours": job_hours, "tokens": tokens, "usd": usd, "idea": idea}
    verdict = {"decision": decision, "reason": reason} | choices
    signed = api.post("gates", _find(api, gate)["id"], "signature", body=verdict)
    emit(signed, json.dumps(signed, separators=(",", ":")))


def _find(api: Api, words: str | None) -> Document:
    # A route cannot hold a slash, which a project's name or folder may.
    named = words if words and "/" not in words and words.strip(".") else api.project(words)
    gate: Document = api.get("gates", named, folder=study_folder(None))
    return gate


def _decide(words: str | None, verdict: Document) -> None:
    api = Api()
    status = api.post("gates", _find(api, words)["id"], "decision", body=verdict)
    emit(status, render.status(status))
