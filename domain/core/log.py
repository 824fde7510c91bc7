"""An entry of the event log, and the hash chain that runs through each stream."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, get_args

from pydantic import JsonValue

from domain.core.errors import Code, ScholarError
from domain.core.people import Actor
from domain.core.values import Sha256, Value, digest

GENESIS = "0" * 64

S = TypeVar("S")
C = TypeVar("C", bound=Value)


class Event(Value):
    schema_version: ClassVar[int] = 1

    @classmethod
    def upcast(cls, payload: dict[str, JsonValue], version: int) -> dict[str, JsonValue]:
        """A payload stored under an earlier schema version, in the current shape."""
        return payload


class Entry(Value):
    """A stored event. Its payload stays plain data, so its hash is the same in every release."""

    id: str
    stream: str
    revision: int
    position: int
    """The event's place in the whole log. It is not hashed, so a stream can change stores."""
    type: str
    schema_version: int
    actor: Actor
    command_id: str
    command_hash: Sha256
    trace_id: str | None = None
    time: str
    payload: dict[str, JsonValue]
    previous: Sha256
    hash: Sha256

    def computed_hash(self) -> str:
        return digest(self.model_dump(mode="json", exclude={"position", "hash"}, exclude_none=True))


def first_break(entries: Iterable[Entry]) -> str | None:
    """Where a stream's chain breaks, in words, or None if it is whole from its first event."""
    previous, stream = GENESIS, None
    for revision, entry in enumerate(entries, start=1):
        stream = stream or entry.stream
        if entry.revision != revision or entry.stream != stream:
            return f"event {revision} is missing or out of place"
        if entry.hash != entry.computed_hash():
            return f"event {revision} ({entry.type}) does not match its hash"
        if entry.previous != previous:
            return f"event {revision} ({entry.type}) does not follow the event before it"
        previous = entry.hash
    return None


@dataclass(frozen=True)
class Context:
    """What a decision may know beyond the state and the command."""

    actor: Actor
    now: datetime


@dataclass(frozen=True)
class Aggregate(Generic[S, C]):
    """One kind of stream: its events, and the rules that decide and fold them."""

    prefix: str
    events: Any
    """The union of its event classes."""
    initial: Callable[[str], S]
    decide: Callable[[S, C, Context], Sequence[Event]]
    evolve: Callable[[S, Any], S]

    @cached_property
    def _classes(self) -> Mapping[str, type[Event]]:
        return {event.__name__: event for event in get_args(self.events) or [self.events]}

    def stream(self, id: str) -> str:
        return f"{self.prefix}/{id}"

    def id_in(self, stream: str) -> str | None:
        prefix, _, id = stream.partition("/")
        return id if prefix == self.prefix else None

    def event_of(self, entry: Entry) -> Event:
        event = self._classes.get(entry.type)
        if event is None or entry.schema_version > event.schema_version:
            raise ScholarError(
                Code.RECORD_TOO_NEW,
                f"event {entry.revision} of {entry.stream} ({entry.type}) was written by a newer "
                "version of Durable Scholar. Upgrade to read it.",
            )
        return event.model_validate(event.upcast(entry.payload, entry.schema_version))

    def fold(self, state: S, entries: Iterable[Entry]) -> S:
        for entry in entries:
            state = self.evolve(state, self.event_of(entry))
        return state
