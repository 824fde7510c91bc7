"""The rules of review. They ask whether a paper is true to its record, never what it found."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping

from domain.core import numbers
from domain.manuscript.disclosures import disclosures_of
from domain.manuscript.document import count
from domain.manuscript.ledger import LEDGER_FILE, PDF_FILE, Ledger
from domain.manuscript.results import REPRODUCTION, Results
from domain.process.rereading import as_read_by
from domain.study.changes import join_words
from domain.study.papers import Check

_MOST_NAMED = 5


def check(name: str, faults: Iterable[str], success: str) -> Check:
    found = list(dict.fromkeys(faults))
    more = f" And {len(found) - _MOST_NAMED} more." if len(found) > _MOST_NAMED else ""
    return Check(
        name=name, passed=not found, detail=" ".join(found[:_MOST_NAMED]) + more or success
    )


def untrue_numbers(results: Results, printed: Mapping[str, str], file: str) -> Iterator[str]:
    for key, text in printed.items():
        if key not in results.values:
            yield f"{file}: {key} is not a result of the analysis."
        elif not numbers.is_rounding(text, results.values[key]):
            yield f"{file}: {key} is given as {text}, but the runs give {results.printed[key]}."


def unprinted_numbers(ledger: Ledger, pdf_text: str) -> Iterator[str]:
    """The listed numbers that the PDF's text lacks.

    Extraction moves spaces about, and some TeX fonts give no text for a sign or a `×`.
    """
    text = _squeezed(pdf_text)
    for key, printed in ledger.numbers.items():
        digits, exponent = numbers.number_parts(printed) or (printed, None)
        if ledger.source == "built-in":
            wanted = digits + (f"×10{exponent}" if exponent else "")
        else:
            wanted = digits.lstrip("-")
        if _squeezed(wanted) not in text:
            yield f"{PDF_FILE} does not show {printed}, the value of {key}."


def evidence_check(results: Results, ledger: Ledger) -> Check:
    runs = count(len(results.analysis.evidence), "accepted run")
    return check(
        "evidence",
        [*_untraced(results), *untrue_numbers(results, ledger.numbers, LEDGER_FILE)],
        f"Every computed result traces to the {runs}.",
    )


def _untraced(results: Results) -> Iterator[str]:
    jobs = results.project.jobs
    accepted = {evidence.job: evidence.manifest for evidence in results.analysis.evidence}
    used = [id for id in results.contract.jobs if not jobs[id].dropped]
    values = {
        (contract.version, job.spec.id): job.values
        for contract in results.project.contracts
        for job in as_read_by(contract, (jobs[id] for id in contract.jobs))
    }
    for claim in results.analysis.claims:
        for pair in claim.pairs:
            for id, value in ((pair.job, pair.value), (pair.against_job, pair.against_value)):
                used.append(id)
                if values.get((claim.contract, id), {}).get(claim.metric) != value:
                    yield f"A claim uses a value of {claim.metric} that job {id} did not record."
    for id in used:
        result = jobs[id].result if id in jobs else None
        if result is None or accepted.get(id) != result.manifest.sha256:
            yield f"Job {id} is behind a result, but is not accepted evidence."
    claimed = {claim.id for claim in results.claims}
    for c in results.contract.comparisons:
        if c.id not in claimed:
            yield f"The planned comparison of {c.arm} with {c.against} has no result."


def citations_check(ledger: Ledger, known: Collection[str]) -> Check:
    return check(
        "citations",
        (
            f"`{key}` is cited, but is in no bibliography."
            for key in ledger.citations
            if key not in known
        ),
        f"The bibliography holds the {count(len(ledger.citations), 'cited work')}."
        if ledger.citations
        else "Nothing is cited.",
    )


def disclosures_check(results: Results, ledger: Ledger, pdf_text: str) -> Check:
    """Checks that the paper holds each disclosure. One in the PI's LaTeX needs only departures."""
    own = results.project.study.writing.latex
    text = _squeezed(pdf_text)
    due = [each.label for each in disclosures_of(results) if each.departure or not own]
    missing = [x for x in due if x not in ledger.disclosures or _squeezed(f"{x}.") not in text]
    advice = rf" Add the line \ScholarDeviations to {own}, where they belong." if own else ""
    return check(
        "disclosures",
        [f"The paper does not report: {join_words(missing)}.{advice}"] if missing else [],
        f"The paper reports: {join_words(due, 2 * _MOST_NAMED)}."
        if due
        else "The study ran as planned.",
    )


def pdf_check(results: Results, ledger: Ledger, pdf_text: str, pages: int) -> Check:
    """Checks the PDF's results. The built-in one prints every claim, and the PI's own need not."""
    faults = list(unprinted_numbers(ledger, pdf_text))
    if ledger.source == "built-in":
        due = (results.of(c, s).key for c in results.analysis.claims for s in ("effect", "verdict"))
        keys = (*due, *(results.of(number, REPRODUCTION).key for number in results.reproduced))
        faults += [f"The paper leaves out {key}." for key in keys if key not in ledger.numbers]
    shown = count(len(ledger.numbers), "result")
    return check(
        "pdf", faults, f"It opens, has {count(pages, 'page')} and shows {shown} from the analysis."
    )


def _squeezed(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").casefold()
    return re.sub(r"[\s\u00ad\u2060]", "", plain)
