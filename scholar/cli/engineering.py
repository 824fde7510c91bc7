"""`scholar attempts` and `patch`: what the engineer tried, and its changes."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from scholar.cli import render
from scholar.cli.client import Api, Document, ProjectArgument
from scholar.cli.output import JsonFlag, emit, json_wanted

app = typer.Typer()
_LAST_LINES = 12


@app.command()
def attempts(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """Show each of the engineer's rounds: what it changed, and how that went."""
    api = Api()
    found = api.get("projects", api.project(project), "attempts")
    emit(found, "\n\n".join(map(_attempt, found)) or "The engineer has finished no round.")


@app.command()
def patch(
    project: ProjectArgument = None,
    attempt: Annotated[
        int | None, typer.Option(help="One of `scholar attempts`. Default: the proposed one.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write it to this file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the agents' changes to your code, as a patch for `git apply`."""
    api = Api()
    route = ("projects", api.project(project), "patch")
    with api.open("GET", route, {"attempt": attempt}) as response:
        content = response.read()
    if out:
        out.write_bytes(content)
        emit({"path": str(out.resolve())}, f"Wrote {out}. `git apply` takes it.")
    elif json_wanted() or sys.stdout.isatty():
        text = content.decode(errors="replace")
        emit({"patch": text}, text.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(content)


def _attempt(tried: Document) -> str:
    version = tried["version"]
    checks = version["checks"]
    rows: list[tuple[str, str | None]] = [
        (f"Attempt {tried['attempt']}", tried["outcome"]),
        ("Its account", version["summary"]),
        ("Changed", "\n".join(version["files"])),
        ("Checks", "\n".join([checks["verdict"], *checks["reasons"]])),
        (f"Pilot {version['pilot']}", "\n".join(tried["results"])),
    ]
    for failure in tried["logs"]:
        last = failure["log"].splitlines()[-_LAST_LINES:]
        rows.append(("Log", "\n  ".join([f"{failure['task']}:", *last])))
    return render.labelled(rows)
