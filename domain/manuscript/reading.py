"""A document as plain words: for a model to read, and for rules to judge sentence by sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from domain.core import numbers
from domain.core.quantities import visible_text
from domain.manuscript import document as d

RESULT, CITATION = "\ufffc", "\ufffd"
"""What stands for each in a sentence's words."""

_SENTENCE_END = re.compile(
    rf"(?<!\bal)(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bFig)(?<!\b[A-Z])[.!?]+[\"'”’)]*"
    rf"(?: ?{CITATION})?(?: +(?![a-z{CITATION}])|$)|[。！？]"
)
_SIGNS = {"times": "×", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "approx": "≈", "%": "%"}


@dataclass(frozen=True)
class Sentence:
    words: str
    results: tuple[str, ...]
    """The key of each `RESULT` in its words."""
    works: tuple[str, ...]
    """The keys that it cites."""

    @property
    def quoted(self) -> str:
        """A sentence in quotes, cut to what is enough to find it by."""
        words = self.words.replace(RESULT, "{{…}}").replace(CITATION, "[@…]")
        return f"“{words if len(words) <= 160 else words[:159] + '…'}”"


def sentences(blocks: Sequence[d.Block]) -> Iterator[Sentence]:
    spoken: list[d.Paragraph | d.Heading] = [
        *d.find(d.Heading, blocks),
        *d.find(d.Paragraph, blocks),
    ]
    for block in spoken:
        results = (result.key for result in d.find(d.ResultReference, block))
        cites = d.find(d.Cite, block)
        text, start = visible_text(_words(block.content)), 0
        for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
            if words := text[start:end].strip():
                cited = [next(cites) for _ in range(words.count(CITATION))]
                yield Sentence(
                    words,
                    tuple(next(results) for _ in range(words.count(RESULT))),
                    tuple(key for cite in cited for key in cite.keys),
                )
            start = end


def as_markdown(blocks: Iterable[d.Block]) -> str:
    """Blocks as Markdown, with placeholders for results and no numbered tables or figures."""
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: d.Block) -> str:
    match block:
        case d.Paragraph():
            return _markdown(block.content)
        case d.Heading():
            return f"{'#' * block.level} {_markdown(block.content)}"
        case d.Items():
            return "\n".join(f"- {as_markdown(item)}" for item in block.items)
        case d.CodeBlock():
            return f"    {block.text}"
        case d.Table(label=""):
            rows = (row for row in (block.header, *block.rows) if isinstance(row, tuple) and row)
            return "\n".join(" | ".join(map(_markdown, row)) for row in rows)
    return ""


def _markdown(text: d.Text) -> str:
    def written(part: d.Inline) -> str:
        match part:
            case str():
                return part
            case d.ResultReference():
                return f"{{{{{part.key}}}}}"
            case d.Styled() | d.Link():
                return _markdown(part.content)
            case d.InlineCode():
                return part.text
            case d.Disclosed():
                return f"{part.label}."
        return "…"

    return "".join(map(written, text))


def _words(text: d.Text) -> str:
    def read(part: d.Inline) -> str:
        match part:
            case str():
                return _unmarked(part)
            case d.ResultReference():
                return RESULT
            case d.Cite():
                return CITATION
            case d.Styled() | d.Link():
                return _words(part.content)
            case d.InlineCode():
                return _unmarked(part.text)
            case d.Math():
                return _formula(part)
        return " "

    return "".join(map(read, text))


def _formula(math: d.Math) -> str:
    """A formula's numbers and relations. Indices and the 1 of `1 - x` state nothing."""
    tex = _unmarked(math.tex)
    for result in math.results:
        digits, exponent = numbers.number_parts(result.text) or (result.text, None)
        power = rf"(?:\\times ?10\^\{{{exponent}\}})" if exponent else ""
        filled = rf"\{{{re.escape(digits)}\}}{power}|\\text\{{{re.escape(digits)}\}}"
        tex = re.sub(filled, RESULT, tex, count=1)
    tex = re.sub(r"(?<!\d)[_^](?:\d(?![\d.])|\{-?\d\})", " ", tex)
    tex = re.sub(r"\\([A-Za-z]+|.) ?", lambda command: _SIGNS.get(command[1], " "), tex)
    words = re.sub(r"[{}]", "", tex)
    words = re.sub(
        rf"(?<![\d.{RESULT}])[12](?=\s*[-+/A-Za-z(])|(?<=[A-Za-z)][-+/])[12](?![\d.%])", " ", words
    )
    # A result that the pattern missed still has its place in the sentence.
    return words + f" {RESULT}" * (len(math.results) - words.count(RESULT))


def _unmarked(text: str) -> str:
    return re.sub(f"[{RESULT}{CITATION}]", "", text)
