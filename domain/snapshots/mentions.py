"""The paths that a file's text mentions, and what it seems to do with each.

Text only suggests what a program does. So it is asked where a job cannot be observed, and to tell
apart things that look alike from outside, such as an import and a listing of the same folder.
"""

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

Use = Literal["tests", "lists", "reads", "imports", "may import", "writes", "removes", "names"]
"""What a program does with a path. `tests` is a look that passes over a missing file in silence.
`may import` is an import that runs only if its function is called, and then fails aloud."""


class Mention(NamedTuple):
    pattern: str
    """A glob, with `*` for what only running the program would tell."""
    use: Use
    folder: str = ""
    """The folder of the file that mentions the path."""

    @property
    def is_anchored(self) -> bool:
        """Whether the pattern says in which folder the path is."""
        return not self.pattern.startswith(("*/", "**/"))

    @property
    def is_vague(self) -> bool:
        """Whether it says no more of a path than its suffix."""
        return not re.search(r"\w", re.sub(r"\*\.\w+$", "", self.pattern))

    def matches(self, path: str) -> bool:
        return bool(_expression(self.pattern, self.folder).fullmatch(path.rstrip("/")))


@lru_cache(maxsize=20_000)
def _expression(pattern: str, folder: str) -> re.Pattern[str]:
    def spelt(glob: str) -> str:
        parts = re.split(r"(\*\*/|\*+|\?|\[[^]/]+\])", posixpath.normpath(glob))
        wild = {"**/": "(?:.*/)?", "?": "[^/]"}
        return "".join(
            wild.get(part, "[^/]*" if part[0] == "*" else fnmatch.translate(part)[:-2])
            if at % 2
            else re.escape(part)
            for at, part in enumerate(parts)
        )

    if unknown := re.match(r"(?:(?:\*+|\.\.?)/)*\*+/(?:\.\.?/)*", pattern):
        return re.compile("(?:.*/)?" + spelt(pattern[unknown.end() :]))
    return re.compile(f"{spelt(pattern)}|{spelt(posixpath.join(folder, pattern))}")


_WORD = r"[\w.*?/@+%-]+"
_ASSIGNMENT = re.compile(r"^[ \t]*(?:export +)?(\w+) *(?:[:?]?=|<-) *(\S+)[ \t]*$", re.MULTILINE)
_VARIABLE = re.compile(r"\$\{(\w+)(?::?[-=]([^{}]*))?[^{}]*\}|\$(\w+)|\$\(([^()]*)\)|`[^`\n]*`")
_JOINED = re.compile(r"\b(?:file\.path|joinpath|fullfile|(paste0))\(([^()\n]*)\)")
_USES: tuple[tuple[Use, str], ...] = (
    ("writes", r"(?:>|\btee(?: -a)?|\b(?:mkdir|touch)(?: -\w+)*) *"),
    ("removes", r"\brm(?:dir)?(?: +[^\s;&|]+)*? +(?!-)"),
    ("tests", r"(?:\[|\btest|!|&&|\|\||-[ao]) +-[defrsx] +"),
    ("tests", r"(?:^|[;&|{(]|\bthen|\bdo|\bif)[ \t]*(?:source|\.|cat|grep(?: +\S+)+?) +"),
    ("tests", r"(?:^-include|^sinclude|\bwildcard|(?<!<)<) *"),
    ("tests", r"(?i:exists?(?:sync)?|is_?file|is_?dir|ispath|access|fopen|ifstream(?: \w+)?)\( *"),
)
_LISTS = re.compile(
    rf"(?:\bls(?: -\w+)* |\bfind |(?<=\bwildcard) |(?:list\.files|readdir)\( *)({_WORD})"
)


def text_mentions(text: str, folder: str) -> Iterator[Mention]:
    """The paths mentioned in a shell script, a Makefile, a configuration file or a command line."""
    text = plain_words(text)
    for use, before in _USES:
        for word in re.findall(f"{before}({_WORD})", text, re.MULTILINE):
            yield Mention(word, use, folder)
    for word in _LISTS.findall(text):
        yield Mention(word if re.search(r"\*|\w\.\w\w+$", word) else f"{word}/*", "lists", folder)
    for words in re.findall(r"\bfor \w+ in ([^;\n]+)", text):
        yield from (Mention(word, "lists", folder) for word in words.split() if "*" in word)
    for word in dict.fromkeys(re.findall(_WORD, text)):
        yield Mention(word, "names", folder)


def plain_words(text: str) -> str:
    """The text without comments and quotes, with each variable's value, or `*`, in its place."""
    text = re.sub(r"(?m)(?:^|[ \t])#.*", "", text)
    text = _JOINED.sub(_joined, text).replace('"', "").replace("'", "")
    known = dict(_ASSIGNMENT.findall(text))

    def value(found: re.Match[str]) -> str:
        if found[4] and not re.fullmatch(r"\w+|dirname .*", found[4]):
            return f"({found[4]})"
        name = found[1] or found[3] or found[4]
        return str(found[2] or known.get(name, "*"))

    for _ in range(3):
        text = _VARIABLE.sub(value, text)
    return text


def _joined(call: re.Match[str]) -> str:
    parts = (part.strip() for part in call[2].split(","))
    return ("" if call[1] else "/").join(p[1:-1] if p[:1] in "'\"" else "*" for p in parts)
