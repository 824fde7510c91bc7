"""Holds changes to data, and a new plan's edits, against what stored runs used."""

from collections.abc import Callable
from pathlib import Path

from activities.execution.attempts import Attempt
from activities.files.blob_store import HomeBlobStore
from activities.files.checks import check_data
from activities.portable.home import Home
from activities.portable.inspection.data import DataSource
from activities.portable.inspection.experiments import no_part_of_data
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.process.edits import EditJudge
from domain.process.project import Project
from domain.study.contracts import UnreadEdits
from domain.study.plans import DataPin, Plan
from domain.study.runs import Run
from outbox.blobs import Blobs


def check_used_data(attempt: Attempt, run: Run, home: Home, blobs: Blobs) -> None:
    """Raises DATA_CHANGED if the data has changed in a way that the run could have noticed."""
    try:
        check_data(attempt.design, attempt.site, home, blobs)
    except ScholarError as error:
        if error.code is not Code.DATA_CHANGED or _could_notice(attempt, run, home, blobs):
            raise


def unread_edits(p: Project, plan: Plan, blobs: Blobs) -> tuple[UnreadEdits, ...] | None:
    """`Submission.unread` for a plan that would amend the project."""
    return EditJudge(stored_in(blobs)).unread(p, plan) or None


def stored_in(blobs: Blobs) -> Callable[[Blob], bytes | None]:
    return lambda blob: blobs.read(blob) if blobs.has(blob) else None


def _could_notice(attempt: Attempt, run: Run, home: Home, blobs: Blobs) -> bool:
    design, site, judge = attempt.design, attempt.site, EditJudge(stored_in(blobs))
    if (footprint := judge.footprint(run.footprint)) is None:
        return True
    apart = no_part_of_data(site.folder, site.sources, list(design.mounts), home)
    for pin in design.data:
        try:
            source = DataSource(pin.path, Path(site.sources[pin.path]), apart)
            now = DataPin.model_validate(source.pin(home, HomeBlobStore(blobs)))
        except (ScholarError, KeyError):
            return True
        if any(judge.noticed_in_data(attempt.code, design, footprint, pin, now)):
            return True
    return False
