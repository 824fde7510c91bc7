"""Puts the computed result beside the abstract of a paper in the PI's own LaTeX."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from activities.manuscript.comments import blanking_latex_comments
from activities.manuscript.latex_source import LatexWriter
from activities.manuscript.macros import typeset_number
from domain.manuscript.findings import verdicts
from domain.manuscript.results import Results

_FILE = "scholar-computed-result.tex"
_INPUT = rf"\input{{{_FILE}}}"
_AT_THE_END = rf"\AtEndDocument{{\ifdefined\ScholarResultShown\else{_INPUT}\fi}}"
_PARAGRAPH = r"""\par\smallskip\begingroup\gdef\ScholarResultShown{}%%
\providecommand\ScholarText[2]{[U+#2]}\providecommand\ScholarDisclosed[1]{\textbf{#1.}}%%
\noindent %s\par\endgroup
"""
DEFINITION = re.compile(r"\\(?:[egx]?def|let|(?:re)?newcommand\*?|providecommand)\s*$")
_ABSTRACT = re.compile(
    r"(?P<environment>\\end\s*\{(?:abstract\*?|onecolabstract)\})"
    r"|(?P<command>\\abstract\s*\{)"
    r"|\\(?:chapter|(?:sub)?section|paragraph|textbf)\*?\s*\{\s*Abstract[.:]?\s*\}",
    re.I,
)
_NEXT_HEADING = re.compile(r"\\(?:chapter|section)\b|\\end\s*\{document\}")


def with_computed_result(
    files: Mapping[str, bytes], main: str, results: Results
) -> dict[str, bytes]:
    """A copy of the paper's files that prints the result at the end of each abstract.

    A paper with no abstract prints it on its last page. No line moves, so errors keep their place.
    """
    copy = dict(files)
    for path in (path for path in files if path.endswith(".tex")):
        source = files[path].decode("utf-8", "surrogateescape")
        code = blanking_latex_comments(source)
        insertions = dict.fromkeys(_ends_of_abstracts(code), _INPUT)
        if path == main:
            insertions[max(0, code.find("\\"))] = _AT_THE_END
        for place in sorted(insertions, reverse=True):
            source = source[:place] + insertions[place] + source[place:]
        copy[path] = source.encode("utf-8", "surrogateescape")
    copy[posixpath.join(posixpath.dirname(main), _FILE)] = _paragraph(results).encode()
    return copy


def _paragraph(results: Results) -> str:
    """The computed result as LaTeX with its numbers filled in, so it needs no `results.tex`."""
    return _PARAGRAPH % re.sub(
        r"\\result\{(.*?)\}",
        lambda macro: rf"\mbox{{{typeset_number(results.printed[macro[1]])}}}",
        LatexWriter().blocks([verdicts(results)]),
    )


def _ends_of_abstracts(code: str) -> Iterator[int]:
    for found in _ABSTRACT.finditer(code):
        if found["environment"]:
            yield found.start()
        elif not found["command"]:
            if heading := _NEXT_HEADING.search(code, found.end()):
                yield heading.start()
        elif not DEFINITION.search(code[max(0, found.start() - 30) : found.start()]):
            yield from closing_brace(code, found.end())


def closing_brace(code: str, start: int) -> Iterator[int]:
    """The place of the brace that closes a group whose content begins at `start`, if any does."""
    depth = 1
    for token in re.compile(r"\\.|[{}]").finditer(code, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            yield token.start()
            return
