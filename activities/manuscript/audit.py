"""Checks a bundle's manuscript against its analysis, with no typesetter and no record.

It compares numbers and never prose, so a bundle passes however later releases word a report.
"""

from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from activities.manuscript.macros import definitions
from activities.manuscript.pdfs import pages_of
from domain.core.errors import ScholarError
from domain.manuscript.ledger import LEDGER_FILE, PDF_FILE, RESULTS_FILE, Ledger, is_exported
from domain.manuscript.results import Results
from domain.manuscript.review import unprinted_numbers, untrue_numbers
from domain.process.project import Project


def audit_manuscript(project: Project, files: Mapping[str, bytes]) -> list[str]:
    """The manuscript's faults, each starting with the path of a file among `files`."""
    if absent := [name for name in (PDF_FILE, RESULTS_FILE, LEDGER_FILE) if name not in files]:
        return [f"{name} is missing." for name in absent]
    try:
        ledger = Ledger.model_validate_json(files[LEDGER_FILE])
    except ValidationError:
        return [f"{LEDGER_FILE} is damaged, or from a later release."]
    results = Results(project)
    findings = list(untrue_numbers(results, ledger.numbers, LEDGER_FILE))
    for path, content in files.items():
        if path == RESULTS_FILE or (path.endswith(f"/{RESULTS_FILE}") and is_exported(content)):
            findings += _macros(results, ledger, path, content.decode("utf-8", "replace"))
    try:
        findings += unprinted_numbers(ledger, "\n".join(pages_of(files[PDF_FILE])))
    except ScholarError as error:
        findings.append(error.message)
    return findings


def _macros(results: Results, ledger: Ledger, path: str, source: str) -> Iterator[str]:
    defined = set()
    for key, text in definitions(source):
        defined.add(key)
        if faults := list(untrue_numbers(results, {key: text}, path)):
            yield from faults
        elif ledger.numbers.get(key, text) != text:
            yield f"{path}: {key} is given as {text}, but {LEDGER_FILE} has {ledger.numbers[key]}."
    effects = (results.of(claim, "effect").key for claim in results.analysis.claims)
    for key in dict.fromkeys([*ledger.numbers, *effects]):
        if key not in defined:
            yield f"{path}: the macro for {key} is missing."
