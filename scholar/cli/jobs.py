"""Commands for jobs: list them, read their logs and files, cancel them, and free their space."""

import codecs
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import typer

from domain.core.amounts import size
from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, ProjectArgument, study_folder
from scholar.cli.lab import own_installation
from scholar.cli.output import JsonFlag, emit, json_wanted, note, table

app = typer.Typer()

Words = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PROJECT] JOB", help="A job's id or a unique prefix of it."),
]
_OPEN = ("queued", "running")
_POLL_SECONDS = 0.25


@app.command()
def jobs(
    project: ProjectArgument = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Those of pilots and earlier contracts too.")
    ] = False,
    pilot: Annotated[int | None, typer.Option(metavar="N", help="Those of one pilot.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the jobs of the latest contract."""
    api = Api()
    found = api.get("projects", api.project(project), "jobs", all=everything, pilot=pilot)
    emit(found, lambda: render.jobs(found) if found else "No jobs yet.")


@app.command()
def logs(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROJECT] [JOB]", help="Default: the job that failed, else the latest."
        ),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until the job ends.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a job's log, byte for byte."""
    api = Api()
    project, job = _job(api, words, optional=True)
    if json_wanted():
        text = "".join(codecs.iterdecode(_log(api, project, job, follow), "utf-8", "replace"))
        emit({"project": project, "job": job, "log": text}, "")
        return
    for chunk in _log(api, project, job, follow):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


def _log(api: Api, project: str, job: str, follow: bool) -> Iterator[bytes]:
    offset, attempt = 0, None
    while True:
        with api.open("GET", ("projects", project, "jobs", job, "log"), {"offset": offset}) as log:
            before, attempt = attempt, log.headers["Scholar-Job-Attempt"]
            if offset and attempt != before:
                note(f"Attempt {attempt} of {job}:")
                offset = 0
                continue
            while chunk := log.read1(1 << 16):
                offset += len(chunk)
                yield chunk
            if not (follow and log.headers["Scholar-Job-Status"] in _OPEN):
                return
        time.sleep(_POLL_SECONDS)


@app.command()
def series(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROJECT] [JOB]", help="Default: the job that failed, else the latest."
        ),
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one.")] = None,
    points: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, help="The most to show. Default: 20, or 1000 as JSON."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a job's metrics over time, also while it runs."""
    api = Api()
    project, job = _job(api, words, optional=True)
    most = points or (None if json_wanted() else 20)
    found = api.get("projects", project, "jobs", job, "series", metric=metric, points=most)
    parts = [_series_table(each) for each in found["series"]]
    parts = parts or ["No metric has a `pattern` or a `file`, so there is no series."]
    emit(found, "\n\n".join([f"Job {job}: {found['status']}.", *parts]))


def _series_table(series: Any) -> str:
    if not series["count"]:
        return f"{series['metric']}: no value so far."
    rows = (
        [f"{step:.15g}", "not finite" if value is None else f"{value:.6g}"]
        for step, value in zip(series["steps"], series["values"], strict=True)
    )
    title = f"{series['metric']}: {len(series['steps']):,} of {series['count']:,} values"
    return f"{title}\n{table([series['axis'].upper(), 'VALUE'], rows)}"


@app.command()
def cancel(words: Words = None, as_json: JsonFlag = False) -> None:
    """Cancel a job. Its project parks until you retry the job or go on without it."""
    api = Api()
    project, job = _job(api, words)
    api.command(project, "CancelJob", job=job)
    while (found := api.get("projects", project, "jobs", job))["status"] == "running":
        time.sleep(_POLL_SECONDS)
    emit(found, f"Job {job}: {found['status']}.")


@app.command()
def outputs(words: Words = None, as_json: JsonFlag = False) -> None:
    """List the files that a job wrote, and say where they are."""
    api = Api()
    project, job = _job(api, words, optional=True)
    found = api.get("projects", project, "jobs", job, "outputs")
    absent = "not copied here" if found["on_cluster"] or found["on_host"] else "removed"
    rows = (
        [file["path"], size(file["size"]), file["sha256"][:12], "" if file["present"] else absent]
        for file in found["files"]
    )
    places = [("Job", job), ("Outputs", found["folder"])]
    places += [("On the cluster", found["on_cluster"])] if found["on_cluster"] else []
    places += [("On the host", found["on_host"])] if found["on_host"] else []
    places += [("Checkpoint", found["checkpoint"])]
    emit(found, f"{render.labelled(places)}\n\n{table(['FILE', 'SIZE', 'SHA-256', ''], rows)}")


@app.command()
def gc(
    project: Annotated[
        str | None, typer.Argument(help="Default: this folder's project; elsewhere, all of them.")
    ] = None,
    larger_than: Annotated[
        str, typer.Option(metavar="SIZE", help="Smaller files are kept.")
    ] = "1MB",
    keep_evidence: Annotated[
        bool, typer.Option("--keep-evidence", help="Spare the runs that a contract cites.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="On a terminal, do not ask.")] = False,
    here: Annotated[
        bool,
        typer.Option("--here", help="In a lab: on this host, for one project's id or for all."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove ended jobs' large outputs and checkpoints. Claims and bundles need none of them."""
    id, collect = project, _collect_here
    if not here:
        api = Api()
        id = api.project(project) if project or study_folder(None) else None
        collect = partial(api.post, "gc")
    sweep = {"project": id, "larger_than": larger_than, "keep_evidence": keep_evidence}
    ask = sys.stdin.isatty() and not (yes or dry_run or json_wanted())
    swept = collect(body=sweep | {"dry_run": dry_run or ask})
    rows = ([f["project"], f["job"], f["path"], size(f["size"])] for f in swept["files"])
    if swept["files"] and not json_wanted():
        note(table(["PROJECT", "JOB", "FILE", "SIZE"], rows))
    if ask and swept["files"] and typer.confirm(f"Remove {size(swept['freed'])}?", err=True):
        swept = collect(body=sweep)
    verb = "Would free" if swept["dry_run"] else "Freed"
    emit(swept, f"{verb} {size(swept['freed'])}." if swept["files"] else "Nothing to remove.")


def _collect_here(body: object) -> Any:
    from activities.installation.outputs import GarbageRequest, collect_garbage
    from domain.core.validation import validate

    installation, sweep = (
        own_installation(None),
        validate(GarbageRequest, body, "gc", Code.INVALID_REQUEST),
    )
    ids = [folder.name for folder in installation.home.jobs.glob("*/")]
    if sweep.project not in (None, *ids):
        raise ScholarError(Code.NOT_FOUND, f"this host has no jobs of the id {sweep.project}.")
    projects = (installation.project(id) for id in ids if sweep.project in (None, id))
    return collect_garbage(installation, projects, sweep).model_dump(mode="json")


def _job(api: Api, words: list[str] | None, *, optional: bool = False) -> tuple[str, str]:
    """The project and job that the words name. One word may be a project if `optional`."""
    match words or []:
        case [project, job]:
            return api.job(project, job)
        case [word] if not optional:
            return api.job(None, word)
        case [word]:
            try:
                id = api.project(word)
            except ScholarError as error:
                if error.code is not Code.NOT_FOUND:
                    raise
                return api.job(None, word)
            return id, _failed_or_latest_job(api, id)
        case [] if optional:
            id = api.project(None)
            return id, _failed_or_latest_job(api, id)
    raise ScholarError(Code.INVALID_REQUEST, "name one job, after its project if need be.")


def _failed_or_latest_job(api: Api, project: str) -> str:
    error = api.get("projects", project)["error"]
    found = api.get("projects", project, "jobs", all=True)
    if not found:
        raise ScholarError(Code.NOT_FOUND, f"{project} has no jobs yet.")
    latest = max(found, key=lambda job: (job["status"] == "running", job["started_at"] or ""))
    job: str = (error and error["job"]) or latest["id"]
    note(f"Job {job}:")
    return job
