"""What `verify` tells a reader about the parts of a bundle that it cannot check."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

from activities.bundles.audit import BundleAudit
from domain.analysis.cautions import cautions
from domain.analysis.verdicts import analyse
from domain.bundles import layout
from domain.core.amounts import duration
from domain.core.log import Entry
from domain.core.signatures import Signed
from domain.manuscript.typed_results import typed_results
from domain.study.changes import join_words
from domain.study.runs import Manifest

_SKEW = timedelta(seconds=2)
"""How far two honest clocks may differ."""
_MOST_PASSAGES = 30
_MOST_STEPS = 5
_MOST_NAMED = 4


def caution_notices(audit: BundleAudit) -> Iterator[str]:
    """The claims' warnings. They are computed again, since no check compares stored wording."""
    if stored := audit.project.analysis:
        for warning, names in cautions(analyse(audit.project, history=stored.history)).items():
            yield f"Caution for {join_words(names, _MOST_NAMED)}: {warning}"


def typed_notices(audit: BundleAudit) -> Iterator[str]:
    """The numbers that look like results but were typed, as the release gate listed them."""
    files = audit.project.manuscript.files if audit.project.manuscript else ()
    paths = {file.blob: layout.MANUSCRIPT + file.path for file in files}
    found = typed_results(audit.project, lambda blob: audit.archive.read(paths[blob]))
    for passage in islice(found, _MOST_PASSAGES):
        yield f"Typed, and not checked. {passage}."
    if more := sum(1 for _ in found):
        yield f"Typed, and not checked: the numbers of {more:,} more passages."


def clock_notices(audit: BundleAudit) -> Iterator[str]:
    """The dates that run against the order of the log, which alone decides what came first."""
    for faults in (list(_steps_back(audit.entries)), list(_misdated_runs(audit))):
        for fault in faults[:_MOST_STEPS]:
            yield f"The authors' clock runs against the log: {fault}."
        if (more := len(faults) - _MOST_STEPS) > 0:
            yield f"The authors' clock runs against the log in {more:,} more places like that."


def _steps_back(entries: Sequence[Entry]) -> Iterator[str]:
    for before, after in pairwise(entries):
        earlier, later = (datetime.fromisoformat(entry.time) for entry in (before, after))
        if later < earlier - _SKEW:
            yield (
                f"event {after.revision} ({after.type}) is dated {_date(later)}, "
                f"{duration((earlier - later).total_seconds())} before the event that it follows"
            )


def _misdated_runs(audit: BundleAudit) -> Iterator[str]:
    """The runs whose dates, which their own machines gave them, run against the log."""
    project = audit.project
    ended = {
        str(entry.payload.get("job")): datetime.fromisoformat(entry.time)
        for entry in audit.entries
        if entry.payload.get("result")
    }
    for job in layout.bundled_jobs(project):
        signed = Signed.model_validate_json(
            audit.archive.read(layout.run_path(job, "manifest.json"))
        )
        run, id = Manifest.model_validate(signed.body).run, job.spec.id
        contract = project.contracts[job.spec.contract - 1] if job.spec.contract else None
        if contract and run.started_at < contract.approved_at - _SKEW:
            yield (
                f"job {id} is dated {_date(run.started_at)}, before the approval of contract "
                f"{contract.version} ({_date(contract.approved_at)}) that it follows"
            )
        elif run.ended_at < run.started_at - _SKEW:
            yield f"job {id} is dated as ending ({_date(run.ended_at)}) before it began"
        elif id in ended and run.ended_at > ended[id] + _SKEW:
            yield (
                f"job {id} is dated as ending ({_date(run.ended_at)}) after its result was "
                f"recorded ({_date(ended[id])})"
            )


def _date(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
