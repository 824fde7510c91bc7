"""Commands that read a project, and those that steer it."""

from typing import Annotated

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document, ProjectArgument
from scholar.cli.follow import conclude, follow, next_status
from scholar.cli.output import JsonFlag, emit, table
from scholar.cli.papers import with_papers

app = typer.Typer()

ReasonOption = Annotated[str, typer.Option("--reason", help="Why. It is recorded.")]


@app.command("list")
def list_projects(as_json: JsonFlag = False) -> None:
    """List your projects."""
    found = Api().get("projects")
    rows = ([s["id"], s["state"], s["next_action"]["code"], s["name"]] for s in found)
    empty = "No projects yet. `scholar demo` runs one, and `scholar init` starts yours."
    emit(found, lambda: table(["PROJECT", "STATE", "NEXT", "NAME"], rows) if found else empty)


@app.command()
def status(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """Say where a project stands, and what happens next."""
    api = Api()
    _show(with_papers(api, api.get("projects", api.project(project))))


@app.command()
def wait(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """Follow a project until a person is needed or it is over."""
    api = Api()
    conclude(api, follow(api, api.get("projects", api.project(project))))


@app.command()
def events(
    project: ProjectArgument = None,
    after: Annotated[int, typer.Option(min=0, help="Only those after this revision.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Print a project's event log."""
    api = Api()
    id, found = api.project(project), list[Document]()
    while page := api.get(
        "projects", id, "events", after=found[-1]["revision"] if found else after
    ):
        found += page
    rows = (
        [e["revision"], e["time"][:19], e["actor"]["name"], e["type"], _event_summary(e["payload"])]
        for e in found
    )
    emit(found, lambda: table(["#", "TIME (UTC)", "ACTOR", "EVENT", ""], rows))


def _event_summary(payload: Document) -> str:
    words = []
    for key in ("state", "gate", "job", "person", "role", "outcome", "problem", "name", "reason"):
        if value := payload.get(key):
            words.append(value.get("id") or value["code"] if isinstance(value, dict) else value)
    return " ".join(" ".join(words).split())


@app.command()
def retry(
    project: ProjectArgument = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="JOB", help="Go on without this failed job. Can be repeated."),
    ] = None,
    accept_baseline: Annotated[
        bool, typer.Option("--accept-baseline", help="Go on though the baseline missed.")
    ] = False,
    reason: Annotated[str, typer.Option(help="For either of those. The paper prints it.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Move a parked project on, run failed jobs again, or reopen a gate that was turned down."""
    if without and accept_baseline:
        raise ScholarError(
            Code.INVALID_REQUEST, "give `--without` or `--accept-baseline`, not both."
        )
    api = Api()
    id = api.project(project)
    if without:
        failed = [failure["job"] for failure in api.get("projects", id)["failures"]]
        # An earlier contract may have a job with the same arm and seed, which is not meant.
        meant = {words: [job for job in failed if job.startswith(words)] for words in without}
        jobs = dict.fromkeys(
            found[0] if len(found) == 1 else api.job(id, words)[1] for words, found in meant.items()
        )
        _show([api.command(id, "DropJob", job=job, reason=reason) for job in jobs][-1])
    elif accept_baseline:
        _show(api.command(id, "AcceptBaseline", reason=reason))
    else:
        _show(api.command(id, "Retry"))


@app.command()
def void(
    project: ProjectArgument = None,
    contract: Annotated[
        int | None, typer.Option(metavar="VERSION", help="Default: the one in force.")
    ] = None,
    reason: ReasonOption = "",
    as_json: JsonFlag = False,
) -> None:
    """Void a contract, such as for a bug. The paper still reports it, with the reason."""
    api = Api()
    id = api.project(project)
    version = contract if contract is not None else api.get("projects", id)["contract"]
    if version is None:
        raise ScholarError(Code.WRONG_STATE, f"{id} has no contract in force. Name a `--contract`.")
    _show(api.command(id, "VoidContract", version=version, reason=reason))


@app.command()
def stop(
    project: ProjectArgument = None,
    reason: ReasonOption = "",
    failed: Annotated[bool, typer.Option("--failed", help="End it as FAILED.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """End a project for good, and cancel its jobs."""
    api = Api()
    status = api.command(api.project(project), "StopProject", reason=reason, failed=failed)
    while status["next_action"]["jobs"] and not status["error"]:
        status = next_status(api, status)
    _show(status)


@app.command()
def archive(
    project: ProjectArgument = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back as it was.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Shelve a project. Running jobs finish, and no other starts."""
    api = Api()
    _show(api.command(api.project(project), "RestoreProject" if undo else "ArchiveProject"))


def _show(status: Document) -> None:
    emit(status, lambda: render.status(status))
