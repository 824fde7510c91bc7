"""The names of a manuscript's sections, and which of them are left to the writer."""

import re
from dataclasses import dataclass

from domain.core.values import Blob
from domain.manuscript.document import Block, Heading, Text
from domain.process.project import Project
from domain.study.submissions import AuthorProse

WRITTEN_BY_AGENT = ("abstract", "introduction", "related_work", "results", "discussion")
GENERATED = ("method", "deviations", "limitations", "reproducibility", "use_of_ai")
_SYNONYMS = {
    "introduction": "question",
    "intro": "question",
    "methods": "method",
    "related": "related work",
    "related works": "related work",
    "prior work": "related work",
    "literature review": "related work",
    "result": "results",
    "ai": "use of ai",
}


@dataclass(frozen=True)
class Prose:
    """A section that the PI or the writer wrote."""

    name: str
    """Its key in study.toml."""
    title: Text
    """Its file's opening heading, if it has one."""
    blocks: tuple[Block, ...]

    @property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def slot(self) -> str:
        return slot_of(self.name)

    @property
    def heading(self) -> Heading:
        title = re.sub(r"\bai\b", "AI", self.words[:1].upper() + self.words[1:])
        return Heading(1, self.title or (title,))


def words_of(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name)


def slot_of(name: str) -> str:
    """A section's standard name, which is the same for every name that it goes by."""
    words = words_of(name).lower()
    return _SYNONYMS.get(words, words)


def sections_for_writer(writing: AuthorProse) -> tuple[str, ...]:
    """The sections that the PI has not supplied. A paper in their own LaTeX leaves none."""
    if writing.latex:
        return ()
    # One file may stand for two, as `results_and_discussion` does.
    parts = (re.split(r"(?i) (?:and|&) ", words_of(section.name)) for section in writing.sections)
    supplied = {slot_of(part) for names in parts for part in names}
    return tuple(name for name in WRITTEN_BY_AGENT if slot_of(name) not in supplied)


def writers_sections(p: Project) -> dict[str, Blob]:
    """The writer's sections that the manuscript prints. The PI may have taken others over."""
    drafted = p.prose.sections if p.prose else {}
    return {name: drafted[name] for name in p.study.staff.sections if name in drafted}


def drafted_slots(p: Project) -> set[str]:
    """The sections that a model has ever written."""
    return {slot_of(name) for each in p.contributions for name in each.sections}
