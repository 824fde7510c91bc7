"""How one tree differs from another: as paths, as counts, and as a patch that git applies."""

import base64
import hashlib
import string
import zlib
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from domain.core.values import Blob, File, Tree, Value
from domain.workspaces.line_diff import Span, differences
from domain.workspaces.lines import is_binary, split
from domain.workspaces.paths import by_path

_CONTEXT = 3
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()


class Contents(Protocol):
    def read(self, blob: Blob) -> bytes: ...


class FileStat(Value):
    path: str
    change: Literal["added", "modified", "deleted"]
    insertions: int = 0
    deletions: int = 0
    binary: bool = False

    def __str__(self) -> str:
        lines = "binary" if self.binary else f"+{self.insertions} -{self.deletions}"
        return f"{self.change} {self.path} ({lines})"


def changed_paths(base: Tree, tree: Tree) -> list[str]:
    """The sorted paths that were added, removed, or changed in content, mode or link target."""
    return [path for path, _, _ in _pairs(base, tree)]


def diffstat(blobs: Contents, base: Tree, tree: Tree) -> list[FileStat]:
    stats = []
    for path, old, new in _pairs(base, tree):
        before, after = _content(blobs, old), _content(blobs, new)
        binary = is_binary(before) or is_binary(after)
        spans = [] if binary else differences(split(before), split(after))
        stats.append(
            FileStat(
                path=path,
                change="modified" if old and new else "added" if new else "deleted",
                insertions=sum(span.new_end - span.new_start for span in spans),
                deletions=sum(span.old_end - span.old_start for span in spans),
                binary=binary,
            )
        )
    return stats


def patch_between(blobs: Contents, base: Tree, tree: Tree, *, to_read: bool = False) -> bytes:
    """The git patch that turns `base` into `tree`. `to_read` leaves out hashes and binary data."""
    parts: list[bytes] = []
    for path, old, new in _pairs(base, tree):
        changes_kind = old and new and (old.link is None) != (new.link is None)
        for before, after in ((old, None), (None, new)) if changes_kind else ((old, new),):
            parts += _section(blobs, path, before, after, to_read)
    return b"".join(parts)


def _pairs(base: Tree, tree: Tree) -> Iterator[tuple[str, File | None, File | None]]:
    old, new = by_path(base), by_path(tree)
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path):
            yield path, old.get(path), new.get(path)


def _content(blobs: Contents, file: File | None) -> bytes:
    if file is None:
        return b""
    return blobs.read(file.blob) if file.link is None else file.link.encode()


def _section(
    blobs: Contents, path: str, old: File | None, new: File | None, to_read: bool
) -> Iterator[bytes]:
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield b"diff --git %s %s\n" % (a, b)
    if old and new and _mode(old) != _mode(new):
        yield b"old mode %s\nnew mode %s\n" % (_mode(old), _mode(new))
    elif old and not new:
        yield b"deleted file mode %s\n" % _mode(old)
    elif new and not old:
        yield b"new file mode %s\n" % _mode(new)
    if old and new and old.sha256 == new.sha256:
        return
    before, after = _content(blobs, old), _content(blobs, new)
    if not to_read:
        mode = b" " + _mode(old) if old and new and _mode(old) == _mode(new) else b""
        yield b"index %s..%s%s\n" % (_git_id(old, before), _git_id(new, after), mode)
    if is_binary(before) or is_binary(after):
        if to_read:
            yield b"Binary files differ\n"
        else:
            yield from (b"GIT binary patch\n", *_literal(after), *_literal(before))
    elif before != after:
        tab = b"\t" * (" " in path)
        yield b"--- %s\n" % (a + tab if old else b"/dev/null")
        yield b"+++ %s\n" % (b + tab if new else b"/dev/null")
        yield from _hunks(split(before), split(after))


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
    groups: list[list[Span]] = []
    for span in differences(old, new):
        if not groups or span.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(span)
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        at = first.old_start - lead
        ranges = (
            _range(at, last.old_end + trail),
            _range(first.new_start - lead, last.new_end + trail),
        )
        yield b"@@ -%s +%s @@\n" % ranges
        for span in group:
            yield from _marked(b" ", old[at : span.old_start])
            yield from _marked(b"-", old[span.old_start : span.old_end])
            yield from _marked(b"+", new[span.new_start : span.new_end])
            at = span.old_end
        yield from _marked(b" ", old[at : at + trail])


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _literal(content: bytes) -> Iterator[bytes]:
    packed = zlib.compress(content)
    yield b"literal %d\n" % len(content)
    for start in range(0, len(packed), len(_LENGTHS)):
        row = packed[start : start + len(_LENGTHS)]
        yield b"%c%s\n" % (_LENGTHS[len(row) - 1], base64.b85encode(row, pad=True))
    yield b"\n"


def _mode(file: File) -> bytes:
    return b"120000" if file.link is not None else b"100755" if file.executable else b"100644"


def _git_id(file: File | None, content: bytes) -> bytes:
    blob = b"blob %d\0%s" % (len(content), content)
    return hashlib.sha1(blob, usedforsecurity=False).hexdigest().encode() if file else b"0" * 40


def _quoted(name: str) -> bytes:
    def is_plain(letter: str) -> bool:
        return letter.isprintable() and letter not in '"\\'

    # Git cannot read back its own header for a folder whose name ends in a space.
    if all(map(is_plain, name)) and " /" not in f"{name}/":
        return name.encode()
    parts = (c if is_plain(c) else "".join(f"\\{byte:03o}" for byte in c.encode()) for c in name)
    return f'"{"".join(parts)}"'.encode()
