"""Replaces a passage that occurs exactly once."""

import re
from collections.abc import Callable
from itertools import islice

from domain.core.errors import Code, ScholarError
from domain.workspaces.lines import BOM, ending_of, nearest_passage, split

_MOST_NAMED = 10


def replace_passage(
    path: str,
    content: bytes,
    old: bytes,
    new: bytes,
    every: bool,
    check_size: Callable[[int], None],
) -> tuple[bytes, int]:
    """Replaces `old` by `new`, and returns the content and the index of the first changed line.

    A line feed in `old` matches either ending, and `new` takes the ending of what it replaces.
    """
    if old == new:
        raise ScholarError(Code.INVALID_REQUEST, "`old` and `new` are the same.")
    is_literal = b"\r" in old + new
    pattern = re.compile(
        re.escape(old) if is_literal else rb"\r?\n".join(map(re.escape, old.split(b"\n")))
    )
    if (first := pattern.search(content)) is None:
        raise ScholarError(Code.EDIT_MISMATCH, f"`old` is not in `{path}`. {_hint(content, old)}")
    after_first = first.start() + 1 + first[0].startswith(b"\r\n")
    if not every and pattern.search(content, after_first):
        others = islice(pattern.finditer(content, after_first), _MOST_NAMED - 1)
        numbers = (str(content.count(b"\n", 0, match.start()) + 1) for match in (first, *others))
        raise ScholarError(
            Code.AMBIGUOUS,
            f"`old` is in `{path}` more than once, as at lines {', '.join(numbers)}. Add lines "
            "around it until it is unique, or set `every`.",
        )
    check_size(len(content) + sum(len(new) - len(match[0]) for match in pattern.finditer(content)))
    usual = ending_of(content)

    def fitted(match: re.Match[bytes]) -> bytes:
        return new if is_literal else new.replace(b"\n", ending_of(match[0], usual))

    return pattern.sub(fitted, content), content.count(b"\n", 0, first.start())


def with_original_endings(before: bytes, content: bytes) -> bytes:
    """A file's new content with the old line endings and byte-order mark, unseen by models."""
    if b"\r" not in content and b"\0" not in before:
        content = content.replace(b"\n", ending_of(before))
    return BOM + content.removeprefix(BOM) if before.startswith(BOM) and content else content


def _hint(content: bytes, old: bytes) -> str:
    wanted = split(old)
    if all(re.match(rb"\s*\d+:( |$)", line) for line in wanted):
        return "Leave out the line numbers: they are not in the file."
    return nearest_passage(split(content.removeprefix(BOM)), wanted)
