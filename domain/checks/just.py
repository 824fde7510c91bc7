"""Reads a justfile's recipes, with no need of `just`."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from domain.checks.manifests import BuildFile, DeclaredTask, SourceFiles, broken_manifest, path_in

_NAME = r"[A-Za-z_][\w-]*"
_STRING = re.compile(
    r"""(?s)'''.*?'''|\"\"\".*?\"\"\"|```.*?```|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
)
_TOKEN = re.compile(rf"{_STRING.pattern}|#[^\n]*|\\\n|.")
_RECIPE = re.compile(rf"@?({_NAME})([^:]*):(?!=)(.*)")
_SETTING = re.compile(r"(?:set|unexport|mod\??)\s|[^:]*:=")
_IMPORT = re.compile(r"import\??\s+['\"](.+)['\"]")
_BODY = re.compile(r"(?:[ \t].*\n|\n)*")
_OTHER_SYSTEMS = re.compile(r"\b(?:windows|macos|openbsd|freebsd)\b")


def read_justfile(files: SourceFiles, folder: str) -> BuildFile | None:
    if (path := files.first(folder, "justfile", "Justfile", "JUSTFILE", ".justfile")) is None:
        return None
    reader = _Reader(files)
    reader.read(path)
    for entry in reader.entries.values():
        if unknown := [name for name in entry.calls if name not in reader.entries]:
            raise broken_manifest(
                path, f"`{entry.name}` depends on `{unknown[0]}`, which is no recipe"
            )
    return BuildFile("just", path, tuple(reader.entries.values()), "\n".join(reader.context))


@dataclass
class _Reader:
    files: SourceFiles
    entries: dict[str, DeclaredTask] = field(default_factory=dict)
    context: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)

    def read(self, path: str) -> None:
        self.seen.add(path)
        attributes = ""
        for number, line, body in _items(path, self.files.text(path)):
            bare = " ".join(_STRING.sub("''", line).split())
            if bare.startswith("[") and bare.endswith("]"):
                attributes += bare
                continue
            if (recipe := _RECIPE.fullmatch(bare)) and not bare.startswith("mod "):
                self._add(_entry(recipe, attributes, line, body), attributes)
            elif imported := _IMPORT.fullmatch(line):
                other = path_in(posixpath.dirname(path), imported[1])
                if other in self.files.paths and other not in self.seen:
                    self.read(other)
            elif _SETTING.match(bare):
                self.context.append(f"{line}\n{body}")
            else:
                raise broken_manifest(path, f"line {number} is no recipe, variable or setting")
            attributes = ""

    def _add(self, entry: DeclaredTask, attributes: str) -> None:
        """Adds a recipe. If it is written once for each system, every form enters its digest."""
        if earlier := self.entries.get(entry.name):
            kept, other = (
                (earlier, entry) if _OTHER_SYSTEMS.search(attributes) else (entry, earlier)
            )
            entry = replace(kept, context=f"{kept.context}\n{other.context}\n{other.script}")
        self.entries[entry.name] = entry


def _entry(recipe: re.Match[str], attributes: str, line: str, body: str) -> DeclaredTask:
    name, parameters, dependencies = recipe.groups()
    required = re.sub(r"\([^)]*\)", "''", re.sub(r"\s*=\s*", "=", parameters)).split()
    why_not = None
    if any("=" not in word and not word.startswith("*") for word in required):
        why_not = "it needs arguments"
    elif "confirm" in attributes:
        why_not = "it asks for confirmation"
    elif "windows" in attributes and not re.search("unix|linux", attributes):
        why_not = "it is for Windows"
    called = re.sub(r"\(\s*([\w:-]+)(?:[^()]|\([^()]*\))*\)", r" \1 ", dependencies)
    return DeclaredTask(
        name=name,
        command=("just", name),
        script="\n".join(row.strip() for row in body.strip().splitlines()),
        calls=tuple(word for word in called.split() if re.fullmatch(_NAME, word)),
        context=attributes + line,
        why_not=why_not,
        listed=not name.startswith("_") and "private" not in attributes,
    )


def _items(path: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Each item's line number, its head without comments, and the indented lines below it."""
    text, position, number = text + "\n", 0, 1
    while position < len(text):
        head, depth, start = [], 0, position
        for token in _TOKEN.finditer(text, position):
            position = token.end()
            depth += (token[0] in ("(", "{", "[")) - (token[0] in (")", "}", "]"))
            if token[0] == "\n" and depth <= 0:
                break
            if not token[0].startswith("#"):
                head.append(" " if token[0] == "\\\n" else token[0])
        if depth:
            raise broken_manifest(path, f"the brackets of line {number} do not match")
        if line := "".join(head).strip():
            body = _BODY.match(text, position)
            assert body is not None, "it matches nothing too"
            position = body.end()
            yield number, line, body[0].rstrip()
        number += text.count("\n", start, position)
