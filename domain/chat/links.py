"""A conversation's link to its one project. It is never moved."""

from dataclasses import dataclass

from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context, Event
from domain.core.values import digest
from domain.study.submissions import ProjectOpening


class ConversationLinked(Event):
    project: str
    opening: ProjectOpening | None = None
    """Set if the conversation creates the project. Whoever finds it missing creates it."""


@dataclass(frozen=True)
class ConversationLink:
    id: str
    link: ConversationLinked | None = None


def conversation_id(person: str, key: str) -> str:
    """A conversation's id, which two people never share, whatever keys their MCP hosts use."""
    return digest([person, key])[:32]


def decide(
    known: ConversationLink, new: ConversationLinked, context: Context
) -> list[ConversationLinked]:
    if known.link and known.link.project != new.project:
        raise ScholarError(
            Code.CONFLICT,
            f"this conversation is linked to {known.link.project}. Begin another one.",
        )
    return [] if known.link else [new]


def evolve(known: ConversationLink, event: ConversationLinked) -> ConversationLink:
    return ConversationLink(known.id, event)


CONVERSATIONS: Aggregate[ConversationLink, ConversationLinked] = Aggregate(
    prefix="conversation",
    events=ConversationLinked,
    initial=ConversationLink,
    decide=decide,
    evolve=evolve,
)
