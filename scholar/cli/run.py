"""Commands that take in a study folder: `run`, `pilot`, `demo` and `fixture`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document, study_folder
from scholar.cli.follow import conclude, follow, follow_and_ask, next_status
from scholar.cli.intake import PanelsFlag, warn_if_panels_are_off
from scholar.cli.output import JsonFlag, emit, note, table
from scholar.cli.pilot_origins import origins_in_words

app = typer.Typer()
fixtures = typer.Typer(help="Studies that may run in full-auto mode.")
app.add_typer(fixtures, name="fixture")

FolderArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="The folder with study.toml. Default: this one."),
]
DetachFlag = Annotated[bool, typer.Option("--detach", help="Return at once. The work goes on.")]


@app.command()
def run(
    folder: FolderArgument = None,
    approve: Annotated[
        bool,
        typer.Option("--approve", help="Approve the scope, idea and contract written in the file."),
    ] = False,
    detach: DetachFlag = False,
    amend: Annotated[
        bool, typer.Option("--amend", help="Propose the folder's edits as a new contract.")
    ] = False,
    keep_runs: Annotated[
        bool,
        typer.Option(
            "--keep-runs",
            help="With --amend: keep finished runs, if one seed of each arm repeats its values.",
        ),
    ] = False,
    reason: Annotated[
        str, typer.Option(help="With --approve or --keep-runs: why. The paper prints it.")
    ] = "",
    mode: Annotated[
        Literal["gate-only", "full-auto"] | None, typer.Option(help="Overrides the file's mode.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Start afresh in a folder whose project is over.")
    ] = False,
    panels: PanelsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Create or resume a folder's project, and follow it. Ctrl-C only detaches."""
    from activities.teams.discovery import users_dsh_home

    if reason and not (approve or keep_runs):
        raise ScholarError(
            Code.INVALID_REQUEST, "`--reason` goes with `--approve` or `--keep-runs`."
        )
    request = _request(folder) | {"approve": approve, "amend": amend, "new": new}
    request |= {"mode": mode, "reason": reason, "panels": panels, "keep_runs": keep_runs}
    request["dsh_home"] = str(users_dsh_home())
    api = Api()
    status = _submit(api, request)
    if panels:
        warn_if_panels_are_off(api, status["id"])
    halted = status["state"] in ("STOPPED", "FAILED", "ARCHIVED")
    conclude(api, status if detach else follow_and_ask(api, status))
    if halted:
        raise typer.Exit(1)


@app.command()
def pilot(
    folder: FolderArgument = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many seeds.")] = 2,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", help="Only this arm. Can be repeated.")
    ] = None,
    experiments: Annotated[
        list[str] | None, typer.Option("--experiment", help="Only this one. Can be repeated.")
    ] = None,
    detach: DetachFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Try the folder as it is, on seeds of its own. A pilot is never evidence."""
    request = _request(folder) | {
        "seeds": seeds,
        "arms": arms or [],
        "experiments": experiments or [],
    }
    api = Api()
    submitted = api.post("pilots", body=request)
    status, number, done = submitted["status"], submitted["pilot"], -1
    project = status["id"]
    try:
        while True:
            jobs = api.get("projects", project, "jobs", pilot=number)
            ended = sum(job["status"] not in ("queued", "running") for job in jobs)
            if detach or ended == len(jobs):
                break
            if ended != done:
                note(f"Pilot {number}: {ended} of {len(jobs)} jobs done")
            done, status = ended, next_status(api, status)
            if (error := status["error"]) and not error["job"] and error["code"] == Code.INTERNAL:
                raise ScholarError(Code.INTERNAL, error["message"])
    except KeyboardInterrupt:
        note(f"Detached. The pilot goes on; see `scholar jobs {project} --pilot {number}`.")
        raise typer.Exit(0) from None
    for job in (job for job in jobs if job["values"]):
        job["origins"] = api.get("projects", project, "jobs", job["id"], "origins")
    ending = f"Pilot {number} of {project}. Its runs are not evidence."
    emit(
        {"project": project, "pilot": number, "jobs": jobs},
        "\n\n".join(filter(None, [render.jobs(jobs), origins_in_words(jobs), ending])),
    )
    if failed := [job for job in jobs if job["status"] == "failed"]:
        _note_failures(api, project, failed)
        if unrun := sum(job["status"] == "cancelled" and not job["attempt"] for job in jobs):
            note(f"{unrun} more did not start. `scholar pilot` tries them again.")
        raise typer.Exit(1)


@app.command()
def demo(as_json: JsonFlag = False) -> None:
    """Run the packaged digits study up to its release gate. It takes about a minute."""
    import shutil
    from importlib.resources import as_file, files

    api = Api()
    folder, python = api.home.root / "demo" / "digits", Path(sys.executable)
    plan = folder / "study.toml"
    if not plan.exists():
        with as_file(files("scholar") / "demo" / "digits") as packaged:
            leave = shutil.ignore_patterns("__pycache__", plan.name)
            shutil.copytree(packaged, folder, dirs_exist_ok=True, ignore=leave)
            written = (packaged / plan.name).read_text(encoding="utf-8")
        plan.write_text(written.replace('["python",', f'["{python.name}",'), encoding="utf-8")
    elif not re.search(r"(?m)^\W*agents\b", written := plan.read_text(encoding="utf-8")):
        # A copy from before there were agents would set them to work, and spend.
        plan.write_text(f"{written}\n[agents]\nwrite = false\nreview = false\n", encoding="utf-8")
    note(f"The demo's study is in {folder}. Running it approves its scope, idea and contract.")

    # The demo's script needs NumPy, which our own environment has.
    search_path = os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)])
    request = _request(folder) | {"approve": True, "search_path": search_path}
    status = _submit(api, request)
    if status["state"] in ("STOPPED", "FAILED", "ARCHIVED"):
        status = _submit(api, request | {"new": True})
    status = follow(api, status)
    error = status["error"]
    if error and error["code"] in (Code.RUNNER_UNAVAILABLE, Code.DOWNLOAD_FAILED):
        note("The sandbox cannot run here. The demo is our own code, so it runs as a `process`.")
        written = re.sub(r"(?m)^runner = .*\n", "", plan.read_text(encoding="utf-8"))
        unconfined = written.replace("[experiment]\n", '[experiment]\nrunner = "process"\n')
        plan.write_text(unconfined, encoding="utf-8")
        status = follow(api, _submit(api, request | {"amend": True}))
    conclude(api, status)


@fixtures.command()
def register(folder: FolderArgument = None, as_json: JsonFlag = False) -> None:
    """Allow full-auto for a folder's exact code, data, command and limits."""
    request = _request(folder)
    fixture = Api().post("fixtures", body=request)
    emit(fixture, f"Registered {fixture['name']} as fixture {fixture['fixture'][:12]}.")


@fixtures.command("list")
def list_fixtures(as_json: JsonFlag = False) -> None:
    """List the registered fixtures."""
    found = Api().get("fixtures")
    emit(found, table(["FIXTURE", "NAME"], ([f["fixture"][:12], f["name"]] for f in found)))


def _note_failures(api: Api, project: str, failed: list[Document]) -> None:
    """Names each failure of a pilot, and shows the end of the first one's log."""
    with api.open("GET", ("projects", project, "jobs", failed[0]["id"], "log"), {}) as log:
        tail = log.read().decode(errors="replace").splitlines()[-20:]
    for job in failed:
        said = f"error[{job['error']['code']}]: job {job['id']}: {job['error']['message']}"
        note("\n  ".join([said, *(tail if job is failed[0] else ())]))


def _submit(api: Api, request: Document) -> Document:
    submitted = api.post("studies", body=request)
    for line in submitted["notes"]:
        note(line)
    status: Document = submitted["status"]
    return status


def _request(named: Path | None) -> Document:
    """Names the folder, with what only this shell knows: its PATH, and the study's secrets."""
    from activities.study.study_file import read_study
    from domain.core.git_variables import git_variables
    from domain.study.study_file import StudyLimits

    folder = (named or study_folder(None) or Path()).resolve()
    if folder.name == "study.toml" and folder.is_file():
        folder = folder.parent
    secrets = {}
    try:
        study = read_study(folder, StudyLimits())
        names = {name for x in study.all_experiments.values() for name in x.secrets}
        secrets = {name: os.environ[name] for name in names if os.environ.get(name)}
    except ScholarError as error:
        # A new home need not start its stack to say no. In any other, the folder may have an
        # approved project, which is followed whatever has become of the file.
        if error.code is not Code.LIMIT_EXCEEDED and not Home.locate().record.exists():
            raise
    # The stack has another working folder, so an entry such as `.venv/bin` is spelt out.
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in os.get_exec_path())
    return {
        "folder": str(folder),
        "search_path": search_path,
        "git_variables": git_variables(os.environ),
        "secrets": secrets,
    }
