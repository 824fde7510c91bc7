"""Finds a task's answers in text that an editor wrote."""

import re
from collections.abc import Iterable, Iterator

_RUN = 8
"""So many words in a row are no coincidence."""
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_]+")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")
_DIGITS = 4
_MOST_SHOWN = 10


def copied(written: str, deliverables: Iterable[str], given: str) -> tuple[str, ...]:
    """Phrases and telling numbers that come from a deliverable, and not from the `given` text."""
    ours, found = dict.fromkeys(_marks(written)), set[str]()
    for text in deliverables if ours else ():
        found.update(mark for mark in _marks(text) if mark in ours)
    found.difference_update(_marks(given))
    return tuple(mark for mark in ours if mark in found)[:_MOST_SHOWN]


def _marks(text: str) -> Iterator[str]:
    for number in _NUMBER.finditer(text):
        plain = number[0].replace(",", "")
        plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
        is_year = re.fullmatch(r"(19|20)\d\d", plain)
        if len(plain.replace(".", "").strip("0")) >= _DIGITS and not is_year:
            yield plain
    words = _WORD.findall(text.casefold())
    yield from (" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1))
