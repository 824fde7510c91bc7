"""Finds a task's answers in text that an editor wrote."""

import re
from collections.abc import Iterable, Iterator

_PHRASE = 8
"""How many words in a row must match to count as copying."""
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_]+")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")
_DIGITS = 4
_MOST_SHOWN = 10


def copied_phrases(written: str, deliverables: Iterable[str], given: str) -> tuple[str, ...]:
    """Phrases and telling numbers that come from a deliverable, and not from the `given` text."""
    ours, found = dict.fromkeys(_phrases_and_numbers(written)), set[str]()
    for text in deliverables if ours else ():
        found.update(mark for mark in _phrases_and_numbers(text) if mark in ours)
    found.difference_update(_phrases_and_numbers(given))
    return tuple(mark for mark in ours if mark in found)[:_MOST_SHOWN]


def _phrases_and_numbers(text: str) -> Iterator[str]:
    for number in _NUMBER.finditer(text):
        plain = number[0].replace(",", "")
        plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
        is_year = re.fullmatch(r"(19|20)\d\d", plain)
        if len(plain.replace(".", "").strip("0")) >= _DIGITS and not is_year:
            yield plain
    words = _WORD.findall(text.casefold())
    yield from (" ".join(words[at : at + _PHRASE]) for at in range(len(words) - _PHRASE + 1))
