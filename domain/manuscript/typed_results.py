"""Finds the numbers in a paper that look like results but were typed, and so are not checked."""

import html
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from domain.core.quantities import Quantity, quantities, visible_text
from domain.core.values import Blob
from domain.manuscript.ledger import SOURCE_FOLDER, drafted_path, is_exported
from domain.manuscript.sections import writers_sections
from domain.process.project import Project

_MOST_READ = 2**20
"""Bytes of source that are searched. A book has fewer."""
_MOST_NAMED = 12

_NOT_PRINTED_IN_MARKDOWN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|\{\{[^{}]*\}\}|\[-?@[^\[\]\n]*\]|(?<=\])\([^()\s]*\)|https?://\S+",
    re.S,
)
_NOT_PRINTED_IN_LATEX = re.compile(
    r"""
    (?<!\\)%[^\n]*
    | \\(?:result|label|\w{0,9}ref|\w{0,9}cite\w{0,9}|url|input|include\w{0,9}|usepackage
        |documentclass|[hv]space|scalebox|linespread|setstretch|pgfplotsset|geometry)
      \*?(?:\[[^\[\]]*\])*\{[^{}]*\}
    | \\definecolor(?:\{[^{}]*\}){3}
    | \\\w{1,20}(?:stretch|fraction)\}?\{[^{}]*\}
    | \\begin\{(?P<drawn>tikzpicture|thebibliography)\}
      (?:(?!\\begin\{(?P=drawn)).)*?\\end\{(?P=drawn)\}
    | (?<![\d.])[\d.]+[ ]?(?:\\\w{0,9}(?:width|height|skip)|(?:pt|em|ex|cm|mm|bp)\b)
    | (?<![\d.])[\d.]+in\b
    """,
    re.X | re.S,
)
_SIGNS = {"%": "%", "percent": "%", "times": "×", "textless": "<", "textgreater": ">"}
_SIGNS |= {"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "approx": "≈", "alpha": "α", "pm": "±"}
_COMMAND = re.compile(r"\\([A-Za-z]+|[^\n.])?")
_P_VALUE = re.compile(
    r"\bp(?:[- ]?values?)?(?: of| was| is| below| ?[=<>≤≥≈]+) ?"
    r"(?:\d*[.,])?\d+(?:(?:e| ?× ?10\^?|\^)-?\d+)?",
    re.I,
)
_NO_RESULT = re.compile(
    r"(?:\b(?:section|sec\.|table|figure|fig\.|eq\.|equation|theorem|appendix|version|python|arxiv:)"
    r"|§|(?:α|\balpha) ?(?:=|of)?) ?\d[\d.]*",
    re.I,
)
_MEASURED = (
    r"\b(?:reach|achiev|attain|scor|gain|averag|accurac|error|loss|reward|mean|effect|improv"
    r"|increas|decreas|reduc|rais|lower|rose|fell|drop{metrics})\w*(?: \w+){{0,2}}? "
    r"(?:(?:by|to|of|from|was|is|about|over) )+[-+]?$|\b(?:reached|achieved|scored|gained) $|± ?$"
)
_GETS = re.compile(
    r"\b(?:gets?|got|getting|hits?|(?:obtain|yield|reach|achiev|attain|scor|manag|averag|deliver)\w*"
    r"|from \d+ to) (?:(?:about|over|nearly|only|just|up to) )?[-+]?$",
    re.I,
)
_COUNTED_THING = re.compile(
    r" (?!(?:on|in|at|for|with|against|and|or|but|while|when|where\w*|versus|vs|compared|after"
    r"|across|over|under|using|test|accuracy|bleu|f1)\b)[a-z]",
    re.I,
)
"""What follows the number in "gets 5 seeds", and not in "gets 97 on the test set"."""


def typed_results(project: Project, read: Callable[[Blob], bytes]) -> Iterator[str]:
    """A line for each passage that has such numbers, with its place. The title comes first."""
    designs = (design for contract in project.contracts for design in contract.plan.experiments)
    names = {f"|{re.escape(metric.name)}" for design in designs for metric in design.metrics}
    measured = re.compile(_MEASURED.format(metrics="".join(sorted(names))), re.I)
    for place, text in _passages(project, read):
        if text is None:
            yield f"{place}: too long to search"
        elif found := [f"“{each}”" for each in dict.fromkeys(_numbers(text, measured))]:
            more = f" and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
            yield f"{place}: {', '.join(found[:_MOST_NAMED])}{more}"


def _passages(p: Project, read: Callable[[Blob], bytes]) -> Iterator[tuple[str, str | None]]:
    yield "The title", p.study.name
    room = _MOST_READ
    for path, blob in _sources(p):
        if blob.size > room:
            yield path, None
        elif not is_exported(content := read(blob)) or not path.endswith(".tex"):
            room -= blob.size
            source = content.decode("utf-8", "replace")
            for line, text in _paragraphs(source, is_latex=path.endswith(".tex")):
                yield f"{path}, line {line}", text
    brief = p.study.brief
    yield "The brief", "\n".join([brief.problem, brief.scope, *brief.questions, *brief.constraints])
    yield "The hypothesis", p.contract.plan.hypothesis if p.contract else ""
    reasons = [words for contract in p.contracts for words in (contract.reason, contract.void)]
    reasons += [job.dropped for job in p.jobs.values()]
    reasons += [p.baseline.accepted] if p.baseline else []
    yield "The PI's reasons", "\n".join(filter(None, reasons))


def _sources(p: Project) -> Iterator[tuple[str, Blob]]:
    """The Markdown or LaTeX that went into the manuscript, an abstract first."""
    files = {file.path: file.blob for file in p.manuscript.files} if p.manuscript else {}
    paths = [f"{SOURCE_FOLDER}/{section.path}" for section in p.study.writing.sections]
    paths += map(drafted_path, writers_sections(p))
    paths += [path for path in files if path.startswith(SOURCE_FOLDER) and path.endswith(".tex")]
    for path in sorted(dict.fromkeys(paths), key=lambda path: "abstract" not in path.lower()):
        if path in files:
            yield path.removeprefix(f"{SOURCE_FOLDER}/"), files[path]


def _paragraphs(source: str, is_latex: bool) -> Iterator[tuple[int, str]]:
    """Each paragraph's first line number, and the words that a reader will see in it."""
    unprinted = _NOT_PRINTED_IN_LATEX if is_latex else _NOT_PRINTED_IN_MARKDOWN
    source = unprinted.sub(lambda m: "…" + "\n" * m[0].count("\n"), re.sub(r"\r\n?", "\n", source))
    line = 1
    for paragraph in re.split(r"(\n\s*\n)", source):
        text = html.unescape(paragraph).replace("}{", " ").replace("~", " ")
        text = _COMMAND.sub(lambda m: _SIGNS.get(m[1], " " if m[1] else ""), text)
        yield line, re.sub(r"[*`${}]|(?<![A-Za-z])_|_(?![A-Za-z\d])", "", text)
        line += paragraph.count("\n")


def _numbers(text: str, measured: re.Pattern[str]) -> Iterator[str]:
    """Decimals, percentages, factors, shares and p-values, and whole numbers said to be scores."""
    words = _NO_RESULT.sub("…", " ".join(visible_text(text).split()))
    words, start = re.sub(r"([\d.,]{40})[\d.,]+", r"\1", words), 0
    for quantity in quantities(rest := _P_VALUE.sub("…", words)):
        start = max(start, rest.find(quantity.written, start))
        before, end = rest[max(0, start - 60) : start], start + len(quantity.written)
        is_score = quantity.written.isdigit() and (
            measured.search(before)
            or (_GETS.search(before) and not _COUNTED_THING.match(rest, end))
        )
        if is_score or _is_measure(quantity):
            yield quantity.written[:40]
        start = end
    yield from (p[:40] for p in _P_VALUE.findall(words))


def _is_measure(quantity: Quantity) -> bool:
    if quantity.unit:
        return quantity.unit != "level" and quantity.written.lower() not in (
            "half",
            "halves",
            "twice",
        )
    is_name = bool(quantity.name) and not quantity.name[0].isdigit()
    is_decimal = isinstance(quantity.value, Decimal) and re.search(
        r"\.|e-|,\d\d?\b", quantity.written
    )
    return bool(is_decimal) and not is_name
