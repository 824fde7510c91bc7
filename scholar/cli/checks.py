"""`scholar check`: a repository's own checks, run in the sandbox, with receipts that prove it."""

import codecs
import json
import os
import shlex
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from domain.core.amounts import duration
from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api, Document
from scholar.cli.output import JsonFlag, emit, json_wanted, note, printable, table

app = typer.Typer(
    help="Run a repository's own checks, and prove that they passed on the source as it is.",
    no_args_is_help=True,
)

Folder = Annotated[str, typer.Argument(metavar="[DIR]", help="Any folder. It needs no study.")]
GoalOption = Annotated[
    Literal["verify", "build", "all"],
    typer.Option(help="verify: format checks, lint, types and tests. all: those and the builds."),
]
Changed = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE",
        help="Check only the workspaces that this path from DIR affects. Repeat it for more, or "
        "give - to read one a line.",
    ),
]
RunOption = Annotated[int | None, typer.Option("--run", metavar="N", help="Default: the latest.")]

_OPEN = ("queued", "running")
_POLL_SECONDS = 0.25
_TAIL_LINES = 30


class _Checks:
    """Calls the API's check routes for one folder."""

    def __init__(self, folder: str) -> None:
        if not (path := Path(folder).expanduser()).is_dir():
            raise ScholarError(Code.FILE_MISSING, f"{folder} is not a folder.")
        entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in entries if entry)
        self.typed = shlex.quote(folder)
        self.body = {"folder": str(path.resolve()), "search_path": search_path}
        self.api = Api()

    def ask(self, route: str, **fields: object) -> Any:
        return self.api.post("checks", route, body={**self.body, **fields})


@app.command()
def doctor(folder: Folder = ".", as_json: JsonFlag = False) -> None:
    """Say what can run. What has not been proved is `unknown`."""
    found = _Checks(folder).ask("doctor")
    rows = ([one["status"], one["name"], one["detail"]] for one in found["checks"])
    emit(found, table(["STATUS", "WHAT", ""], rows))
    raise typer.Exit(0 if found["can_run"] else 1)


@app.command("list")
def list_tasks(folder: Folder = ".", as_json: JsonFlag = False) -> None:
    """List the tasks in its manifests, without running anything."""
    found = _Checks(folder).ask("list")
    rows = [
        [task["id"], task["purpose"], "yes" if task["automatic"] else f"no: {task['why_not']}"]
        for task in found["tasks"]
    ]
    none = "No tasks: looked in package.json, Makefile, justfile and Python's options."
    emit(found, table(["TASK", "PURPOSE", "AUTOMATIC"], rows) if rows else none)
    _end_on_problems(found)


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="[DIR] WORDS...")],
    role: Annotated[str | None, typer.Option(help="Only this agent role's tools.")] = None,
    limit: Annotated[int, typer.Option(metavar="N")] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Find the tasks, and the agents' tools, that do something."""
    is_folder = len(words) > 1 and (os.sep in words[0] or Path(words[0]).is_dir())
    folder, *query = words if is_folder else [".", *words]
    found = _Checks(folder).ask("search", query=" ".join(query), role=role, limit=limit)
    rows = [[one["name"], one["kind"], textwrap.shorten(one["description"], 70)] for one in found]
    emit(found, table(["NAME", "KIND", ""], rows) if rows else "Nothing matches.")


@app.command()
def plan(
    folder: Folder = ".",
    goal: GoalOption = "verify",
    changed: Changed = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which tasks would run, in order."""
    found = _Checks(folder).ask("plan", goal=goal, changed=_paths(changed))
    rows = [[t["id"], shlex.join(t["command"]), ", ".join(t["needs"])] for t in found["tasks"]]
    tasks = table(["TASK", "COMMAND", "NEEDS"], rows) if rows else f"No tasks for the goal {goal}."
    digests = f"\n\nSource  {found['source']}\nPlan    {found['digest']}" * bool(found["digest"])
    emit(found, tasks + digests)
    _end_on_problems(found)


@app.command()
def run(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DIR] [TASK]...", help="Tasks by id. Default: those of the plan."),
    ] = None,
    goal: GoalOption = "verify",
    changed: Changed = None,
    detach: Annotated[
        bool, typer.Option("--detach", "--background", help="Return at once. `collect` reads it.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run tasks in the sandbox, each on a copy of the source, and sign a receipt for each."""
    is_folder = words and (":" not in words[0] or Path(words[0]).is_dir())
    folder, *tasks = words if words and is_folder else [".", *(words or ())]
    checks = _Checks(folder)
    found = checks.ask("run", goal=goal, changed=_paths(changed), tasks=tasks)
    _show(checks, found if detach else _followed(checks, found))


@app.command()
def collect(
    folder: Folder = ".",
    number: RunOption = None,
    wait: Annotated[bool, typer.Option("--wait", help="Until the run ends.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say how a run stands, with the end of each log so far."""
    checks = _Checks(folder)
    found = checks.ask("collect", run=number)
    _show(checks, _followed(checks, found) if wait else found)


@app.command()
def cancel(folder: Folder = ".", number: RunOption = None, as_json: JsonFlag = False) -> None:
    """End the runs that are under way, or one of them."""
    checks = _Checks(folder)
    found = checks.ask("cancel", run=number)
    while found["status"] == "running":
        found = checks.ask("collect", run=found["run"], wait=1)
    emit(found, f"Run {found['run']}: {found['status']}.")


@app.command()
def logs(
    words: Annotated[list[str], typer.Argument(metavar="[DIR] TASK")],
    number: RunOption = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until the task ends.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a task's whole log."""
    checks, task = _task(words)
    texts = codecs.iterdecode(_log(checks, task, number, follow), "utf-8", "replace")
    if json_wanted():
        emit({"task": task, "log": "".join(texts)}, "")
        return
    for text in texts:
        print(printable(text) if sys.stdout.isatty() else text, end="", flush=True)


@app.command()
def receipt(
    words: Annotated[list[str], typer.Argument(metavar="[DIR] TASK")],
    number: RunOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a task's signed receipt."""
    checks, task = _task(words)
    found = checks.ask("receipt", task=task, run=number)
    emit(found, json.dumps(found, indent=2))


@app.command()
def gate(
    folder: Folder = ".",
    goal: GoalOption = "verify",
    changed: Changed = None,
    digest: Annotated[
        str | None, typer.Option("--plan", metavar="DIGEST", help="Stale unless this is the plan.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge the receipts against the source as it is now. Only `passed` exits with 0."""
    found = _Checks(folder).ask("gate", goal=goal, changed=_paths(changed), plan=digest)
    rows = [[t["id"], t["verdict"], t["outcome"], t["run"] or ""] for t in found["tasks"]]
    tasks = table(["TASK", "VERDICT", "LATEST ATTEMPT", "RUN"], rows) if rows else ""
    parts = [tasks, "\n".join(found["reasons"]), f"Verdict: {found['verdict']}"]
    emit(found, "\n\n".join(filter(None, parts)))
    raise typer.Exit(0 if found["verdict"] == "passed" else 1)


def _paths(changed: list[str] | None) -> list[str]:
    texts = (sys.stdin.read() if text == "-" else text for text in changed or ())
    return [line for text in texts for line in text.removeprefix("\ufeff").splitlines() if line]


def _task(words: list[str]) -> tuple[_Checks, str]:
    if len(words) > 2:
        raise ScholarError(Code.INVALID_REQUEST, "name one task, after its folder if need be.")
    return _Checks(words[0] if len(words) == 2 else "."), words[-1]


def _end_on_problems(found: Document) -> None:
    for problem in found["problems"]:
        note(str(ScholarError(Code(problem["code"]), problem["message"])))
    raise typer.Exit(2 if found["problems"] else 0)


def _log(checks: _Checks, task: str, number: int | None, follow: bool) -> Iterator[bytes]:
    offset = 0
    while True:
        body = {**checks.body, "task": task, "run": number, "offset": offset}
        with checks.api.open("POST", ("checks", "log"), {}, body) as log:
            number, chunk = int(log.headers["Scholar-Run"]), log.read()
        offset += len(chunk)
        yield chunk
        if not (follow and log.headers["Scholar-Task-Status"] in _OPEN):
            return
        time.sleep(_POLL_SECONDS)


def _followed(checks: _Checks, found: Document) -> Document:
    """Follows a run until it ends. Ctrl-C only stops the following."""
    said: dict[str, str] = {}
    try:
        while found["status"] == "running":
            for task in found["tasks"]:
                if task["status"] != said.get(task["id"], "queued"):
                    note(f"{task['id']}: {task['status']}")
                said[task["id"]] = task["status"]
            found = checks.ask("collect", run=found["run"], wait=2 * _POLL_SECONDS)
    except KeyboardInterrupt:
        note(f"\nRun {found['run']} goes on. `scholar check cancel {checks.typed}` ends it.")
        raise typer.Exit(130) from None
    return found


def _show(checks: _Checks, found: Document) -> None:
    parts, rows = [], []
    for task in found["tasks"]:
        said = task["error"]["message"] if task["error"] else ""
        seconds = "" if task["seconds"] is None else duration(task["seconds"])
        rows.append([task["id"], task["status"], seconds, said])
        if task["status"] in ("running", "failed") and task["log_tail"].strip():
            tail = "\n".join(task["log_tail"].rstrip().splitlines()[-_TAIL_LINES:])
            parts.append(f"The end of {task['id']}'s log:\n{textwrap.indent(tail, '  ')}")
    advice = {
        "running": f" `scholar check collect {checks.typed} --wait` follows it.",
        "failed": f" `scholar check logs {checks.typed} TASK` prints a whole log.",
    }
    parts.append(table(["TASK", "STATUS", "TIME", ""], rows))
    parts.append(f"Run {found['run']}: {found['status']}.{advice.get(found['status'], '')}")
    emit(found, "\n\n".join(parts))
    raise typer.Exit(0 if found["status"] in ("passed", "running") else 1)
