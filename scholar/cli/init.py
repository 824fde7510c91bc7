"""`scholar init`."""

import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from activities.home import Home
from scholar.cli.output import JsonFlag, emit, note, table

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your code.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Write a commented study.toml that fits what is in the folder."""
    from scholar.starter.draft import write_study
    from workers.profiles import load_settings

    draft = write_study(Path(os.path.realpath(folder)), load_settings(Home.locate()))
    if not draft.saw_everything:
        note("The folder has more files than `init.max_files`. The deepest were not looked at.")
    edits = table(["LINE", "KEY", "TO EDIT"], ([e.line, e.key, e.advice] for e in draft.edits))
    emit(
        {"path": str(draft.path), "command": draft.command, "edits": [*map(asdict, draft.edits)]},
        f"Wrote {draft.path}\nEach job runs: {' '.join(draft.command)}\n\n{edits}\n\n"
        f"Then: scholar run {shlex.quote(str(folder))}",
    )
