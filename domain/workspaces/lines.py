"""Files as lines of bytes, so that no encoding or line ending is lost on the way."""

import difflib
import io
from collections import Counter
from collections.abc import Sequence

from domain.core.errors import Code, ScholarError

BOM = b"\xef\xbb\xbf"
_MOST_COMPARED, _MOST_SHOWN, _WIDEST = 5000, 30, 200


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def split(content: bytes) -> list[bytes]:
    """Splits bytes into lines that keep their endings. As in git, only a line feed ends one."""
    return io.BytesIO(content).readlines()


def without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def ending_of(*contents: bytes) -> bytes:
    """The usual line ending in the first of these that has any."""
    content = next((content for content in contents if b"\n" in content), b"")
    return b"\r\n" if 2 * content.count(b"\r\n") > content.count(b"\n") else b"\n"


def to_utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        raise ScholarError(Code.INVALID_REQUEST, "the text holds a lone surrogate.") from None


def refuse_binary(path: str, content: bytes) -> None:
    if is_binary(content):
        raise ScholarError(
            Code.FILE_UNUSABLE, f"`{path}` is binary, or UTF-16. Use a command in `shell` on it."
        )


def numbered_lines(lines: Sequence[bytes], start: int, count: int) -> str:
    shown = enumerate(lines[start : start + min(count, _MOST_SHOWN)], start + 1)
    return "\n".join(f"{number}: {_short(line)}" for number, line in shown)


def nearest_passage(lines: Sequence[bytes], wanted: Sequence[bytes]) -> str:
    """For a passage that is not in a file: what is there instead, and the first difference."""
    if (start := _likeliest_start(lines, wanted)) is None:
        return "Nothing in the file is like it. Read the file again."
    said = f"The nearest passage is:\n{numbered_lines(lines, start, len(wanted) + 1)}"
    for number, (ours, theirs) in enumerate(zip(lines[start:], wanted, strict=False), start + 1):
        if without_ending(ours) != without_ending(theirs):
            how = " only in spaces or tabs" * (ours.split() == theirs.split())
            return f"{said}\nLine {number} differs{how}: you have {_short(theirs)!r}."
    return said


def _likeliest_start(lines: Sequence[bytes], wanted: Sequence[bytes]) -> int | None:
    places = {b" ".join(line.split()): at for at, line in enumerate(wanted) if line.strip()}
    folded = [b" ".join(line.split()) for line in lines]
    votes = Counter(at - places[line] for at, line in enumerate(folded) if line in places)
    if votes:
        return max(0, votes.most_common(1)[0][0])
    longest = max(places, key=len, default=b"")
    candidates = [_short(line) for line in folded[:_MOST_COMPARED]]
    close = difflib.get_close_matches(_short(longest), candidates, n=1) if longest else []
    return max(0, candidates.index(close[0]) - places[longest]) if close else None


def _short(line: bytes) -> str:
    return without_ending(line)[:_WIDEST].decode(errors="replace") + "…" * (
        len(without_ending(line)) > _WIDEST
    )
