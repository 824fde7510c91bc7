"""The one model that the PDF and the LaTeX are rendered from. A `str` in it is plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal, TypeVar, cast

from domain.literature.works import Reference
from domain.study.sites import without_tokens

T = TypeVar("T")
N = TypeVar("N")


@dataclass(frozen=True)
class ResultReference:
    """A number or verdict of the analysis."""

    key: str
    text: str
    """In ASCII, such as `-1.2e-5`."""


@dataclass(frozen=True)
class Styled:
    style: Literal["emphasis", "strong", "footnote"]
    content: Text


@dataclass(frozen=True)
class InlineCode:
    text: str


@dataclass(frozen=True)
class Math:
    """A formula that passed the allow-list, in each typesetter's language."""

    tex: str
    typst: str
    display: bool = False
    results: tuple[ResultReference, ...] = ()


@dataclass(frozen=True)
class Link:
    url: str
    content: Text


@dataclass(frozen=True)
class Cite:
    keys: tuple[str, ...]
    locator: str = ""


@dataclass(frozen=True)
class Pointer:
    """The number of a table or figure."""

    label: str


@dataclass(frozen=True)
class Mark:
    """A raised sign. An empty one takes the same room, so that a column stays in line."""

    sign: str


@dataclass(frozen=True)
class Disclosed:
    """The words that open a disclosure. Review looks for them in the PDF."""

    label: str


@dataclass(frozen=True)
class LineBreak:
    pass


Inline = (
    str
    | ResultReference
    | Styled
    | InlineCode
    | Math
    | Link
    | Cite
    | Pointer
    | Mark
    | Disclosed
    | LineBreak
)
Text = tuple[Inline, ...]
Alignment = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Paragraph:
    content: Text


@dataclass(frozen=True)
class Heading:
    level: int
    content: Text


@dataclass(frozen=True)
class Items:
    items: tuple[tuple[Block, ...], ...]
    start: int | None = None
    """The first number, or None for bullets."""


@dataclass(frozen=True)
class Quote:
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class CodeBlock:
    text: str


@dataclass(frozen=True)
class Group:
    """A row that names the rows below it."""

    title: Text


@dataclass(frozen=True)
class Table:
    alignments: tuple[Alignment, ...]
    header: tuple[Text, ...]
    rows: tuple[tuple[Text, ...] | Group, ...]
    caption: Text = ()
    """A table without one stays where it is in the text, with no number."""
    label: str = ""


@dataclass(frozen=True)
class Figure:
    path: str
    """Within the manuscript's files."""
    caption: Text = ()
    label: str = ""


Block = Paragraph | Heading | Items | Quote | CodeBlock | Table | Figure


@dataclass(frozen=True)
class Document:
    title: str
    authors: tuple[str, ...]
    date: str
    abstract: tuple[Block, ...]
    body: tuple[Block, ...]
    references: tuple[Reference, ...]
    """The cited works, in the order of their first citation."""
    appendix: tuple[Block, ...] = ()


def say(template: str, *values: Inline | Text | int) -> Text:
    """Fills each `{}` of one of our own sentences, where `*words*` are emphasised."""
    supply = iter(values)
    parts: list[Inline] = []
    for piece in filter(None, re.split(r"(\{\}|\*[^*]+\*)", template)):
        if piece != "{}":
            parts.append(Styled("emphasis", (piece[1:-1],)) if piece[0] == "*" else piece)
        elif isinstance(value := next(supply), tuple):
            parts += value
        else:
            parts.append(str(value) if isinstance(value, int) else value)
    return tuple(parts)


def joined(texts: Iterable[Text], separator: str = " ", last: str | None = None) -> Text:
    items = [text for text in texts if text]
    parts: list[Inline] = []
    for index, text in enumerate(items):
        if index:
            parts.append(last if last and index == len(items) - 1 else separator)
        parts += text
    return tuple(parts)


def paragraph(*sentences: Text) -> Paragraph:
    return Paragraph(joined(sentences))


def labelled(label: str, *sentences: Text) -> Paragraph:
    return paragraph((Styled("strong", (f"{label}.",)),), *sentences)


def bullets(texts: Iterable[Text]) -> Items:
    return Items(tuple((Paragraph(text),) for text in texts))


def term(name: str) -> Styled:
    """The name of an arm, set apart from the sentence around it."""
    return Styled("emphasis", (name,))


def sentence(text: str) -> str:
    """Somebody's words, ended with a full stop if they gave no other mark."""
    text = text.strip()
    return text if not text or re.search(r"[.!?。！？][\"'”’)]?$", text) else f"{text}."


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def find(kind: type[T], node: object) -> Iterator[T]:
    """Every node of a kind within a document or a part of one, in reading order."""
    if isinstance(node, kind):
        yield node
    if isinstance(node, tuple | list):
        for child in node:
            yield from find(kind, child)
    elif is_dataclass(node):
        for field in fields(node):
            yield from find(kind, getattr(node, field.name))


def replacing(kind: type[T], change: Callable[[T], T], document: N) -> N:
    """A copy of a document, or of a part of one, with every node of a kind changed."""

    def visit(node: Any) -> Any:
        if isinstance(node, kind):
            return change(node)
        if isinstance(node, tuple):
            return tuple(map(visit, node))
        if is_dataclass(node) and not isinstance(node, type):
            return replace(node, **{f.name: visit(getattr(node, f.name)) for f in fields(node)})
        return node

    return cast(N, visit(document))


def printable(part: N) -> N:
    """A part of a document without the tokens that stand for paths in a plan."""
    return replacing(str, without_tokens, part)
