"""The places where LaTeX source names other files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_IMAGES = ("", ".pdf", ".png", ".jpg", ".jpeg", ".PDF", ".PNG", ".JPG", ".eps")
_SUFFIXES = {
    **dict.fromkeys(["input", "include", "subfile", "InputIfFileExists"], (".tex", "")),
    **dict.fromkeys(["includegraphics", "includepdf"], _IMAGES),
    **dict.fromkeys(["bibliography", "addbibresource"], (".bib", "")),
    **dict.fromkeys(["usepackage", "RequirePackage"], (".sty",)),
    **dict.fromkeys(["documentclass", "LoadClass"], (".cls",)),
    **dict.fromkeys(["lstinputlisting", "verbatiminput", "VerbatimInput"], ("",)),
    **dict.fromkeys(["pgfplotstableread", "pgfplotstabletypeset", "table"], ("",)),
    "bibliographystyle": (".bst",),
}
_LISTS = ("bibliography", "usepackage", "RequirePackage")
_FOLDERS = r"\\graphicspath\s*\{(?P<folders>(?:\s*\{[^{}]*\})+)"
_IMPORT = r"\\(?:sub)?import\*?\s*\{(?P<folder>[^{}]*)\}\s*\{(?P<imported>[^{}]*)\}"
_COMMAND = (
    rf"(?:\\|(?<=\s)(?=table))(?P<command>{'|'.join(_SUFFIXES)})\*?\s*"
    r"(?:\[[^\]]{0,500}\]\s*)*\{(?P<names>[^{}]*)\}"
)
_BARE = r"\\input[ \t]+(?P<bare>[\w./-]+)"
_PLACES = re.compile("|".join([r"\\[\\%]|%.*", _FOLDERS, _IMPORT, _COMMAND, _BARE]))


@dataclass(frozen=True)
class Include:
    line: int
    name: str
    """The file's name as written, without quotes. It is relative to the main file's folder."""
    suffixes: tuple[str, ...]
    """What TeX tries after the name, in order. There are none for a folder to search."""


def includes(source: str) -> Iterator[Include]:
    line, counted = 1, 0
    for place in _PLACES.finditer(source):
        line, counted = line + source.count("\n", counted, place.start()), place.start()
        if place["folders"]:
            for folder in re.findall(r"\{([^{}]*)\}", place["folders"]):
                yield Include(line, folder.strip('" '), ())
        elif place["imported"]:
            yield Include(line, place["folder"], ())
            yield Include(line, place["imported"], _SUFFIXES["input"])
        elif place["bare"]:
            yield Include(line, place["bare"], _SUFFIXES["input"])
        elif command := place["command"]:
            names = re.sub(r"%.*", "", place["names"])
            for name in names.split(",") if command in _LISTS else [names]:
                if name := name.strip('" \t\r\n'):
                    yield Include(line, name, _SUFFIXES[command])


def rewriting_includes(source: str, rewrite: Callable[[str], str]) -> str:
    """Applies `rewrite` to each command that names files, and to nothing else."""
    return _PLACES.sub(lambda place: rewrite(place[0]) if place.lastgroup else place[0], source)
