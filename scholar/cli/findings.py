"""`scholar survey`, `ideas` and `review`: what agents delivered."""

from typing import Annotated

import typer

from scholar.cli import render
from scholar.cli.client import Api, Document, ProjectArgument
from scholar.cli.output import JsonFlag, emit, table

app = typer.Typer()


@app.command()
def survey(
    project: ProjectArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="List every work.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the frozen corpus, how it was found, and a model's reading of it."""
    api = Api()
    found = api.get("projects", api.project(project), "survey")
    emit(found, lambda: _survey(found, None if everything else 20))


@app.command()
def ideas(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """Show the ideas that agents proposed, with their novelty audits."""
    api = Api()
    found = api.get("projects", api.project(project), "ideas")
    chosen = [("Approved", f"Idea {found['chosen']}")] if found["chosen"] else []
    emit(found, lambda: render.labelled([*render.details(found), *chosen]))


@app.command()
def review(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """Print the expert team's report on the manuscript."""
    api = Api()
    found = api.get("projects", api.project(project), "critique")
    emit(found, found["text"])


def _full_text(text: Document) -> str:
    problem = text["problem"]
    outcome = f"not read: {problem['message']}" if problem else f"read to page {text['pages']}"
    return f"{text['key']}: {outcome}"


def _title(work: Document) -> str:
    return f"{'RETRACTED: ' if work['retracted'] else ''}{work['title']}"


def _survey(found: Document, most: int | None) -> str:
    from domain.briefings.questions import source_line
    from domain.literature.works import SourceStatus

    reading, works = found["survey"] or {"themes": [], "gaps": []}, found["works"]
    sources = (source_line(SourceStatus.model_validate(source)) for source in found["sources"])
    rows: list[tuple[str, str | None]] = [
        ("Sources", "\n".join(sources) or "No search was made."),
        ("Queries", "\n".join(found["queries"])),
        ("Full texts", "\n".join(map(_full_text, found["full_texts"]))),
        *(
            (f"Theme {n}", f"{theme['title']}\n{theme['summary']}\n[{', '.join(theme['works'])}]")
            for n, theme in enumerate(reading["themes"], start=1)
        ),
        *((f"Gap {n}", gap) for n, gap in enumerate(reading["gaps"], start=1)),
        (
            "Read by",
            "\n".join([", ".join(found["models"]), *found["absent"]]) if found["survey"] else None,
        ),
    ]
    listed = ([work["key"], work["year"] or "", _title(work)] for work in works[:most])
    more = (
        f"\nand {len(works) - most} more. `--all` lists them." if most and len(works) > most else ""
    )
    corpus = table(["KEY", "YEAR", "TITLE"], listed) + more if works else "The corpus is empty."
    return f"{render.labelled(rows)}\n\n{corpus}"
