"""The document model as Typst source."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import assert_never

from domain.core import numbers
from domain.manuscript import document as d
from domain.manuscript.references import entry

_SYNTAX = re.compile(r"""[\\#$@<>*_`\[\]~/=+\-"']|\.(?=\.)|^(\s*\d*)\.""")
_FUNCTIONS = {"emphasis": "emph", "strong": "strong", "footnote": "footnote"}


def typst_source(document: d.Document, fonts: Sequence[str] = ()) -> str:
    """The document as Typst. `fonts` are tried, in order, for what the usual ones lack."""
    writer = _Writer(document)
    works = (
        f"  [{writer.text(entry(work))} <work{n}>],\n"
        for n, work in enumerate(document.references, 1)
    )
    return "\n".join(
        [
            (files(__package__) / "style.typ").read_text("utf-8"),
            "#show: paper.with(",
            f"  title: {string(document.title)},",
            f"  authors: {array(document.authors)},",
            f"  date: {string(document.date)},",
            f"  fallback: {array(fonts)},",
            f"  abstract: [{writer.blocks(document.abstract)}],",
            ")\n",
            writer.blocks(document.body),
            f"\n#references(\n{''.join(works)})\n" if document.references else "",
            f"#show: appendix\n\n{writer.blocks(document.appendix)}\n" if document.appendix else "",
        ]
    )


def string(text: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", text).replace("\r", "").replace("\n", r"\n")
    return f'"{escaped}"'


def array(texts: Sequence[str]) -> str:
    return f"({''.join(f'{string(text)}, ' for text in texts).rstrip()})"


def _markup(text: str) -> str:
    text = re.sub(r"[^\S\u00a0]+", " ", text)
    return _SYNTAX.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)


class _Writer:
    def __init__(self, document: d.Document) -> None:
        self._numbers = {work.key: n for n, work in enumerate(document.references, start=1)}

    def blocks(self, blocks: Sequence[d.Block]) -> str:
        return "\n\n".join(map(self._block, blocks))

    def text(self, text: d.Text) -> str:
        return "".join(map(self._inline, text))

    def _block(self, block: d.Block) -> str:
        match block:
            case d.Paragraph():
                return self.text(block.content)
            case d.Heading():
                return f"#heading(level: {block.level})[{self.text(block.content)}]"
            case d.Items():
                items = "".join(f"  [{self.blocks(item)}],\n" for item in block.items)
                opening = "list(" if block.start is None else f"enum(start: {block.start},"
                return f"#{opening}\n{items})"
            case d.Quote():
                return f"#quote(block: true)[{self.blocks(block.blocks)}]"
            case d.CodeBlock():
                return f"#raw({string(block.text)}, block: true)"
            case d.Table():
                return self._table(block)
            case d.Figure():
                return self._numbered(f"picture({string(block.path)})", "image", block)
        assert_never(block)

    def _table(self, table: d.Table) -> str:
        def row(cells: tuple[d.Text, ...] | d.Group) -> str:
            if isinstance(cells, d.Group):
                return f"[{self.text(cells.title)}]"
            return f"({''.join(f'[{self.text(cell)}], ' for cell in cells).rstrip()})"

        rows = "".join(f"  {row(cells)},\n" for cells in (table.header, *table.rows))
        alignments, numeric = ", ".join(table.alignments), str(bool(table.label)).lower()
        call = f"ruled(({alignments},), numeric: {numeric},\n{rows})"
        return self._numbered(call, "table", table)

    def _numbered(self, call: str, kind: str, block: d.Table | d.Figure) -> str:
        if not block.caption:
            return f"#align(center, {call})"
        label = f" <{block.label}>" if block.label else ""
        return f"#figure({call}, kind: {kind}, caption: [{self.text(block.caption)}]){label}"

    def _inline(self, part: d.Inline) -> str:
        # Each call ends in `;`, so that the text after it cannot continue the expression.
        match part:
            case str():
                return _markup(part)
            case d.ResultReference():
                digits, exponent = numbers.number_parts(part.text) or (part.text, None)
                power = f"×10#super(typographic: false)[{exponent}]" if exponent else ""
                return f"#box[{_markup(digits.replace('-', '−'))}{power.replace('-', '−')}];"
            case d.Styled():
                return f"#{_FUNCTIONS[part.style]}[{self.text(part.content)}];"
            case d.InlineCode():
                return f"#raw({string(part.text)});"
            case d.Math():
                return f"$ {part.typst} $" if part.display else f"${part.typst}$"
            case d.Link():
                return f"#link({string(part.url)})[{self.text(part.content)}];"
            case d.Cite():
                cited = (f"#link(<work{n}>)[{n}];" for n in map(self._numbers.get, part.keys))
                return rf"\[{', '.join(filter(None, [*cited, _markup(part.locator)]))}\]"
            case d.Pointer():
                return f"#ref(<{part.label}>, supplement: none);"
            case d.Mark():
                return f"#mark[{part.sign}];"
            case d.Disclosed():
                return f"#box(strong[{_markup(part.label)}.]);"
            case d.LineBreak():
                return "#linebreak();"
        assert_never(part)
