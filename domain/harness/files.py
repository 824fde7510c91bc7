"""A harness: text files that shape how a model works."""

import ast
import difflib
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import ByteSize, Field

from domain.core.errors import Code, ScholarError
from domain.core.values import Value, digest

ALWAYS_ON = {
    "system.md": "How to work",
    "guardrails.md": "Guardrails",
    "memory.md": "What is known",
    "tool-guidance.md": "Using the tools",
}
"""The files that every request includes (C1 to C4), with their headings in the system prompt."""
Part = Literal["subagents", "skills", "scripts"]
_PATHS: dict[Part, str] = {
    "subagents": "subagents/{}/AGENT.md",
    "skills": "skills/{}/SKILL.md",
    "scripts": "scripts/{}.py",
}
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_PATTERNS = {
    part: re.compile(re.escape(path).replace(r"\{\}", f"({_NAME})"))
    for part, path in _PATHS.items()
}
_LAYOUT = ", ".join([*ALWAYS_ON, *(path.format("NAME") for path in _PATHS.values())])
_LONGEST_DESCRIPTION = 300


class HarnessLimits(Value):
    max_files: int = Field(default=128, gt=0)
    """The most files in a harness."""
    max_file_size: ByteSize = ByteSize(256_000)
    """The largest file in a harness."""
    max_always_on: ByteSize = ByteSize(64_000)
    """The most text that a harness adds to every request."""


class Harness(Value):
    files: dict[str, str] = {}

    @classmethod
    def of(cls, files: Mapping[str, str]) -> "Harness":
        """Makes a harness of files, normalising their text and dropping blank ones."""
        texts = {path: _normal(text) for path, text in sorted(files.items())}
        return cls(files={path: text for path, text in texts.items() if text})

    @property
    def fingerprint(self) -> str:
        return digest(self.files)

    @property
    def sections(self) -> dict[str, str]:
        return {title: self.files[path] for path, title in ALWAYS_ON.items() if path in self.files}

    def parts(self, part: Part) -> dict[str, str]:
        """The text of each subagent, skill or script, by name."""
        found = (_PATTERNS[part].fullmatch(path) for path in self.files)
        return {match[1]: self.files[match[0]] for match in found if match}

    def catalogue(self, part: Part) -> dict[str, str]:
        """A one-line description of each subagent, skill or script, by name."""
        return {name: _description(text) for name, text in self.parts(part).items()}

    def with_files(self, changes: Mapping[str, str]) -> "Harness":
        return Harness.of({**self.files, **changes})

    def changed_from(self, before: "Harness") -> list[str]:
        paths = sorted(self.files.keys() | before.files.keys())
        return [path for path in paths if self.files.get(path) != before.files.get(path)]

    def diff_from(self, before: "Harness") -> str:
        def of(path: str) -> Iterator[str]:
            old, new = (re.findall(r".*\n", h.files.get(path, "")) for h in (before, self))
            names = (f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null")
            return difflib.unified_diff(old, new, *names)

        return "".join(line for path in self.changed_from(before) for line in of(path))


def harness_faults(harness: Harness, limits: HarnessLimits, *, scripts: bool) -> Iterator[str]:
    """What is wrong with a harness, as sentences that each begin with the path at fault."""
    if len(harness.files) > limits.max_files:
        yield f"It has {len(harness.files):,} files, and may have {limits.max_files}."
        return
    spelled: dict[str, str] = {}
    for path, text in harness.files.items():
        shown = path if path.isprintable() and len(path) < 200 else f"{path!r:.200}"
        if (other := spelled.setdefault(path.casefold(), path)) != path:
            yield f"{shown}: it differs from {other} only in case."
        elif fault := _path_fault(path) or _text_fault(path, text, limits, scripts):
            yield f"{shown}: {fault}"
        else:
            yield from (f"{path}: it names {n}, which is missing." for n in _missing(harness, text))
    always_on = "\n".join(harness.sections.values())
    listed = [line for part in _PATHS for line in harness.catalogue(part).values()]
    if len("".join([always_on, *listed]).encode(errors="replace")) > limits.max_always_on:
        yield (
            f"{', '.join(ALWAYS_ON)}: they may hold {limits.max_always_on:,} bytes in all. Move "
            "what is seldom needed into a skill."
        )
    for name in harness.parts("skills"):
        if not re.search(rf"(?<![\w-]){name}(?![\w-])", always_on, re.ASCII):
            yield f"skills/{name}/SKILL.md: no always-on file names `{name}`."


def require_valid(harness: Harness, limits: HarnessLimits, source: str, *, scripts: bool) -> None:
    if found := list(harness_faults(harness, limits, scripts=scripts)):
        raise ScholarError(Code.INVALID_HARNESS, f"{source}: {' '.join(found[:5])}")


def is_knowledge(path: str) -> bool:
    return path == "memory.md" or bool(_PATTERNS["skills"].fullmatch(path))


def _normal(text: str) -> str:
    plain = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    return plain.rstrip() + "\n" if plain.strip() else ""


def _path_fault(path: str) -> str | None:
    if path in ALWAYS_ON or any(pattern.fullmatch(path) for pattern in _PATTERNS.values()):
        return None
    if re.search(r"^[/\\~]|^\w:|(^|[/\\])\.\.([/\\]|$)", path):
        return "it leaves the harness."
    if path.casefold().startswith("middleware"):
        return "middleware is not allowed, since it would run inside the agent's loop."
    return f"a harness holds only {_LAYOUT}, with names of ASCII letters, digits, - and _."


def _text_fault(path: str, text: str, limits: HarnessLimits, scripts: bool) -> str | None:
    if len(text.encode(errors="replace")) > limits.max_file_size:
        return f"it is larger than {limits.max_file_size:,} bytes."
    if "\0" in text:
        return "it holds a NUL character. Save it as UTF-8."
    if not path.startswith("scripts/"):
        return None
    if not scripts:
        return "scripts are turned off."
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(ast.parse(text), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"it does not compile: {error}."
    return None


def _missing(harness: Harness, text: str) -> list[str]:
    """The missing harness files that a text names. With no scripts, `scripts/` is the task's."""
    parts = [part for part in _PATHS if part != "scripts" or harness.parts(part)]
    named = (re.finditer(rf"(?<![\w./-]){_PATTERNS[part].pattern}\b", text) for part in parts)
    return sorted({match[0] for found in named for match in found} - harness.files.keys())


def _description(text: str) -> str:
    """A file's description from its front matter, else its first line with words."""
    front = re.match(r"(?s)\s*---[ \t]*\n(.*?\n)---[ \t]*\n", text)
    given = front and re.search(r"(?m)^description:[ \t>|-]*(.*(?:\n[ \t].*)*)", front[1])
    lines = [" ".join(given[1].split())] if given else []
    lines += text[front.end() if front else 0 :].splitlines()
    words = (line.strip("#\"' \t") for line in lines if not line.startswith("#!"))
    return next(filter(None, words), "")[:_LONGEST_DESCRIPTION]
