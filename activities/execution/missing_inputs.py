"""Fails a job that went without something which its author's folder has."""

from collections import Counter

from activities.execution.attempts import Attempt
from activities.portable.inspection.paths import printable
from activities.portable.supervisor import observer
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree
from domain.snapshots.absences import ObservedPaths
from domain.snapshots.needs import JobNeeds
from domain.snapshots.sources import SnapshotSources
from domain.study.sites import STUDY
from outbox.blobs import Blobs

_EXPLAINED = (Code.JOB_FAILED, Code.METRIC_MISSING, Code.METRIC_INVALID)


def with_missing_inputs(
    error: ScholarError | None, attempt: Attempt, seen: str | None, blobs: Blobs
) -> ScholarError | None:
    """A job's error, extended or caused by what it lacked. `seen` is an `Observer`'s report."""
    facts, design = attempt.site.facts, attempt.design
    if seen is None or facts is None or (error and error.code not in _EXPLAINED):
        return error
    job = design.invocation(attempt.condition, attempt.arm, attempt.seed)
    commands = [job.argv, *([value] for value in job.env.values())]
    words = [[word.replace(f"{STUDY}/", "") for word in command] for command in commands]
    sources = SnapshotSources(blobs.read_value(attempt.code, Tree), blobs.read, words)
    given = {*job.env, *design.secrets}
    lack = JobNeeds(facts.absences, _sightings(seen), sources, given, bool(error)).explanation()
    if lack is None:
        return error
    if error is None:
        return ScholarError(Code.INPUT_MISSING, lack)
    return ScholarError(error.code, f"{error.message} {lack[0].upper()}{lack[1:]}")


def _sightings(report: str) -> ObservedPaths:
    entries: dict[str, list[str]] = {}
    for entry in filter(None, printable(report).split("\0")):
        entries.setdefault(entry[0], []).append(entry[1:])
    worked, listed = entries.get(observer.WORKED, []), entries.get(observer.LISTED, [])

    def paths(kind: str) -> frozenset[str]:
        return frozenset(entries.get(kind, ()))

    return ObservedPaths(
        missed=paths(observer.MISSED) if observer.MISSED in worked else None,
        read=paths(observer.READ) if observer.READ in worked else None,
        listed=Counter(listed) if observer.READ in worked else None,
        made=paths(observer.MADE),
    )
