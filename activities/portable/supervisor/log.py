"""A job's output on its way to disk: masked, and cut in the middle when it is too long."""

import os

CUT = b"\n[scholar: the log passed `jobs.max_log_size`, so its middle is left out here]\n"

_DIGITS = b"0123456789"
_NUMERALS = _DIGITS + b".eE+-"
_DISTINCT = 8
"""A text of this length that is not all numerals is not taken for a piece of a number."""


class Mask:
    """Replaces one byte string in a stream, wherever the chunks happen to end.

    It leaves the string where it is part of a number, as 12345678 is of the score 0.12345678.
    """

    def __init__(self, text: bytes, marker: bytes) -> None:
        self._text, self._marker, self._held = text, marker, b""
        self._before = b"  "
        """The last two bytes before those that are held."""
        is_indistinct = len(text) < _DISTINCT or not text.strip(_NUMERALS)
        self._may_end_a_number = is_indistinct and text[0] in _NUMERALS
        self._may_begin_a_number = is_indistinct and text[-1] in _NUMERALS

    def feed(self, chunk: bytes, last: bool) -> bytes:
        text, stream = self._text, self._before + self._held + chunk
        parts, done = [], 2
        found = stream.find(text, done)
        while found >= 0:
            end = found + len(text)
            if self._may_begin_a_number and not last and self._may_go_on(stream[end : end + 3]):
                break
            if self._cuts_a_number(stream, found, end):
                found = stream.find(text, found + 1)
            else:
                parts += [stream[done:found], self._marker]
                done, found = end, stream.find(text, end)
        if found < 0:
            found = len(stream) if last else self._unfinished(stream, done)
        self._before, self._held = stream[found - 2 : found], stream[found:]
        return b"".join([*parts, stream[done:found]])

    def _may_go_on(self, after: bytes) -> bool:
        """Whether it takes more of the stream to tell if a number goes on."""
        return after in (b"", b".", b"e", b"E", b"e-", b"e+", b"E-", b"E+")

    def _cuts_a_number(self, stream: bytes, start: int, end: int) -> bool:
        before, after = stream[start - 2 : start], stream[end : end + 3]
        for joint in (b".", b"e-", b"e+", b"e") if self._text[-1] in _DIGITS else ():
            after = after.lower().removeprefix(joint)
        follows_digits = before[-1] in _DIGITS + b"." or (
            before[0] in _NUMERALS and before[1] in b"eE+-"
        )
        return (self._may_end_a_number and follows_digits) or (
            self._may_begin_a_number and after[:1].isdigit()
        )

    def _unfinished(self, stream: bytes, done: int) -> int:
        """Where the stream's end may be the start of the text."""
        start = stream.find(self._text[0], max(done, len(stream) - len(self._text) + 1))
        while start >= 0 and not self._text.startswith(stream[start:]):
            start = stream.find(self._text[0], start + 1)
        return len(stream) if start < 0 else start


class JobLog:
    def __init__(self, path: str, limit: int, masks: list[tuple[bytes, bytes]]) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)
        self._masks = [Mask(text, marker) for text, marker in masks]
        self._room = limit - limit // 4
        self._kept = limit // 4
        self._end = bytearray()
        self._is_cut = False
        self.broken = False
        """Whether a write failed, so that the log is not whole."""

    def write(self, chunk: bytes, last: bool = False) -> None:
        for mask in self._masks:
            chunk = mask.feed(chunk, last)
        head = chunk[: self._room]
        self._room -= len(head)
        self._append(head)
        self._end += chunk[len(head) :]
        if len(self._end) > self._kept:
            del self._end[: -self._kept]
            if not self._is_cut:
                self._is_cut = True
                self._append(CUT)

    def close(self) -> None:
        self.write(b"", last=True)
        if self._is_cut:  # Half a line could be taken for a metric with another name or value.
            breaks = [at for at in (self._end.find(b"\n"), self._end.find(b"\r")) if at >= 0]
            del self._end[: min(breaks, default=-1) + 1]
        self._append(bytes(self._end))
        try:
            os.fsync(self._file)
        except OSError:
            self.broken = True

    def _append(self, content: bytes) -> None:
        try:
            while content and not self.broken:
                content = content[os.write(self._file, content) :]
        except OSError:
            self.broken = True
