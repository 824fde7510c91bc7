"""A credential that was found in a text, how to mask it, and how people say that it is none."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

MARK = "scholar: not a secret"
"""A line with this comment is taken at its word."""

_MARKS = re.compile(
    rb"scholar: ?not a secret|(?:git|better)leaks:allow|kingfisher:ignore|allowlist secret",
    re.IGNORECASE,
)
_LONGEST_MARKED_LINE = 4096
_LABEL = b"<credential>"


@dataclass(frozen=True, order=True)
class Finding:
    """Where a credential lies in a text. It does not hold the credential."""

    start: int
    end: int
    kind: str
    """The rule that found it, such as `github-pat`."""

    def line(self, text: bytes) -> int:
        return len(re.findall(rb"\r\n?|\n", text[: self.start])) + 1

    def fingerprint(self, text: bytes) -> str:
        """What names this value under `not_secret` in study.toml."""
        return hashlib.sha256(text[self.start : self.end]).hexdigest()[:8]

    def is_marked(self, text: bytes) -> bool:
        """Whether a comment on its first or last line says that it is no secret."""
        for at in (self.start, self.end):
            before = text[max(0, at - _LONGEST_MARKED_LINE) : at]
            after = text[at : at + _LONGEST_MARKED_LINE]
            line = re.split(rb"[\r\n]", before)[-1] + re.split(rb"[\r\n]", after, maxsplit=1)[0]
            if _MARKS.search(line):
                return True
        return False


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in the text's order, with overlapping ones joined under the earliest's kind."""
    kept: list[Finding] = []
    for found in sorted(findings, key=lambda found: found.start):
        if kept and found.start < kept[-1].end:
            kept[-1] = Finding(kept[-1].start, max(kept[-1].end, found.end), kept[-1].kind)
        else:
            kept.append(found)
    return kept


def masked(text: bytes, findings: Iterable[Finding]) -> bytes:
    """Overwrites each credential. Every line break and offset stays, so a log can be followed."""
    result = bytearray(text)
    for found in findings:
        stars = re.sub(rb"[^\r\n]", b"*", text[found.start : found.end])
        has_room = stars.startswith(b"*" * len(_LABEL))
        result[found.start : found.end] = _LABEL + stars[len(_LABEL) :] if has_room else stars
    return bytes(result)
