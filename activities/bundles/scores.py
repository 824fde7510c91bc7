"""Reads the scores of a bundle's runs again, by the rules that made them and by today's."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from activities.bundles.archive import Archive
from activities.bundles.earlier_rules import earlier_values
from activities.execution.scores.metrics import read_scores
from activities.execution.scores.vetting import crash_after
from activities.execution.series.kept import read_kept
from activities.execution.series.outputs import Logged
from activities.execution.series.recorded import reread
from domain.bundles import layout
from domain.core.errors import ScholarError
from domain.process.project import Project
from domain.process.rereading import unrecorded_metrics
from domain.scores.readings import Reading, doubts_about, mixed_units
from domain.study.jobs import Job
from domain.study.metrics import Metric
from domain.study.plans import Design
from domain.study.runs import Run


@dataclass(frozen=True)
class StoredRun:
    """A run that succeeded, whose manifest has been checked."""

    archive: Archive
    project: Project
    job: Job
    run: Run

    @property
    def design(self) -> Design:
        return self.project.design_of(self.job.spec)

    @property
    def place(self) -> str:
        return layout.run_path(self.job, "")

    def files(self, with_log: bool) -> tuple[bytes | None, bytes]:
        """The run's metrics file and its log."""
        path = layout.run_path(self.job, "metrics.json")
        written = self.archive.read(path) if self.run.metrics else None
        return written, self.archive.read(layout.run_path(self.job, "log.txt")) if with_log else b""

    def logged(self, metrics: Sequence[Metric]) -> Logged:
        """The series that the run kept of these metrics' files."""
        if self.run.series is None:
            return {}
        with tempfile.TemporaryFile() as packed:
            packed.writelines(self.archive.chunks(layout.run_path(self.job, layout.SERIES)))
            return read_kept(packed, metrics)

    def rereading_faults(self) -> Iterator[str]:
        """How the values that later rules took from this run differ from what its series give."""
        spec = self.job.spec
        for contract in self.project.contracts[spec.contract or 0 :]:
            said = {r.metric: r for r in contract.rereadings or () if r.job == spec.id}
            where = f"{self.place}: contract {contract.version}"
            cells = [cell for cell in contract.cells if (spec.original or spec.id) in cell.jobs]
            unchecked = set(said)
            for metrics in (contract.plan.design(cell.experiment).metrics for cell in cells):
                for metric in unrecorded_metrics(self.project, self.job, metrics):
                    if metric.name not in said:
                        if not spec.original:
                            yield f"{where} reads `{metric.name}` by another rule than the run did."
                        continue
                    unchecked.discard(metric.name)
                    log = self.files(with_log=bool(metric.pattern))[1]
                    try:
                        anew = reread(self.job, metric, metrics, log, self.logged(metrics))
                    except ScholarError as error:
                        yield f"{where}: {error.message}"
                        continue
                    stated = said[metric.name]
                    if stated.value != anew.value or not _covers(stated.reading, anew.reading):
                        yield (
                            f"{where} takes {stated.value} for `{metric.name}`, and its rule gives "
                            f"{anew.value} from the run's series, or casts a doubt on it."
                        )
            yield from (f"{where} replaces `{name}` under no new rule." for name in unchecked)

    def faults(self) -> Iterator[str]:
        """How its manifest differs from what its files give."""
        metrics, readings = self.design.metrics, self.run.readings
        files = self.files(with_log=any(metric.pattern for metric in metrics))
        try:
            if readings is None:
                values = earlier_values(metrics, *files)
            else:
                values, anew, _ = read_scores(metrics, *files, logged=self.logged(metrics))
                for name in (n for n in anew if not _covers(readings.get(n), anew[n])):
                    yield f"{self.place}: its manifest misstates how `{name}` was printed."
        except ScholarError as error:
            yield f"{self.place}: {error.message}"
            return
        for name, value in self.run.values.items():
            if values.get(name) != value:
                yield (
                    f"{self.place}: its metrics and log give {values.get(name)} for `{name}`, and "
                    f"its manifest says {value}."
                )


def earlier_rules_notices(runs: Iterable[StoredRun]) -> Iterator[str]:
    """A notice for each value of these earlier runs that today's rules would refuse or doubt."""
    today = []
    for stored in runs:
        readings: dict[str, Reading] = {}
        yield from _read_today(stored, readings)
        today.append((stored.job.spec.experiment, stored.job.spec.id, readings))
    yield from (f"Today's rules would refuse this: {mixed}" for mixed in mixed_units(today))


def _read_today(stored: StoredRun, readings: dict[str, Reading]) -> Iterator[str]:
    """Reads a run's values by today's rules, and fills in `readings`."""
    written, log = stored.files(with_log=True)
    for metric in stored.design.metrics:
        value = stored.run.values[metric.name]
        was = f"{stored.place}: `{metric.name}` was read as {value} by earlier rules."
        try:
            scores = read_scores([metric], written, log)
        except ScholarError as error:
            yield f"{was} Today's would refuse it: {error.message}"
            continue
        readings |= scores.readings
        if crash := crash_after(scores, stored.design.command, log):
            yield f"{was} Today's would refuse it: the log ends in a crash ({crash.cause})."
        elif scores.values[metric.name] != value:
            yield f"{was} Today's give {scores.values[metric.name]}."
        yield from (f"{was} {doubt}" for doubt in doubts_about(metric.name, [scores.readings]))


def _covers(recorded: Reading | None, anew: Reading) -> bool:
    """Whether the recorded readings hold all the doubts that the log shows. They may hold more."""
    return bool(recorded and recorded.unit == anew.unit and {*anew.doubts} <= {*recorded.doubts})
