"""A job's output on its way to disk: masked, and cut in the middle when it is too long."""

import os

CUT = b"\n[scholar: the log passed `jobs.max_log_size`, so its middle is left out here]\n"


class Mask:
    """Replaces one byte string in a stream, wherever the chunks happen to end."""

    def __init__(self, text: bytes, marker: bytes) -> None:
        self._text, self._marker, self._held = text, marker, b""

    def feed(self, chunk: bytes, last: bool) -> bytes:
        *parts, rest = (self._held + chunk).split(self._text)
        start = -1 if last else rest.find(self._text[0], max(0, len(rest) - len(self._text) + 1))
        while start >= 0 and not self._text.startswith(rest[start:]):
            start = rest.find(self._text[0], start + 1)
        rest, self._held = (rest, b"") if start < 0 else (rest[:start], rest[start:])
        return self._marker.join([*parts, rest])


class Log:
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
