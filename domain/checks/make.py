"""Reads a Makefile's targets. Make itself would run `$(shell …)` just to list them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from domain.checks.manifests import (
    BuildFile,
    DeclaredTask,
    SourceFiles,
    broken_manifest,
    glob_pattern,
    path_in,
)

_MODIFIERS = r"(?:(?:export|override|private)\s+)*"
_ASSIGNMENT = re.compile(rf"{_MODIFIERS}([^\s:=]+?)\s*(:{{1,3}}|[?+!])?=\s*(.*)")
_DEFINE = re.compile(rf"{_MODIFIERS}define\s")
_RULE = re.compile(r"([^:]*?)\s*&?::?(.*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_FUNCTION = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}")
_DIRECTIVES = {"else", "export", "unexport", "override", "undefine", "vpath", "load", "-load"}
_INSTALLED = re.compile(r"(?:^|/)(?:\.?venv|node_modules)(?:/|$)")
_DEEPEST, _LONGEST = 8, 100_000


@dataclass
class _Rule:
    prerequisites: list[str] = field(default_factory=list)
    conditional: list[str] = field(default_factory=list)
    """Prerequisites under a condition, whose branches together may look like a cycle."""
    recipe: list[str] = field(default_factory=list)


def read_makefile(files: SourceFiles, folder: str) -> BuildFile | None:
    if (path := files.first(folder, "GNUmakefile", "makefile", "Makefile")) is None:
        return None
    reader = _Reader(files, folder)
    reader.read(path)
    rules = reader.rules
    phony = rules.pop(".PHONY", _Rule())
    named = {*phony.prerequisites, *phony.conditional}
    # Times mean nothing in a copy, and a target that is "up to date" has checked nothing. So all
    # is made anew, except the installed packages, which a task is given and cannot change.
    installed = [name for name in rules if _INSTALLED.search(name)]
    command = ("make", "-B", *(word for name in installed for word in ("-o", name)))
    special = [name for name in rules if name.startswith(".") or "%" in name]
    entries = (
        DeclaredTask(
            name=name,
            command=(*command, name),
            script=reader.expand("\n".join(rule.recipe)),
            calls=tuple(rule.prerequisites),
            context=repr([rule, *(rules.get(other) for other in rule.conditional)]),
            listed=name not in special and (name in named or not re.search(r"[./$]", name)),
        )
        for name, rule in rules.items()
        if name not in installed
    )
    context = "\n".join([*reader.context, *(f"{name} {rules[name]}" for name in special)])
    return BuildFile("make", path, tuple(entries), context)


@dataclass
class _Reader:
    files: SourceFiles
    folder: str
    rules: dict[str, _Rule] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    context: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)

    def read(self, path: str) -> None:
        self.seen.add(path)
        current: list[_Rule] | None = None
        conditions = definitions = 0
        for number, raw in _lines(self.files.text(path)):
            line = re.sub(r"(?<!\\)#.*", "", raw).strip()
            word = re.split(r"[\s(]", line, maxsplit=1)[0]
            prefix = self.variables.get(".RECIPEPREFIX", "")[:1] or "\t"
            if current is not None and not definitions and raw.startswith(prefix):
                for rule in current:
                    rule.recipe.append(raw[1:].strip())
                continue
            if not line:
                continue
            if definitions or _DEFINE.match(line):
                definitions += bool(_DEFINE.match(line)) - (word == "endef")
            elif word in ("ifeq", "ifneq", "ifdef", "ifndef", "endif"):
                conditions += -1 if word == "endif" else 1
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(*assignment.groups())
                current = None
            elif word in ("include", "-include", "sinclude"):
                self._include(line.removeprefix(word))
            elif word not in _DIRECTIVES:
                current = self._rule(raw, line, conditions > 0)
                if current is None and "$" not in line and not conditions:
                    raise broken_manifest(
                        path,
                        f"line {number} is no rule or variable. A recipe's lines follow their "
                        "target, and begin with a tab",
                    )
                if current:
                    continue
            self.context.append(line)
        if conditions or definitions:
            raise broken_manifest(path, "an `endif` or `endef` is missing, or is one too many")

    def expand(self, text: str) -> str:
        """Fills in plain variables. Make's functions stay as they are."""
        for _ in range(_DEEPEST):
            known = sum(len(self.variables.get(name, "")) for name in _REFERENCE.findall(text))
            if not known or known > _LONGEST:
                break
            text = _REFERENCE.sub(lambda match: self.variables.get(match[1], match[0]), text)
        return text

    def _assign(self, name: str, operator: str | None, value: str) -> None:
        if operator == "+":
            self.variables[name] = f"{self.variables.get(name, '')} {value}".strip()
        elif operator != "!" and not (operator == "?" and name in self.variables):
            self.variables[name] = self.expand(value) if operator else value

    def _include(self, names: str) -> None:
        wanted = glob_pattern(path_in(self.folder, name) for name in self.expand(names).split())
        for path in sorted(filter(wanted.fullmatch, self.files.paths)):
            if path not in self.seen:
                self.read(path)

    def _rule(self, raw: str, line: str, is_conditional: bool) -> list[_Rule] | None:
        """Records a rule's line, and returns the rules that the next recipe lines belong to."""
        text = self.expand(line.partition(";")[0])
        for _ in range(_DEEPEST):
            text = _FUNCTION.sub("$", text)
        if raw.startswith("\t") or (match := _RULE.fullmatch(text)) is None:
            return None
        if _ASSIGNMENT.fullmatch(match[2].strip()):  # A variable for one target.
            return []
        rules = [self.rules.setdefault(name, _Rule()) for name in match[1].split()]
        before = [
            name for name in match[2].rpartition(":")[2].split() if not set(name) & set("$%|")
        ]
        for rule in rules:
            (rule.conditional if is_conditional else rule.prerequisites).extend(before)
            rule.recipe += [raw.partition(";")[2].strip()] * (";" in line)
        self.context += [line] * ("$" in text)
        return rules


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line's number, and the line joined with its continuation lines."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield number, re.sub(r"\\\n\s*", " ", line)
        number += 1 + line.count("\n")
