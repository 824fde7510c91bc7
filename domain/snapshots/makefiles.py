"""Reads from a Makefile which files are made from which. Nothing in it is run."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

_BUILT_IN = "".join(f"% %.o: %.{suffix}\n" for suffix in ("c", "cc", "cpp", "f"))
_ASSIGNMENT = re.compile(r"(?:export +|override +)?([\w.-]+) *(\+|\?|:*)= *(.*)")
_INNERMOST = re.compile(r"\$[({]([^$(){}]*)[)}]")
_LONGEST = 100_000


def dependencies(text: str, folder: str, files: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each of `files` that is a target, with each path that it is made from.

    `folder` is where make runs. What only running it would tell, such as `$(shell …)`, is left out.
    """
    here = [posixpath.relpath(f"/{file}", f"/{folder}") for file in files]
    variables: dict[str, str] = {}
    rules = []
    for line in (_BUILT_IN + re.sub(r"\\\r?\n", " ", text)).splitlines():
        if line.startswith("\t") or not (line := line.partition("#")[0].strip()):
            continue
        if assigned := _ASSIGNMENT.fullmatch(line):
            name, how, value = assigned.groups()
            if how != "?" or name not in variables:
                variables[name] = f"{variables.get(name, '')} {value}" if how == "+" else value
        else:
            rules.append(line.partition(";")[0])
    for rule in rules:
        targets, *others = re.split(r"&?::?", _expanded(rule, variables, here))
        if not others or "=" in others[-1]:
            continue
        needs = others[-1].partition("|")[0].split()
        if old_style := re.fullmatch(r"(\.\w+)(\.\w+) *", targets):
            targets, needs = f"%{old_style[2]}", [f"%{old_style[1]}"]
        for target in map(posixpath.normpath, targets.split()):
            shape = others[0].strip() if len(others) > 1 else target
            for name in (n for n in here if n == target or _stem(target, n) is not None):
                stem = _stem(shape, name) or ""
                for need in (need.replace("%", stem, 1) for need in needs):
                    for source in _globbed(need, here) if "*" in need else [need]:
                        yield _from_top(folder, name), _from_top(folder, source)


def _from_top(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def _stem(pattern: str, name: str) -> str | None:
    start, percent, end = pattern.partition("%")
    fits = percent and name.startswith(start) and name[len(start) :].endswith(end)
    return name[len(start) : len(name) - len(end)] if fits else None


def _globbed(glob: str, files: list[str]) -> list[str]:
    return [f for f in files if f.count("/") == glob.count("/") and fnmatchcase(f, glob)]


def _replaced(old: str, new: str, words: str) -> str:
    stems = ((word, _stem(old, word)) for word in words.split())
    return " ".join(word if stem is None else new.replace("%", stem, 1) for word, stem in stems)


def _expanded(text: str, variables: dict[str, str], files: list[str]) -> str:
    def value(found: re.Match[str]) -> str:
        function, _, given = found[1].partition(" ")
        match function, given.split(","):
            case "wildcard", [globs]:
                return " ".join(file for glob in globs.split() for file in _globbed(glob, files))
            case "patsubst", [old, new, words]:
                return _replaced(old.strip(), new.strip(), words)
            case "addprefix", [start, words]:
                return _replaced("%", f"{start.strip()}%", words)
            case "addsuffix", [end, words]:
                return _replaced("%", f"%{end.strip()}", words)
        if swap := re.fullmatch(r"([\w.-]+):(.*)=(.*)", found[1]):
            lead = "%" * ("%" not in swap[2])
            return f"$(patsubst {lead}{swap[2]},{lead}{swap[3]},$({swap[1]}))"
        return variables.get(found[1], "")

    for _ in range(12):
        text = _INNERMOST.sub(value, text)[:_LONGEST]
    return text
