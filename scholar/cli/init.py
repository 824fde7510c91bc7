"""`scholar init`: writes a folder's first study.toml."""

import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from activities.portable.home import Home
from scholar.cli.client import Api
from scholar.cli.output import JsonFlag, emit, note, table

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your code.")] = Path(),
    project: Annotated[
        str | None,
        typer.Option(
            "--project",
            metavar="PROJECT",
            help="Join the folder to a project from `scholar new`, with its brief and idea.",
        ),
    ] = None,
    engineer: Annotated[
        bool, typer.Option("--engineer", help="Have agents build the experiment on this code.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a commented study.toml that fits what is in the folder."""
    from domain.study.intake import StudyOutline
    from scholar.starter.draft import write_study
    from workers.profiles import load_settings

    outline = None
    if project is not None:
        api = Api()
        outline = StudyOutline.model_validate(api.get("projects", api.project(project), "outline"))
    settings = load_settings(Home.locate())
    draft = write_study(Path(os.path.realpath(folder)), settings, outline, engineer=engineer)
    if not draft.saw_everything:
        note("The folder has more files than `init.max_files`. The deepest were not looked at.")
    edits = table(["LINE", "KEY", "TO EDIT"], ([e.line, e.key, e.advice] for e in draft.edits))
    runs = f"Each job runs: {' '.join(draft.command)}\n" if draft.command else ""
    emit(
        {"path": str(draft.path), "command": draft.command, "edits": [*map(asdict, draft.edits)]},
        f"Wrote {draft.path}\n{runs}\n{edits}\n\nThen: scholar run {shlex.quote(str(folder))}",
    )
