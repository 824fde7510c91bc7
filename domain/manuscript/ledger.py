"""What a built manuscript says it holds. Review and `verify` check it against the PDF."""

import hashlib
from typing import Literal

from domain.core.values import Value

PDF_FILE = "manuscript.pdf"
LEDGER_FILE = "numbers.json"
RESULTS_FILE = "results.tex"
CORPUS_FILE = "corpus.bib"
SOURCE_FOLDER = "source"
"""Where a manuscript's files hold the PI's own, by their paths in the study folder."""

EXPORT_MARK = "Written by scholar export"
CURVE_COLUMNS = ("arm", "arm_label", "step", "mean", "sd", "seeds")
RUN_COLUMNS = ("experiment", "condition", "arm", "seed", "metric", "value", "status", "job")


class Ledger(Value):
    format: Literal[1] = 1
    source: Literal["built-in", "latex"]
    numbers: dict[str, str]
    """Each result that the PDF prints, by its key, in ASCII such as `-1.2e-5`."""
    citations: tuple[str, ...]
    disclosures: tuple[str, ...]
    """The labels of those that the PDF prints."""


def drafted_path(section: str) -> str:
    """The path, among a manuscript's files, of a section that the writer wrote."""
    return f"writer/{section}.md"


def exported_section(name: str, markdown: bytes) -> bytes:
    """A section marked with its own hash, so that no later export replaces a PI's edits."""
    advice = f"To take it over, give this file as `{name}` in study.toml's [manuscript.sections]."
    return b"%s %s -->\n\n%s" % (_section_mark(markdown), advice.encode(), markdown)


def _section_mark(markdown: bytes) -> bytes:
    sha256 = hashlib.sha256(markdown).hexdigest()
    return f"<!-- {EXPORT_MARK}, from a model's draft ({sha256[:12]}).".encode()


def is_exported(content: bytes) -> bool:
    """Whether `scholar export` wrote this file, so that a fresh one can stand in for it."""
    start = content[:200].removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"%PDF"):
        return f"/Keywords ({EXPORT_MARK})".encode() in content.replace(b"s(", b"s (")
    if start.startswith(b"<!--"):
        return start.startswith(_section_mark(content.partition(b"\n\n")[2]))
    headers = (",".join(columns).encode() for columns in (RUN_COLUMNS, CURVE_COLUMNS))
    return start.startswith((f"% {EXPORT_MARK}".encode(), *headers))
