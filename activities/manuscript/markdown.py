"""Markdown, read into the document model. HTML in it is text, and comments are dropped."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NoReturn, cast
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from activities.manuscript.formulas import FormulaError, formula
from domain.core import numbers
from domain.core.errors import Code, ScholarError
from domain.core.validation import nearest
from domain.manuscript import document as d
from domain.manuscript.ledger import SOURCE_FOLDER
from domain.manuscript.references import safe_url
from domain.manuscript.results import Results
from domain.manuscript.sections import Prose

PICTURES = (".pdf", ".png", ".jpg", ".jpeg", ".svg")
_MOST_FAULTS = 10
_PLACEHOLDER = re.compile(
    r"(?P<comment><!--.*?-->)|\{\{(?P<result>[^{}]*)\}\}|\[(?P<cite>@[^\[\]]+)\](?!\()", re.S
)
_RESULT_IN_MATH = re.compile(r"\{\{([^{}\\]*/[^{}\\]*/[^{}\\]*)\}\}")


def pictures_in(text: str, path: str) -> Iterator[tuple[int, str]]:
    """The line and path of each picture. A fault that needs no results to be seen is raised."""
    reader = _Reader(path, lambda key, line: d.ResultReference(key, "0"), lambda key, line: None)
    reader.read(text)
    return iter(reader.pictures)


def read_section(
    text: str, name: str, path: str, results: Results, works: Collection[str]
) -> Prose:
    return _section(
        text, name, path, results, works, lambda line, fault: _refuse(path, line, fault)
    )


def read_leniently(
    text: str, name: str, results: Results, works: Collection[str]
) -> tuple[Prose | None, list[str]]:
    """Reads a section past unknown keys, to list every fault. The prose is None if it fails."""
    faults: list[str] = []

    def note(line: int, fault: str) -> None:
        if len(faults) == _MOST_FAULTS:
            _refuse(name, line, fault)
        faults.append(f"{name}, line {line}: {fault}")

    try:
        return _section(text, name, name, results, works, note), faults
    except ScholarError as error:
        return None, [*faults, error.message]


def _section(
    text: str,
    name: str,
    path: str,
    results: Results,
    works: Collection[str],
    unknown: Callable[[int, str], None],
) -> Prose:
    def result(key: str, line: int) -> d.ResultReference:
        if found := results.lookup(key):
            return found
        short = [known.removeprefix(f"{results.only_experiment}/") for known in results.printed]
        known = nearest(key, [*results.printed, *short])
        unknown(line, f"there is no result {{{{{key}}}}}. The nearest is {{{{{known}}}}}.")
        return d.ResultReference(key, numbers.MISSING)

    def cite(key: str, line: int) -> None:
        if key not in works:
            advice = (
                f"The nearest is @{nearest(key, list(works))}." if works else "The study has none."
            )
            corpus = results.project.corpus
            where = "corpus" if corpus and corpus.search else "bibliography"
            unknown(line, f"@{key} is not in the {where}. {advice}")

    blocks = _Reader(path, result, cite).read(text)
    levels = [block.level for block in blocks if isinstance(block, d.Heading)]
    title: d.Text = ()
    first = blocks[0] if blocks else None
    if (
        isinstance(first, d.Heading)
        and first.level <= 2
        and first.level < min(levels[1:], default=3)
    ):
        title, blocks, levels = first.content, blocks[1:], levels[1:]
    # Whatever the file's own top level is, it comes just under the section's.
    shift = 2 - min(levels, default=2)
    moved = (replace(b, level=b.level + shift) if isinstance(b, d.Heading) else b for b in blocks)
    return Prose(name, title, tuple(moved))


def _refuse(path: str, line: int, fault: str) -> NoReturn:
    raise ScholarError(Code.INVALID_MANUSCRIPT, f"{path}, line {line}: {fault}")


@dataclass
class _Reader:
    path: str
    result: Callable[[str, int], d.ResultReference]
    cite: Callable[[str, int], None]

    def read(self, text: str) -> tuple[d.Block, ...]:
        self.pictures: list[tuple[int, str]] = []
        self._line = 1
        # Front matter is an editor's, not the paper's. Its lines stay, to keep the count.
        text = re.sub(r"\r\n?", "\n", text)
        text = re.sub(
            r"\A---\n\w+:.*?\n---$", lambda m: "\n" * m[0].count("\n"), text, flags=re.S | re.M
        )
        try:
            root = SyntaxTreeNode(_parser().parse(text))
            notes = (node for node in root.walk() if node.type == "footnote_reference")
            self._notes = {note.meta["label"]: note for note in notes}
            return self._blocks(root.children)
        except RecursionError:
            _refuse(self.path, self._line, "its markup is nested too deeply.")

    def _blocks(self, nodes: Sequence[SyntaxTreeNode]) -> tuple[d.Block, ...]:
        return tuple(block for node in nodes for block in self._block(node))

    def _block(self, node: SyntaxTreeNode) -> Iterator[d.Block]:
        self._line = node.map[0] + 1 if node.map else self._line
        match node.type:
            case "heading":
                yield d.Heading(int(node.tag[1]), self._text(node))
            case "paragraph":
                run: list[d.Inline] = []
                for child in node.children[0].children:
                    if child.type == "image":
                        yield from _paragraph(run)
                        yield self._figure(child)
                        run = []
                    else:
                        run += self._inline(child)
                yield from _paragraph(run)
            case "bullet_list" | "ordered_list":
                start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
                yield d.Items(tuple(self._blocks(item.children) for item in node.children), start)
            case "blockquote":
                yield d.Quote(self._blocks(node.children))
            case "math_block":
                yield d.Paragraph((self._math(node.content, display=True),))
            case "fence" if node.info.strip() == "math":
                yield d.Paragraph((self._math(node.content, display=True),))
            case "fence" | "code_block":
                yield d.CodeBlock(node.content.rstrip("\n").expandtabs(4))
            case "html_block":
                after = node.content.partition("-->")
                if not after[1] or after[2].strip():
                    _refuse(self.path, self._line, "end this comment with `-->` and a new line.")
            case "table":
                rows = [row for part in node.children for row in part.children]
                styles = (str(cell.attrs.get("style", ":left")) for cell in rows[0].children)
                alignments = tuple(cast(d.Alignment, style.split(":")[1]) for style in styles)
                header, *body = (self._row(row) for row in rows)
                yield d.Table(alignments, header, tuple(body))

    def _row(self, row: SyntaxTreeNode) -> tuple[d.Text, ...]:
        self._line = row.map[0] + 1 if row.map else self._line
        return tuple(self._text(cell) for cell in row.children)

    def _figure(self, node: SyntaxTreeNode) -> d.Figure:
        written = unquote(str(node.attrs["src"]))
        if re.match(r"\w+:", written) or not written.lower().endswith(PICTURES):
            fault = f"a figure must be a file in the study folder: {', '.join(PICTURES)}."
            _refuse(self.path, self._line, fault)
        self.pictures.append((self._line, written))
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), written))
        return d.Figure(f"{SOURCE_FOLDER}/{path}", self._text(node))

    def _text(self, node: SyntaxTreeNode) -> d.Text:
        return tuple(part for child in node.children for part in self._inline(child))

    def _inline(self, node: SyntaxTreeNode) -> d.Text:
        match node.type:
            case "inline":
                return self._text(node)
            case "em" | "strong":
                return (d.Styled("emphasis" if node.type == "em" else "strong", self._text(node)),)
            case "softbreak" | "hardbreak":
                self._line += 1
                return (" " if node.type == "softbreak" else d.LineBreak(),)
            case "code_inline":
                return (d.InlineCode(node.content),)
            case "link":
                url = str(node.attrs["href"])
                outside = url.startswith(("http://", "https://", "mailto:"))
                return (d.Link(safe_url(url), self._text(node)),) if outside else self._text(node)
            case "image":
                _refuse(self.path, self._line, "put a figure in a paragraph of its own.")
            case "footnote_ref":
                return (self._footnote(node.meta["label"]),)
            case "math_inline" | "math_inline_double" | "result" | "cite" | "comment":
                parts = self._special(node.type, node.content)
                self._line += node.content.count("\n")
                return parts
        return (node.content,)

    def _special(self, kind: str, content: str) -> d.Text:
        if kind == "result":
            return (self.result(" ".join(content.split()), self._line),)
        if kind == "cite":
            keys, _, locator = " ".join(content.split()).partition(",")
            if locator.strip().startswith("@") or ";" in locator:
                fault = "cite as [@one; @two], or as [@one, p. 3] with a page after the last."
                _refuse(self.path, self._line, fault)
            cited = tuple(key.strip().removeprefix("@") for key in keys.split(";"))
            for key in cited:
                self.cite(key, self._line)
            return (d.Cite(cited, locator.strip()),)
        return () if kind == "comment" else (self._math(content, kind.endswith("double")),)

    def _footnote(self, label: str) -> d.Styled:
        # Taken out while it is read, so that a note cannot hold itself.
        line, note = self._line, self._notes.pop(label, None)
        blocks = self._blocks(note.children) if note else ()
        paragraphs = [block.content for block in blocks if isinstance(block, d.Paragraph)]
        if note is None or len(paragraphs) < len(blocks):
            _refuse(self.path, line, f"the footnote [^{label}] must be plain paragraphs.")
        self._line, self._notes[label] = line, note
        return d.Styled("footnote", d.joined(paragraphs))

    def _math(self, source: str, display: bool) -> d.Math:
        used = []

        def filled(placeholder: re.Match[str]) -> str:
            line = self._line + source.count("\n", 0, placeholder.start())
            used.append(result := self.result(" ".join(placeholder[1].split()), line))
            if (number := numbers.number_parts(result.text)) is None:
                return rf"\text{{{result.text}}}"
            return f"{{{number[0]}}}" + (rf"\times10^{{{number[1]}}}" if number[1] else "")

        try:
            math = formula(_RESULT_IN_MATH.sub(filled, source), display)
        except FormulaError as error:
            _refuse(self.path, self._line, f"in the formula `{source.strip()[:60]}`, {error}.")
        return replace(math, results=tuple(used))


def _paragraph(run: list[d.Inline]) -> Iterator[d.Paragraph]:
    while run and run[0] in (" ", "", d.LineBreak()):
        run = run[1:]
    if run:
        yield d.Paragraph(tuple(run))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"typographer": True}).enable(["table", "smartquotes"])
    parser.disable("html_inline").use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    parser.block.ruler.at("html_block", _comment_block, {"alt": ["paragraph", "blockquote"]})
    parser.inline.ruler.before("link", "scholar", _placeholder)
    return parser


def _comment_block(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    line = state.src[state.bMarks[first] + state.tShift[first] : state.eMarks[first]]
    # One that ends on its own line is left to the inline rule, which keeps the text after it.
    return line.startswith("<!--") and "-->" not in line and html_block(state, first, last, silent)


def _placeholder(state: StateInline, silent: bool) -> bool:
    found = _PLACEHOLDER.match(state.src, state.pos, state.posMax)
    # A silent call looks for the end of a link's text, and takes a `[` that matches for a link.
    if found is None or found.lastgroup is None or (silent and found["cite"]):
        return False
    if not silent:
        token = state.push(found.lastgroup, "", 0)
        token.content = found[found.lastgroup]
    state.pos = found.end()
    return True
