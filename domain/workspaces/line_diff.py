"""Which lines differ between two versions of a file, in about linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MOST_PAIRS, _DEEPEST = 40_000, 16


class Span(NamedTuple):
    """`old[old_start:old_end]` becomes `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: Sequence[bytes], new: Sequence[bytes]) -> list[Span]:
    return list(_within(old, new, Span(0, len(old), 0, len(new)), 0))


def _within(old: Sequence[bytes], new: Sequence[bytes], span: Span, depth: int) -> Iterator[Span]:
    """Patience diff. `difflib` is at worst cubic, so it gets only small gaps."""
    a, a_end, b, b_end = span
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    ours, theirs = old[a:a_end], new[b:b_end]
    if depth < _DEEPEST and ours and theirs and (anchors := _anchors(ours, theirs)):
        i, j = a, b
        for x, y in (*anchors, (len(ours), len(theirs))):
            if (i, j) != (a + x, b + y):
                yield from _within(old, new, Span(i, a + x, j, b + y), depth + 1)
            i, j = a + x + 1, b + y + 1
    elif 0 < len(ours) * len(theirs) <= _MOST_PAIRS:
        for kind, i, i_end, j, j_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
            if kind != "equal":
                yield Span(a + i, a + i_end, b + j, b + j_end)
    elif ours or theirs:
        yield Span(a, a_end, b, b_end)


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that occur once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    origins = {places[line]: at for at, line in enumerate(old) if line in places}
    ends: list[int] = []
    previous: dict[int, int] = {}
    for place in origins:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else -1
        ends[length : length + 1] = [place]
    run, place = [], ends[-1] if ends else -1
    while place >= 0:
        run.append((origins[place], place))
        place = previous[place]
    return run[::-1]
