"""`scholar new`, `interview` and `panels`."""

from typing import Annotated, Literal

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document, ProjectArgument, study_folder
from scholar.cli.follow import conclude, follow_and_ask
from scholar.cli.interview import (
    answer,
    brief_text,
    converse,
    import_hint,
    is_attended,
    question_text,
)
from scholar.cli.output import JsonFlag, emit, note

app = typer.Typer()

Topic = Literal["problem", "scope", "questions", "metrics", "outputs", "constraints", "material"]
PanelsFlag = Annotated[
    bool, typer.Option("--panels", help="Allow panels of agents, which multiply the spend.")
]


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A working title, in quotes.")],
    domain: Annotated[str, typer.Option(help="The field, such as `machine learning`.")] = "",
    venue: Annotated[str, typer.Option(help="Where the paper is meant to go.")] = "",
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--source",
            help="openalex, crossref, arxiv or web. Can be repeated. Default: the profile's.",
        ),
    ] = None,
    no_search: Annotated[bool, typer.Option("--no-search", help="Search nowhere.")] = False,
    tokens: Annotated[
        int | None,
        typer.Option(min=0, help="The most that agents may use. Default: the profile's."),
    ] = None,
    usd: Annotated[float | None, typer.Option(min=0, help="The most that they may cost.")] = None,
    panels: PanelsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a project from a name alone. On a terminal, its interview follows."""
    if sources and no_search:
        raise ScholarError(Code.INVALID_REQUEST, "give `--source` or `--no-search`, not both.")
    named = [word for source in sources or () for word in source.lower().replace(",", " ").split()]
    request = {"name": name, "domain": domain, "venue": venue, "tokens": tokens, "usd": usd}
    api = Api()
    status = api.post("projects", body=request | {"sources": [] if no_search else named or None})
    _warn_of_namesakes(api, status)
    if panels:
        status = api.command(status["id"], "AllowPanels")
        warn_if_panels_are_off(api, status["id"])
    if is_attended():
        note(f"Created {status['id']}.")
        _run_interview(api, api.get("projects", status["id"], "interview"), None)
    else:
        emit(status, lambda: render.status(status))


@app.command()
def interview(
    project: ProjectArgument = None,
    lines: Annotated[
        list[str] | None,
        typer.Option(
            "--answer",
            metavar="TEXT",
            help="Answer the next question, or `--topic`. Repeat it for each item of a list.",
        ),
    ] = None,
    topic: Annotated[Topic | None, typer.Option(help="The question to answer or edit.")] = None,
    skip: Annotated[bool, typer.Option("--skip", help="Leave it unanswered.")] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Confirm the brief, which opens the scope gate.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a project's brief, one question at a time. It resumes where you left it."""
    if skip and lines:
        raise ScholarError(Code.INVALID_REQUEST, "give `--answer` or `--skip`, not both.")
    api = Api()
    id = _project_to_interview(api, project)
    asked = api.get("projects", id, "interview")
    if skip or lines:
        if (subject := topic or asked["next"]) is None:
            raise ScholarError(
                Code.INVALID_REQUEST, "no question is left. Name the one to edit with `--topic`."
            )
        asked, topic = answer(api, id, subject, "\n".join(lines or ())), None
    elif is_attended() and asked["is_open"] and not confirm:
        _run_interview(api, asked, topic)
        return
    if confirm:
        status = api.command(id, "ConfirmBrief")
        emit(status, lambda: render.status(status))
    else:
        emit(asked, lambda: _next_move(asked, topic))


def _warn_of_namesakes(api: Api, status: Document) -> None:
    try:
        api.get("lookup", project=status["name"])
    except ScholarError as error:
        if error.code is Code.AMBIGUOUS:
            note(f"Another project has this name, so call this one by its id, {status['id']}.")


def _project_to_interview(api: Api, words: str | None) -> str:
    """The project to interview: the one that is named, else the only one in mid-interview."""
    if words is None and study_folder(None) is None:
        waiting = ("answer_interview", "confirm_brief")
        found = [s["id"] for s in api.get("projects") if s["next_action"]["code"] in waiting]
        if len(found) == 1:
            return str(found[0])
    return api.project(words)


def _run_interview(api: Api, asked: Document, topic: str | None) -> None:
    id = asked["project"]
    if converse(api, asked, topic):
        conclude(api, follow_and_ask(api, api.command(id, "ConfirmBrief")))
    else:
        note(f"Your answers are kept. `scholar interview {id}` goes on from here.")


def _next_move(asked: Document, topic: str | None) -> str:
    command = f"scholar interview {asked['project']}"
    if not asked["is_open"]:
        return f"{brief_text(asked)}\n\nThis brief is in study.toml. Edit it, and `scholar run`."
    if subject := topic or asked["next"]:
        command += f" --topic {topic}" if topic else ""
        skipping = "" if subject == "problem" else f"\nOr:   {command} --skip"
        return f"{question_text(asked, subject)}\n\nNext: {command} --answer TEXT{skipping}"
    move = "It is confirmed." if asked["confirmed"] else f"Next: {command} --confirm"
    moves = [import_hint(asked), move, f"Edit: {command} --topic TOPIC --answer TEXT"]
    return f"{brief_text(asked)}\n\n" + "\n".join(filter(None, moves))


@app.command()
def panels(
    decision: Annotated[Literal["allow", "deny"], typer.Argument()],
    project: ProjectArgument = None,
    as_json: JsonFlag = False,
) -> None:
    """Allow or deny panels of agents for a project. They multiply what it spends."""
    api = Api()
    id = api.project(project)
    api.command(id, "AllowPanels", allowed=decision == "allow")
    consent = warn_if_panels_are_off(api, id)
    emit(consent, f"Panels are {'allowed' if consent['allowed'] else 'denied'} for {id}.")


def warn_if_panels_are_off(api: Api, project: str) -> Document:
    consent: Document = api.get("projects", project, "panels")
    if consent["allowed"] and not consent["enabled"]:
        note(
            "The profile has not enabled panels, so none will run. Set `enabled = true` under "
            "`[panels]` in it, and restart with `scholar down`."
        )
    return consent
