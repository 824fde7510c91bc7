"""`scholar init`: writes a folder's first study.toml."""

import math
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api
from scholar.cli.interview import is_attended
from scholar.cli.output import JsonFlag, emit, note, table

if TYPE_CHECKING:
    from scholar.starter.choices import Choices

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
    script: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The script that runs one job.")
    ] = None,
    command: Annotated[
        str, typer.Option(metavar="LINE", help="Or the whole command, with {seed} in it.")
    ] = "",
    args: Annotated[
        str, typer.Option(metavar="LINE", help='Arguments for every job: "--max-steps 500".')
    ] = "",
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME[:higher|:lower]",
            help="A metric that the trial offers. Can be repeated.",
        ),
    ] = None,
    trial: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="The longest trial. 0 runs nothing."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try your script briefly in the sandbox, and write a study.toml from what it shows."""
    from domain.study.intake import StudyOutline
    from scholar.cli.init_questions import PersonAtTerminal
    from scholar.starter.choices import Choices, Wishes, choose
    from scholar.starter.draft import check_replaceable, write_study
    from scholar.starter.scan import scan_folder
    from workers.profiles import load_settings

    if not math.isfinite(trial or 0):
        raise ScholarError(Code.INVALID_REQUEST, "`--trial` takes a number of seconds.")
    wishes = Wishes(script, _words(command), _words(args), tuple(metrics or ()), trial)
    if engineer and wishes != Wishes(seconds=trial):
        raise ScholarError(
            Code.INVALID_REQUEST, "with `--engineer`, agents choose the command and the metrics."
        )
    outline = None
    if project is not None:
        api = Api()
        outline = StudyOutline.model_validate(api.get("projects", api.project(project), "outline"))
    home, real = Home.locate(), Path(os.path.realpath(folder))
    check_replaceable(real, outline, has_options=engineer or bool(project) or wishes != Wishes())
    settings = load_settings(home)
    found = scan_folder(real, settings)
    if not found.is_whole:
        note("The folder has more files than `init.max_files`. The deepest were not looked at.")
    person = PersonAtTerminal() if is_attended() else None
    chosen = Choices() if engineer else choose(found, wishes, settings, home, person, note)
    draft = write_study(found, None if engineer else chosen, outline)

    place = "" if folder == Path() else f" {shlex.quote(str(folder))}"
    again = {"--project": project, "--command": command, "--trial": trial and f"{trial:g}"}
    again |= {"--script": str(script or ""), "--args": args}
    given = "".join(f" {flag} {shlex.quote(str(word))}" for flag, word in again.items() if word)
    parts = [
        *([] if person and chosen.metrics else _findings(chosen, f"scholar init{place}{given}")),
        f"Wrote {draft.path}"
        + (f"\nEach job runs: {' '.join(chosen.command.words)}" if chosen.command else ""),
        table(["LINE", "KEY", "TO EDIT"], ([e.line, e.key, e.advice] for e in draft.edits)),
        f"Then: scholar {'run' if engineer else 'pilot'}{place}",
    ]
    document = {
        "path": str(draft.path),
        "command": chosen.command.words if chosen.command else [],
        "edits": [*map(asdict, draft.edits)],
        "scripts": [str(one.path) for one in chosen.scripts],
        "trial": _trial_document(chosen),
    }
    emit(document, "\n\n".join(filter(None, parts)))


def _words(line: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(line))
    except ValueError as error:
        raise ScholarError(
            Code.INVALID_REQUEST, f"cannot split {line!r:.80} into words: {str(error).lower()}."
        ) from None


def _findings(chosen: "Choices", again: str) -> list[str]:
    """What there is to choose from, and how to choose it with a flag."""
    from scholar.cli.init_questions import offers_table, trial_in_words

    if chosen.command is None and chosen.scripts:
        names = ", ".join(str(one.path) for one in chosen.scripts[:20])
        more = ", ..." * (len(chosen.scripts) > 20)
        return [
            f"There are {len(chosen.scripts)} scripts, and none was chosen: {names}{more}\n"
            f"To try one: {again} --script PATH"
        ]
    parts = [trial_in_words(chosen)]
    if chosen.trial and chosen.trial.was_stopped and chosen.bound and "--args" not in again:
        parts[0] += f"\nTo bound it: {again} --args {shlex.quote(chosen.bound)}"
    if chosen.trial and chosen.trial.offers and not chosen.metrics:
        table_of_offers = offers_table(chosen.trial.offers)
        parts.append(f"{table_of_offers}\nUncomment one in the file, or: {again} --metric NAME")
    return parts


def _trial_document(chosen: "Choices") -> dict[str, object] | None:
    if (trial := chosen.trial) is None:
        return None
    offers = [
        asdict(o) | {"value": o.value if math.isfinite(o.value) else None} for o in trial.offers
    ]
    return {
        "seconds": trial.seconds,
        "stopped": trial.was_stopped,
        "problem": trial.problem,
        "bound": chosen.bound,
        "files": trial.files,
        "metrics": offers,
    }
