"""The document model as LaTeX with BibTeX. Its numbers are the macros of `results.tex`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import assert_never
from urllib.parse import quote

from activities.manuscript.tex_text import beyond_pdftex, tex
from domain.core.values import digest, slug
from domain.literature.works import Reference
from domain.manuscript import document as d
from domain.manuscript.references import safe_url
from domain.manuscript.tables import portions

_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
% Only amsmath and graphicx are needed. The other packages are used where they are installed.
\newcommand\Optional[2][]{\IfFileExists{#2.sty}{\usepackage[#1]{#2}}{}}
\ifdefined\Umathcode
  \Optional{fontspec}%FONT
\else
  % Without Latin Modern, the T1 fonts may be bitmaps, which microtype cannot stretch.
  \IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}\Optional{microtype}}{}
  \DeclareTextCommand{\textunderscore}{OT1}{\texttt{\char95}}
\fi
\usepackage{amsmath,graphicx}
\Optional{amssymb}
\Optional{booktabs}
\Optional[margin=2.6cm]{geometry}
\Optional[font=small,labelfont=bf,labelsep=period]{caption}
\Optional[numbers]{natbib}
\Optional{color}
\Optional[colorlinks,allcolors=navy]{hyperref}
\ifdefined\definecolor\definecolor{navy}{rgb}{0,0,0.45}\fi
\providecommand\citep{\cite}
\providecommand\href[2]{#2}
\newcommand\ReferenceStyle{\ifdefined\bibpunct unsrtnat\else unsrt\fi}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.55em}
\setlength{\emergencystretch}{3em}
\input{results}
"""
_HEADINGS = ("section", "subsection", "subsubsection", "paragraph")
_COMMANDS = {"emphasis": "emph", "strong": "textbf", "footnote": "footnote"}
_VENUES = {"article": "journal", "inproceedings": "booktitle", "incollection": "booktitle"}
_PUBLISHERS = {"phdthesis": "school", "mastersthesis": "school", "techreport": "institution"}
_ROWS_ON_A_PAGE = 40
_CHARACTERS_IN_A_LINE = 80
_DEEPEST_LIST = 4


def latex_source(document: d.Document, font: str = "") -> str:
    """The document as LaTeX. XeLaTeX and LuaLaTeX use `font` for what their own lacks."""
    writer = LatexWriter(_bibtex_keys(document.references))
    authors = r" \and ".join(map(tex, document.authors))
    bibliography = "\\bibliographystyle{\\ReferenceStyle}\n\\bibliography{references}\n"
    appendix = f"\n\\appendix\n{writer.blocks(document.appendix)}\n" if document.appendix else ""
    chosen = rf"\IfFontExistsTF{{{font}}}{{\newfontfamily\ScholarFont{{{font}}}}}{{}}"
    fallback = rf"\ifdefined\IfFontExistsTF{chosen}\fi"
    source = "\n".join(
        [
            _PREAMBLE.replace("%FONT", f"\n  {fallback}" if re.fullmatch(r"[\w ]+", font) else ""),
            rf"\title{{\bfseries {tex(document.title)}}}",
            rf"\author{{{authors}}}",
            rf"\date{{{document.date}}}",
            "\n\\begin{document}\n\\maketitle\n\n\\begin{abstract}\n\\noindent",
            writer.blocks(document.abstract),
            "\\end{abstract}\n",
            writer.blocks(document.body),
            f"\n{bibliography if document.references else ''}{appendix}\\end{{document}}\n",
        ]
    )
    if beyond_pdftex(source + bibtex_source(document.references)):
        return (
            "% pdflatex shows some characters of this paper as code points, such as [U+4E2D]. To "
            "print them,\n% use xelatex or lualatex, with \\ScholarFont set below to a font that "
            f"has them.\n{source}"
        )
    return source


def bibtex_source(works: Sequence[Reference]) -> str:
    keys = _bibtex_keys(works)
    return "\n".join(_bibtex_entry(work, keys[work.key]) for work in works)


def _bibtex_keys(works: Sequence[Reference]) -> dict[str, str]:
    """Each work's BibTeX key: its own, unless BibTeX cannot take it or tell it apart."""
    alike = Counter(work.key.lower() for work in works)
    return {
        key: key
        if re.fullmatch(r"[\w:./+-]+", key, re.ASCII) and alike[key.lower()] == 1
        else f"{slug(key, 'work')}-{digest(key)[:6]}"
        for key in (work.key for work in works)
    }


def _bibtex_entry(work: Reference, key: str) -> str:
    def name(part: str) -> str:
        return f"{{{tex(part)}}}" if re.search(r"[^\w .’-]|--|\band\b", part, re.I) else tex(part)

    people = [
        f"{name(author.family)}, {name(author.given)}"
        if author.given
        else f"{{{tex(author.family)}}}"
        for author in work.authors
    ]
    address = work.url or (work.arxiv and f"https://arxiv.org/abs/{work.arxiv}")
    fields = {
        "author": " and ".join(people + ["others"] * (work.more_authors and bool(people))),
        "title": f"{{{tex(work.title or work.key)}}}",
        _VENUES.get(work.kind, "howpublished" if work.kind == "misc" else "note"): tex(work.venue),
        _PUBLISHERS.get(work.kind, "publisher"): tex(work.publisher),
        "volume": tex(work.volume),
        "number": tex(work.number),
        "pages": "--".join(map(tex, work.pages.split("–"))),
        "year": str(work.year or ""),
        "doi": quote(work.doi, safe="/:;()"),
        "url": "" if work.doi else safe_url(address),
    }
    if work.retracted:
        fields["note"] = ". ".join(filter(None, [fields.get("note"), "Retracted"]))
    lines = (f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    return f"@{work.kind}{{{key},\n{''.join(lines)}}}\n"


class LatexWriter:
    """Writes the document model's blocks as LaTeX that needs `results.tex`, and no package."""

    def __init__(self, keys: Mapping[str, str] | None = None) -> None:
        self._keys = keys or {}
        self._depth = 0

    def blocks(self, blocks: Sequence[d.Block]) -> str:
        return "\n\n".join(map(self._block, blocks))

    def bare(self, table: d.Table) -> str:
        """A table as one `tabular`, with no float and its caption in a comment."""
        caption = self._text(table.caption).replace("\n", " ")
        return f"% Its caption: {caption}\n\\ScholarRules\n{self._tabular(table, table.rows)}%"

    def _text(self, text: d.Text) -> str:
        return "".join(map(self._inline, text))

    def _block(self, block: d.Block) -> str:
        match block:
            case d.Paragraph():
                return self._text(block.content)
            case d.Heading():
                command = _HEADINGS[min(block.level, len(_HEADINGS)) - 1]
                return rf"\{command}{{{self._text(block.content)}}}"
            case d.Items() | d.Quote():
                return self._nested(block)
            case d.CodeBlock():
                lines = (tex(line.replace(" ", "\u00a0")) for line in block.text.split("\n"))
                spaced = (r"\mbox{}" + re.sub(r"(?<=[^~])~(?!~)", " ", line) for line in lines)
                return _within("quote", "\\raggedright\\small\\ttfamily\n" + "\\\\\n".join(spaced))
            case d.Table():
                return self._table(block)
            case d.Figure():
                picture = rf"\ScholarFit{{\includegraphics{{{block.path}}}}}"
                if not block.caption:
                    return _within("center", picture)
                return _within(
                    "figure", f"\\centering\n{picture}\n{self._caption(block)}", "[htbp]"
                )
        assert_never(block)

    def _nested(self, block: d.Items | d.Quote) -> str:
        self._depth += 1
        items = [
            self.blocks(i) for i in (block.items if isinstance(block, d.Items) else [block.blocks])
        ]
        self._depth -= 1
        if self._depth >= _DEEPEST_LIST:
            return "\n\n".join(items)
        if isinstance(block, d.Quote):
            return _within("quote", items[0])
        lines = [rf"\item {item}" for item in items]
        if block.start not in (None, 1):
            lines = [rf"\item[{n}.] {item}" for n, item in enumerate(items, block.start or 0)]
        return _within("itemize" if block.start is None else "enumerate", "\n".join(lines))

    def _caption(self, block: d.Table | d.Figure) -> str:
        label = rf"\label{{{block.label}}}" if block.label else ""
        return rf"\caption{{{self._text(block.caption)}}}{label}"

    def _table(self, table: d.Table) -> str:
        """A table as floats: several for a long one, since a float cannot break across pages."""
        parts = []
        for rows in portions(table.rows, _ROWS_ON_A_PAGE) or [()]:
            tabular = self._tabular(table, rows)
            if not table.caption:
                parts.append(_within("center", f"\\small\\ScholarRules\n\\ScholarFit{{{tabular}}}"))
                continue
            continued = rf"Table~\ref{{{table.label}}}, continued\par\smallskip"
            caption = continued if parts else self._caption(table)
            placed = _within("table", f"\\centering\n{caption}\n\\ScholarMeasured", "[htbp]")
            parts.append(f"\\begingroup\\ScholarMeasure{{{tabular}}}%\n{placed}\\endgroup")
        return "\n\n".join(parts)

    def _tabular(self, table: d.Table, rows: Sequence[tuple[d.Text, ...] | d.Group]) -> str:
        width = len(table.alignments)
        plain = [row for row in (table.header, *table.rows) if isinstance(row, tuple) and row]
        lengths = [max(_length(row[column]) for row in plain) for column in range(width)]
        long = [length > 30 and sum(lengths) > _CHARACTERS_IN_A_LINE for length in lengths]
        room = max(0.3, 0.9 - sum(n + 3 for n in lengths if n <= 30) / _CHARACTERS_IN_A_LINE / 1.2)
        columns = "".join(
            rf"p{{{room / sum(long):.2f}\linewidth}}" if wraps else alignment[0]
            for alignment, wraps in zip(table.alignments, long, strict=True)
        )
        indent = r"\quad " if any(isinstance(row, d.Group) for row in table.rows) else ""
        lines = [r"\toprule"]
        if table.header:
            lines += [" & ".join(map(self._cell, table.header)) + r" \\", r"\midrule"]
        for index, row in enumerate(rows):
            if isinstance(row, d.Group):
                lines += [r"\addlinespace"] if index else []
                lines.append(
                    rf"\multicolumn{{{width}}}{{l}}{{\emph{{{self._text(row.title)}}}}} \\"
                )
            else:
                lines.append(indent + " & ".join(map(self._cell, row)) + r" \\")
        return _within("tabular", "\n".join([*lines, r"\bottomrule"]), f"{{{columns}}}")

    def _cell(self, text: d.Text) -> str:
        """A table's cell, with break points in any word that would run into the next column."""

        def part(inline: d.Inline) -> str:
            if not isinstance(inline, str | d.InlineCode):
                return self._inline(inline)
            words = inline if isinstance(inline, str) else inline.text
            pieces = re.findall(r".*?\S{20}(?=\S{8})|.+", words, re.S)
            return r"\allowbreak{}".join(self._inline(type(inline)(piece)) for piece in pieces)

        return "".join(map(part, text))

    def _inline(self, part: d.Inline) -> str:
        match part:
            case str():
                return tex(part)
            case d.ResultReference():
                return rf"\result{{{part.key}}}"
            case d.Styled():
                return rf"\{_COMMANDS[part.style]}{{{self._text(part.content)}}}"
            case d.InlineCode():
                return rf"\texttt{{{tex(part.text)}}}"
            case d.Math():
                return rf"\[{part.tex}\]" if part.display else rf"\({part.tex}\)"
            case d.Link():
                url = re.sub("[%#&]", r"\\\g<0>", part.url)
                return rf"\href{{{url}}}{{{self._text(part.content)}}}"
            case d.Cite():
                locator = f"[{tex(part.locator)}]" if part.locator else ""
                return rf"\citep{locator}{{{','.join(self._keys[key] for key in part.keys)}}}"
            case d.Pointer():
                return rf"\ref{{{part.label}}}"
            case d.Mark():
                return rf"\ScholarMark{{{tex(part.sign)}}}"
            case d.Disclosed():
                return rf"\ScholarDisclosed{{{tex(part.label)}}}"
            case d.LineBreak():
                return "\\leavevmode\\newline\n"
        assert_never(part)


def _within(environment: str, body: str, options: str = "") -> str:
    return f"\\begin{{{environment}}}{options}\n{body}\n\\end{{{environment}}}"


def _length(text: d.Text) -> int:
    return sum(
        len(p.text) if isinstance(p, d.ResultReference) else sum(map(len, d.find(str, p)))
        for p in text
    )
