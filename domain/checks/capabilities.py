"""Searches a repository's tasks and the agents' tools by keyword."""

import re
from collections.abc import Iterable
from typing import Literal

from domain.checks.tasks import CheckTask, purpose_of
from domain.core.values import Value

_FILLER = {"a", "an", "and", "do", "for", "how", "i", "in", "my", "of", "or", "the", "to", "with"}
_SHORTEST_STEM = 4


class Capability(Value):
    kind: Literal["task", "tool"]
    name: str
    """A task's id, or a tool's name."""
    description: str
    purpose: str | None = None


def capability_of(task: CheckTask) -> Capability:
    return Capability(kind="task", name=task.id, description=task.script, purpose=task.purpose)


def search(query: str, known: Iterable[Capability]) -> list[Capability]:
    """A query's matches, best first. Words count most in a name, then purpose, then description."""
    asked = _words(query) - _FILLER

    def score(one: Capability) -> int:
        name, text = _words(one.name), _words(one.description)
        is_for = [one.purpose == purpose_of(word) != "other" for word in asked]
        return 2 * sum(is_for) + sum(
            4 * _occurs(name, word) + _occurs(text, word) for word in asked
        )

    scored = [(score(one), one) for one in known]
    return [one for points, one in sorted(scored, key=lambda s: -s[0]) if points or not asked]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.lower()))


def _occurs(words: set[str], asked: str) -> bool:
    pairs = (sorted([word, asked], key=len) for word in words)
    return asked in words or any(len(a) >= _SHORTEST_STEM and b.startswith(a) for a, b in pairs)
