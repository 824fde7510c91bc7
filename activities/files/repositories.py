"""The ignore rules that hold in a folder on disk, from every place where git keeps them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from activities.files.git import Git, GitCheckout
from activities.files.ignoring import FileFilter, IgnorePatterns, IgnoreRule, lines_of

_ANY_NAME = "\x01"
"""A name that only a rule such as `*` matches."""


@dataclass
class FolderRules:
    """What git ignores in one folder, which may lie in a repository and may hold others."""

    folder: Path
    git: Git
    _checkouts: dict[str, GitCheckout | None] = field(default_factory=dict)

    def sieve(self, exclude: Sequence[str] = ()) -> FileFilter:
        return FileFilter(exclude, self.tracked, self._gitignore, self._repository)

    def tracked(self) -> frozenset[str]:
        """The tracked files and the folders above them. Empty outside a repository."""
        checkout = self._checkout("")
        return checkout.tracked if checkout else frozenset()

    def _checkout(self, prefix: str) -> GitCheckout | None:
        if prefix not in self._checkouts:
            begins_here = not prefix or os.path.lexists(self.folder / prefix / ".git")
            self._checkouts[prefix] = (
                self.git.checkout(self.folder / prefix) if begins_here else None
            )
        return self._checkouts[prefix]

    def _gitignore(self, prefix: str) -> bytes:
        return _content(self.folder / prefix / ".gitignore")

    def _repository(self, prefix: str) -> tuple[IgnorePatterns, frozenset[str]] | None:
        if (checkout := self._checkout(prefix)) is None:
            return None
        outer = _outer_rules(self.folder / prefix, checkout)
        rules = tuple(rule._replace(prefix=prefix) for rule in outer.rules)
        return replace(outer, rules=rules), frozenset(prefix + name for name in checkout.tracked)


def _outer_rules(folder: Path, checkout: GitCheckout) -> IgnorePatterns:
    """The rules from outside the folder, less those that would ignore the whole of it."""
    parts = folder.relative_to(checkout.top).parts if folder.is_relative_to(checkout.top) else ()
    files = [(file, 0) for file in checkout.exclude_files]
    files += [(checkout.top.joinpath(*parts[:n], ".gitignore"), n) for n in range(len(parts))]
    rules: list[IgnoreRule] = []
    for file, depth in files:
        read = IgnorePatterns(ignores_case=checkout.ignores_case).under(
            "", lines_of(_content(file))
        )
        lead = "".join(f"{part}/" for part in parts[depth:])
        rules[:0] = (rule._replace(lead=lead) for rule in read.rules)

    for steps_up in range(len(parts)):
        for rule in list(rules):
            above = rule.lead.split("/")[: -1 - steps_up]
            if above and rule.expression.search("/".join(above) + "/"):
                if not rule.leaves_out:
                    break
                rules.remove(rule)

    # `study/*` ignores the whole folder too, unless something in it is tracked or taken back.
    kept = IgnorePatterns(tuple(rules), checkout.ignores_case)
    entries = ((path.name, path.is_dir()) for path in folder.iterdir())
    if checkout.tracked or any(kept.verdict(*entry) is False for entry in entries):
        return kept
    return replace(kept, rules=tuple(r for r in rules if not r.matches(_ANY_NAME, False)))


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
