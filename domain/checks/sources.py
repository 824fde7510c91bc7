"""The digest of a source tree. It is the same for a folder and for a `Tree` of its files."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Literal

from domain.core.values import File, Tree, canonical_json

FileKind = Literal["file", "executable", "link"]
Contents = Mapping[str, tuple[FileKind, str]]
"""Each path's kind of file, and the hash of its bytes or of its link's target."""


def source_digest(contents: Contents, outputs: Iterable[str]) -> str:
    """Hashes a source tree, together with the list of outputs that were left out of it."""
    rows = "".join([f"{kind} {hash} {path}\0" for path, (kind, hash) in sorted(contents.items())])
    return hashlib.sha256(canonical_json(sorted(outputs)) + b"\0" + rows.encode()).hexdigest()


def contents_of(tree: Tree) -> Contents:
    return {file.path: (_kind(file), file.sha256) for file in tree.files}


def differences(before: Contents, after: Contents) -> list[str]:
    return sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p))


def _kind(file: File) -> FileKind:
    return "link" if file.link is not None else "executable" if file.executable else "file"
