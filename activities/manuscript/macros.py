"""`results.tex`: how it is written, and how its numbers are read back."""

import re
from collections.abc import Iterator
from importlib.resources import files

from activities.manuscript.latex_source import LatexWriter
from domain.core import numbers
from domain.manuscript.credits import use_of_ai
from domain.manuscript.disclosures import deviations
from domain.manuscript.document import paragraph
from domain.manuscript.ledger import EXPORT_MARK
from domain.manuscript.results import Results
from domain.manuscript.searches import UNSEARCHED, search_report

NOTICE = f"% {EXPORT_MARK}. Do not edit: the next export replaces it."
_DEFINITION = re.compile(r"^[^%\n]*?\\ScholarDefine\{([^{}]*)\}\{(.*)\}", re.M)


def results_tex(results: Results) -> str:
    definitions = (
        rf"\ScholarDefine{{{k}}}{{{typeset_number(text)}}}" for k, text in results.printed.items()
    )
    search = search_report(results) or paragraph(UNSEARCHED)
    return "\n".join(
        [
            NOTICE,
            (files(__package__) / "macros.tex").read_text("utf-8"),
            rf"\gdef\ScholarExperiment{{{results.only_experiment or ''}}}",
            *definitions,
            "",
            r"\long\gdef\ScholarDeviations{\par\begingroup",
            LatexWriter().blocks(deviations(results)),
            r"\par\endgroup}",
            rf"\long\gdef\ScholarSearch{{{LatexWriter().blocks([search])}}}",
            rf"\long\gdef\ScholarUseOfAI{{{LatexWriter().blocks([use_of_ai(results)])}}}",
            "",
        ]
    )


def definitions(source: str) -> Iterator[tuple[str, str]]:
    """Reads back each result's key and ASCII number. Bundles hold this syntax, so keep it."""
    for key, typeset in _DEFINITION.findall(source):
        plain = typeset.replace("$-$", "-")
        yield key, re.sub(r"\$\\times\$10\\textsuperscript\{(.*)\}", r"e\1", plain)


def typeset_number(text: str) -> str:
    """A printed result as LaTeX, with a true minus sign and a raised exponent."""
    digits, exponent = numbers.number_parts(text) or (text, None)
    power = rf"$\times$10\textsuperscript{{{exponent}}}" if exponent else ""
    return (digits + power).replace("-", "$-$")
