"""Applies hunks by their content. A line number only chooses between places that all fit."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from domain.core.errors import Code, ScholarError
from domain.workspaces.lines import BOM, ending_of, nearest_passage, split, without_ending
from domain.workspaces.patches import Hunk

_MOST_NAMED = 10


def apply_hunks(path: str, content: bytes, hunks: Sequence[Hunk]) -> bytes:
    """Applies hunks to a file. Added lines take its line endings, unless the hunks have CRLF."""
    texts = [text for hunk in hunks for _, text in hunk.lines]
    mark = BOM if content.startswith(BOM) and not any(t.startswith(BOM) for t in texts) else b""
    lines, usual = split(content.removeprefix(mark)), ending_of(content)
    is_literal = any(text.endswith(b"\r\n") for text in texts)
    result: list[bytes] = []
    at = 0
    for start, end, hunk in sorted(_Locator(path, lines).of(hunks), key=lambda place: place[:2]):
        ending = b"\n" if is_literal else ending_of(b"".join(lines[start:end]), usual)
        result += lines[at:start] + _replacement(hunk, lines[start:end], ending)
        at = end
    result += lines[at:]
    whole = (line if line.endswith(b"\n") else line + usual for line in result[:-1])
    return b"".join([mark, *whole, *result[-1:]])


def new_file_content(hunks: Sequence[Hunk]) -> bytes:
    return b"".join(text for hunk in hunks for mark, text in hunk.lines if mark != b"-")


def _replacement(hunk: Hunk, found: Sequence[bytes], ending: bytes) -> list[bytes]:
    old, new = iter(found), []
    for mark, text in hunk.lines:
        if mark == b"+":
            new.append(text[:-1] + ending if text.endswith(b"\n") else text)
        elif line := next(old):
            new += [line] * (mark == b" ")
    says_nothing = all(text.endswith(b"\n") for _, text in hunk.lines)
    if new and found and says_nothing and not found[-1].endswith(b"\n"):
        new[-1] = without_ending(new[-1])  # The file ends as it did.
    return new


class _Locator:
    def __init__(self, path: str, lines: list[bytes]) -> None:
        self._path, self._lines = path, lines
        self._index: dict[bytes, list[int]] = defaultdict(list)
        for at, line in enumerate(lines):
            self._index[line.rstrip()].append(at)
        self._taken: set[int] = set()
        self._drift = self._floor = 0

    def of(self, hunks: Sequence[Hunk]) -> list[tuple[int, int, Hunk]]:
        places: list[tuple[int, int, Hunk]] = []
        for number, hunk in enumerate(hunks, 1):
            old = [text for mark, text in hunk.lines if mark != b"+"]
            name = f"hunk {number} of `{self._path}`"
            start = self._find(name, hunk, old) if old else self._insertion_point(name, hunk)
            end = start + len(old)
            if self._taken.intersection(range(start, end)) or any(
                a < start < b or start < a < end for a, b, _ in places if a == b or start == end
            ):
                raise ScholarError(
                    Code.EDIT_MISMATCH, f"{name} overlaps another. Make one hunk of the two."
                )
            self._taken.update(range(start, end))
            self._floor = end
            if old and hunk.start is not None:
                self._drift = start - (hunk.start - 1)
            places.append((start, end, hunk))
        return places

    def _insertion_point(self, name: str, hunk: Hunk) -> int:
        if hunk.ends_file or not self._lines:
            return len(self._lines)
        if hunk.start is None or not 0 <= hunk.start + self._drift <= len(self._lines):
            raise ScholarError(
                Code.AMBIGUOUS, f"{name} does not say where it goes. Give it lines of context."
            )
        return hunk.start + self._drift

    def _find(self, name: str, hunk: Hunk, old: list[bytes]) -> int:
        fits = self._fits(old, without_ending) or self._fits(old, bytes.rstrip)
        if not fits:
            raise ScholarError(
                Code.EDIT_MISMATCH,
                f"{name} does not fit, so nothing was applied. {nearest_passage(self._lines, old)}",
            )
        said = -1 if hunk.start is None else hunk.start - 1
        hints: list[Callable[[int], bool]] = [
            lambda at: at not in self._taken,
            lambda at: said >= 0 and at == said + self._drift,
            lambda at: at == said,
            lambda at: hunk.ends_file and at + len(old) == len(self._lines),
            lambda at: at >= self._floor,
        ]
        for hint in hints:
            fits = list(filter(hint, fits)) or fits
        if len(fits) > 1 and hunk.heading:
            headings = [at for at, line in enumerate(self._lines) if hunk.heading in line]
            if len(headings) == 1:
                fits = [at for at in fits if at >= headings[0]][:1] or fits
        if len(fits) > 1:
            numbers = ", ".join(str(at + 1) for at in fits[:_MOST_NAMED])
            raise ScholarError(
                Code.AMBIGUOUS,
                f"{name} fits at lines {numbers}. Give it more context, or the right line number.",
            )
        return fits[0]

    def _fits(self, old: list[bytes], key: Callable[[bytes], bytes]) -> list[int]:
        rarest = min(range(len(old)), key=lambda at: len(self._index[old[at].rstrip()]))
        starts = (at - rarest for at in self._index[old[rarest].rstrip()])
        return [
            start
            for start in starts
            if 0 <= start <= len(self._lines) - len(old)
            and all(key(self._lines[start + at]) == key(line) for at, line in enumerate(old))
        ]
