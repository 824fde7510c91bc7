"""Lessons from earlier harness runs, in one library for each tenant, project and domain."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from domain.core.fields import Text
from domain.core.log import Aggregate, Context, Event
from domain.core.values import Value, digest
from domain.literature.relevance import TextIndex, best_first

Access = Literal["off", "read-only", "read-write"]
Words = Annotated[Text, Field(max_length=1000)]


class Lesson(Value):
    cue: Words
    """The kind of task or situation in which it applies, in words that such a task would use."""
    lesson: Words
    """What to do then."""
    evidence: Words
    """What the rollouts did without it, and with it."""
    confidence: Literal["low", "medium", "high"]


class LessonKept(Event):
    run: str
    lesson: Lesson


@dataclass(frozen=True)
class LessonLibrary:
    id: str
    kept: tuple[LessonKept, ...] = ()

    def most_relevant(self, task: str, count: int) -> tuple[Lesson, ...]:
        """The `count` lessons that best match a task. In a tie, the newest comes first."""
        lessons = [entry.lesson for entry in reversed(self.kept)]
        scores = TextIndex(f"{x.cue} . {x.cue} . {x.lesson}" for x in lessons).scores(task)
        return tuple(lessons[at] for at in best_first(scores)[:count])


def library_id(tenant: str, project: str, domain: str) -> str:
    return digest([tenant, project, " ".join(domain.casefold().split())])[:32]


def decide(library: LessonLibrary, new: LessonKept, context: Context) -> list[LessonKept]:
    """Keeps a lesson, unless its run has already left one."""
    return [] if any(entry.run == new.run for entry in library.kept) else [new]


def evolve(library: LessonLibrary, event: LessonKept) -> LessonLibrary:
    return replace(library, kept=(*library.kept, event))


LIBRARY: Aggregate[LessonLibrary, LessonKept] = Aggregate(
    prefix="library", events=LessonKept, initial=LessonLibrary, decide=decide, evolve=evolve
)
