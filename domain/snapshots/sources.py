"""The text of a snapshot, and the part of it that a command can lead to."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from domain.core.values import Blob, File, Tree
from domain.snapshots.mentions import Mention, text_mentions
from domain.snapshots.python_mentions import python_mentions

COMMAND = ""
"""The name under which a job's command line counts as one more file."""
MAKEFILE = re.compile(r"(?:.*/)?(?:(?:GNU)?[Mm]akefile[^/]*|[^/]*\.(?:mk|make))")

_PROGRAM = re.compile(
    r"(?i)(?:.*/)?(?:[^/]*\.(?:py|(?:ba|z|k)?sh|r|jl|m|lua|pl|rb|[cm]?js|c|cc|cpp|smk|ninja|slurm"
    r"|sbatch|ya?ml|toml|json|ini|cfg|conf|gin)|snakefile)"
)
_LARGEST = 300_000
_FOUND_BY_TOOLS = {"make": "*akefile", "gmake": "*akefile", "snakemake": "Snakefile"}


@dataclass(frozen=True)
class SnapshotSources:
    tree: Tree
    read: Callable[[Blob], bytes]
    commands: Sequence[Sequence[str]]
    """The arguments of the jobs in question, with paths relative to the study folder."""

    @cached_property
    def files(self) -> dict[str, File]:
        return {file.path: file for file in self.tree.files}

    def text(self, name: str) -> str:
        """A file's text, or an empty string if it is neither a program nor configuration."""
        if name == COMMAND:
            return "\n".join("\n".join([" ".join(words), *words]) for words in self.commands)
        file = self.files.get(name)
        if file is None or file.link or file.size > _LARGEST:
            return ""
        if not (file.executable or _PROGRAM.fullmatch(name) or MAKEFILE.fullmatch(name)):
            return ""
        content = self.read(file.blob)
        return "" if b"\0" in content else content.decode("utf-8-sig", "replace")

    def mentions(self, names: Iterable[str]) -> list[Mention]:
        return [mention for name in names for mention in _mentions(name, self.text(name))]

    def matching(self, mention: Mention) -> list[str]:
        """The files of the snapshot that a mention may mean."""
        last = posixpath.basename(mention.pattern)
        candidates = self.files if re.search(r"[*?[]", last) else self._by_name.get(last, ())
        return [name for name in candidates if mention.matches(name)]

    @cached_property
    def reached(self) -> Collection[str]:
        """The command, the files that it names, those that they name or import, and so on."""
        found, pending = {COMMAND: None}, [COMMAND]
        while pending:
            name = pending.pop()
            if name in self.files and (link := self.files[name].link):
                leads = [Mention(link, "reads", posixpath.dirname(name))]
            else:
                leads = [lead for m in self.mentions([name]) for lead in _files_to_follow(m, name)]
            for lead in dict.fromkeys(leads):
                fresh = [file for file in self.matching(lead) if file not in found]
                found |= dict.fromkeys(fresh)
                pending += fresh
        return found.keys()

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.files:
            found.setdefault(posixpath.basename(name), []).append(name)
        return found


def _files_to_follow(mention: Mention, origin: str) -> list[Mention]:
    word = mention.pattern
    if mention.use in ("writes", "removes") or mention.is_vague or word.endswith(".so"):
        return []
    if mention.use in ("imports", "may import"):  # The import path may hold `src`, for one.
        return [mention._replace(pattern=f"**/{word}"), mention]
    if tools_file := _FOUND_BY_TOOLS.get(posixpath.basename(word)):
        return [Mention(f"**/{tools_file}", "reads")]
    if not origin.endswith(".py") and re.fullmatch(r"\w+(?:\.\w+)*", word):  # As after `-m`.
        module = word.replace(".", "/")
        return [
            mention,
            *(Mention(f"**/{module}{end}", "reads") for end in (".py", "/__main__.py")),
        ]
    return [mention]


@lru_cache(maxsize=512)
def _mentions(name: str, text: str) -> tuple[Mention, ...]:
    is_python = name.endswith(".py") or re.match(r"#!.*python", text)
    return tuple((python_mentions if is_python else text_mentions)(text, posixpath.dirname(name)))
