"""Tools that prepare a brief and import material. Only the PI confirms or adopts them."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from activities.agents.tools.tool import Arguments, Tool, ToolContext
from activities.literature.materials import kind_of
from activities.study.imports import pin_material
from domain.core.errors import Code, ScholarError
from domain.core.fields import Prose
from domain.core.values import Tree, Value
from domain.literature.works import SourceName
from domain.process import commands as c
from domain.process.project import Project
from domain.process.rules.intake import interviewed_study
from domain.study.intake import (
    QUESTIONS,
    InterviewQuestion,
    Material,
    MaterialKind,
    Topic,
    answers_of,
    next_topic,
    questions_of,
)
from domain.study.study_file import Brief


class Interview(Value):
    is_open: bool
    """False once the brief comes from a study.toml, where only its author can edit it."""
    questions: tuple[InterviewQuestion, ...]
    next: Topic | None = None
    """The first that is neither answered nor skipped."""


def research_intake_begin(context: ToolContext, arguments: Arguments) -> Interview:
    """The interview's questions, with the answers so far. Put the `next` one to the PI, one at a
    time and in their language, and record what they say with `research_intake_answers`."""
    return _interview(context.project)


class Answer(Value):
    topic: Topic
    answer: Annotated[Prose, Field(max_length=20_000)]
    """Empty skips the question. The problem cannot be skipped."""


class Answers(Arguments):
    answers: tuple[Answer, ...] = Field(min_length=1, max_length=len(QUESTIONS))


def research_intake_answers(context: ToolContext, arguments: Answers) -> Interview:
    """Records the PI's answers, in place of any earlier ones to the same questions. Keep to what
    they said, and invent nothing. No answer counts until the PI confirms the brief."""
    # The problem alone can be refused, so it goes first and a refusal leaves nothing written.
    latest = {given.topic: given.answer for given in arguments.answers}
    for topic in (topic for topic in QUESTIONS if topic in latest):
        context.order(c.AnswerQuestion(topic=topic, answer=latest[topic]))
    return _interview(context.project)


class Text(Arguments):
    name: Annotated[str, StringConstraints(max_length=60, pattern=r"^\w[\w .()+-]*\.\w+$")]
    """A file name with no folder. It ends in `.bib` or `.ris` for a bibliography, `.csv` or `.tsv`
    for results, and `.md`, `.txt` or `.tex` for notes."""
    content: str = Field(min_length=1)


class MaterialRow(Value):
    id: str
    name: str
    kind: MaterialKind
    size: int
    files: dict[str, int]
    """How many it has of each kind."""
    adopted_by: str | None = None
    command: str | None = None
    """What the PI types to adopt it."""
    warnings: tuple[str, ...] = ()
    """What of it will not be read. Given when it is staged."""


def research_intake_stage(context: ToolContext, arguments: Text) -> MaterialRow:
    """Imports text that the PI gave you: notes, a bibliography or a table of earlier results. It
    is inert until the PI adopts it, and is never evidence. For a PDF or a folder, ask them to run
    `scholar import`."""
    if kind_of(arguments.name) in (None, "paper"):
        raise ScholarError(
            Code.INVALID_REQUEST,
            "`name` must end in .bib, .ris, .csv, .tsv, .md, .txt or .tex. Only text is staged.",
        )
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / arguments.name).write_bytes(arguments.content.encode())
        material, warnings = pin_material(context.installation, file, context.services.literature)
    context.order(c.ImportMaterial(material=material))
    return _material_row(context, context.project.materials[material.id]).but(
        warnings=tuple(warnings)
    )


class MaterialList(Value):
    materials: tuple[MaterialRow, ...]


def research_intake_scan(context: ToolContext, arguments: Arguments) -> MaterialList:
    """Lists the imported material: what kinds of file each has, and whether the PI has adopted
    it. It shows no content, since nothing is read before it is adopted."""
    return MaterialList(
        materials=tuple(_material_row(context, m) for m in context.project.materials.values())
    )


class BriefProposal(Value):
    brief: Brief | None = None
    """Left out until the problem has been answered."""
    sources: tuple[SourceName, ...]
    """Where the brief's words are sent once the scope is approved."""
    unanswered: tuple[Topic, ...]
    confirmed: bool
    commands: tuple[str, ...]
    """What is left for the PI to type."""


def research_intake_propose(context: ToolContext, arguments: Arguments) -> BriefProposal:
    """The brief that the answers make, for the PI to read, with the commands by which they confirm
    it and adopt the material. It submits nothing."""
    p = context.project
    study = interviewed_study(p)
    assert p.opening is not None
    confirmed = bool(study and p.draft and study.brief == p.study.brief)
    adoptions = [_adopt_command(p, m) for m in p.materials.values() if not m.adopted_by]
    return BriefProposal(
        brief=study.brief if study else None,
        sources=p.opening.sources,
        unanswered=tuple(topic for topic in QUESTIONS if topic not in p.answers),
        confirmed=confirmed,
        commands=(*adoptions, *[f"scholar interview {p.id}"] * (not confirmed)),
    )


def _interview(p: Project) -> Interview:
    answers = p.answers if p.opening or not p.draft else answers_of(p.study.brief)
    return Interview(
        is_open=p.opening is not None,
        questions=questions_of(answers),
        next=next_topic(answers) if p.opening else None,
    )


def _material_row(context: ToolContext, material: Material) -> MaterialRow:
    files = context.installation.blobs.read_value(material.files, Tree).files
    return MaterialRow(
        **material.model_dump(exclude={"files"}),
        files=Counter(kind_of(file.path) or "other" for file in files),
        command=None if material.adopted_by else _adopt_command(context.project, material),
    )


def _adopt_command(p: Project, material: Material) -> str:
    return f"scholar adopt {material.id} --project {p.id}"


TOOLS = (
    Tool(research_intake_begin),
    Tool(research_intake_answers, writes=True, needs="draft"),
    Tool(research_intake_stage, writes=True, needs="draft"),
    Tool(research_intake_scan, needs="read_all"),
    Tool(research_intake_propose),
)
