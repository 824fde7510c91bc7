"""Finds the comments in a paper's sources, which are the authors' notes and are not published."""

import re
from collections.abc import Callable

_LATEX = re.compile(
    r"""
    \\begin\{(?P<literal>[vV]erbatim\*?|lstlisting|alltt)\}.*?(?:\\end\{(?P=literal)\}|\Z)
    | \\(?:verb\*?|lstinline)(?P<mark>[^\w\s{\[])[^\n]*?(?P=mark)
    | \\(?:url|href)\{[^{}\n]*\}
    | \\begin\{comment\}(?P<block>.*?)(?=\\end\{comment\})
    | \\[\\%]
    | %(?![ ]*!\s*TeX)(?P<comment>[^\r\n]*)
    """,
    re.X | re.S | re.I,
)
_MARKDOWN = re.compile(
    r"""
    ^[ ]*(?P<fence>```|~~~).*?(?:^[ ]*(?P=fence)|\Z) | `[^`\n]+` | \\.
    | <!--(?P<comment>.*?)(?=-->)
    """,
    re.X | re.S | re.M,
)


def blanking_latex_comments(source: str) -> str:
    """The source with spaces for the words of each comment, so that nothing else moves."""
    return _replacing(_LATEX, source, lambda words: re.sub(r"[^\r\n]", " ", words))


def without_comments(content: bytes, *, is_latex: bool) -> bytes:
    """A LaTeX or Markdown file with its comments emptied. It prints the same, line for line."""
    source = content.decode("utf-8", "surrogateescape")
    pattern = _LATEX if is_latex else _MARKDOWN
    emptied = _replacing(pattern, source, lambda words: re.sub(r"[^\r\n]", "", words) or " ")
    return emptied.encode("utf-8", "surrogateescape")


def _replacing(pattern: re.Pattern[str], source: str, change: Callable[[str], str]) -> str:
    def replaced(found: re.Match[str]) -> str:
        words = found.lastgroup in ("comment", "block") and found[found.lastgroup]
        return found[0].removesuffix(words) + change(words) if words else found[0]

    return pattern.sub(replaced, source)
