"""The interview that turns a name into a brief, and the material that a PI brings."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import ByteSize, Field

from domain.core.spending import Limits
from domain.core.values import Blob, Value
from domain.literature.works import SourceName
from domain.study.study_file import Brief, Idea

Topic = Literal["problem", "scope", "questions", "metrics", "outputs", "constraints", "material"]
Answers = Mapping[Topic, str | None]
"""The interview's answers by topic. None stands for a skipped question."""

QUESTIONS: dict[Topic, str] = {
    "problem": "What problem do you want to study, and why does it matter?",
    "scope": "What is in scope, and what is not? Name the data, models or settings.",
    "questions": "Which questions should the study answer?",
    "metrics": "How would you measure success?",
    "outputs": "What should come of it: a paper, a report, a decision?",
    "constraints": "What limits the work: compute, time, data, licences?",
    "material": "What do you already have: code, papers, results?",
}
LIST_TOPICS: tuple[Topic, ...] = ("questions", "metrics", "outputs", "constraints", "material")
"""The topics whose answer has an item on each line."""


MaterialKind = Literal["folder", "paper", "bibliography", "results", "notes"]


class MaterialLimits(Value):
    max_size: ByteSize = ByteSize(2 * 2**30)
    """The most that one `scholar import` takes in."""
    max_files: int = Field(default=20_000, gt=0)
    """The most files in an imported folder."""
    max_pdf_size: ByteSize = ByteSize(100 * 2**20)
    """The largest imported PDF that is read."""
    max_papers: int = Field(default=200, ge=0)
    """The most adopted PDFs that are read for a project."""
    max_text_size: ByteSize = Field(default=ByteSize(200 * 1024), gt=0)
    """How much of one adopted file's text is read, from its start."""
    max_total_text: ByteSize = ByteSize(20 * 2**20)
    """How much text is read from all of a project's adopted files."""


class Material(Value):
    """Imported files. Nothing reads them until a PI adopts them, and they are never evidence."""

    id: str
    name: str
    kind: MaterialKind
    files: Blob
    """The `Tree` of the imported files."""
    size: int
    adopted_by: str | None = None


class StudyOutline(Value):
    """What a study.toml must say to join the project with no gate reopened."""

    project: str
    name: str
    brief: Brief | None
    sources: tuple[SourceName, ...]
    limits: Limits
    idea: Idea | None


class InterviewQuestion(Value):
    topic: Topic
    question: str
    is_list: bool
    """Whether the answer has an item on each line."""
    answer: str | None = None
    skipped: bool


def questions_of(answers: Answers) -> tuple[InterviewQuestion, ...]:
    return tuple(
        InterviewQuestion(
            topic=topic,
            question=question,
            is_list=topic in LIST_TOPICS,
            answer=answers.get(topic),
            skipped=topic in answers and answers[topic] is None,
        )
        for topic, question in QUESTIONS.items()
    )


def next_topic(answers: Answers) -> Topic | None:
    return next((topic for topic in QUESTIONS if topic not in answers), None)


def answers_of(brief: Brief) -> dict[Topic, str | None]:
    written = {topic: getattr(brief, topic) or "" for topic in QUESTIONS}
    return {
        t: ("\n".join(text) if t in LIST_TOPICS else text) or None for t, text in written.items()
    }


def brief_of(answers: Answers, domain: str, venue: str) -> Brief:
    """The problem must have been answered."""
    given = {
        topic: _items(text) if topic in LIST_TOPICS else text
        for topic, text in answers.items()
        if text
    }
    return Brief.model_validate({**given, "domain": domain, "venue": venue})


def _items(text: str) -> list[str]:
    lines = (re.sub(r"^\s*([-*•]|\d+[.)])\s+", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]
