"""What an operator watches. It is worked out from the record, so every API gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from activities.installation.hosts import list_lab_hosts
from activities.installation.installation import Installation
from domain.core.spending import Charge, Usage
from domain.process.decide import PROJECTS
from domain.sessions.rules import SESSIONS
from domain.study.jobs import JobStatus
from outbox.cursors import backlog
from outbox.views import waiting_gates
from workers.feeds import FEEDS


@dataclass(frozen=True, eq=False)
class Metrics(Collector):
    installation: Installation

    def collect(self) -> Iterator[Metric]:
        yield from self._outbox()
        yield from self._projects()
        yield from self._spend()
        silent = {
            f"{host.name}/{host.id}": host.silent_for for host in list_lab_hosts(self.installation)
        }
        known = {host: seconds for host, seconds in silent.items() if seconds is not None}
        yield _gauge("host_silent_seconds", "Since a host renewed its lease.", "host", known)

    def _outbox(self) -> Iterator[Metric]:
        with self.installation.record.database.reading() as connection:
            found = {name: backlog(connection, name, prefix) for name, prefix in FEEDS.items()}
        counts = {name: count for name, (count, _) in found.items()}
        ages = {name: _age(oldest) for name, (_, oldest) in found.items()}
        yield _gauge("outbox_lag_events", "Events yet to be taken in.", "consumer", counts)
        yield _gauge("outbox_lag_seconds", "The age of the oldest of them.", "consumer", ages)

    def _projects(self) -> Iterator[Metric]:
        projects = [self.installation.project(id) for id in self._ids(PROJECTS.prefix)]
        jobs = Counter(dict.fromkeys(get_args(JobStatus), 0))
        jobs.update(job.status for p in projects for job in p.jobs.values())
        yield _gauge("jobs", "Jobs.", "status", jobs)
        yield _gauge("projects", "Projects.", "state", Counter(p.state for p in projects))
        parked = sum(p.parked is not None for p in projects)
        yield GaugeMetricFamily("scholar_projects_parked", "Projects that need a retry.", parked)
        waiting = waiting_gates(self.installation.record.database)
        counts = {kind: count for kind, count, _ in waiting}
        ages = {kind: _age(oldest) for kind, _, oldest in waiting}
        yield _gauge("gates_waiting", "Gates that wait for a PI.", "kind", counts)
        yield _gauge("gate_wait_seconds", "The longest wait among them.", "kind", ages)

    def _spend(self) -> Iterator[Metric]:
        sessions = [self.installation.session(id) for id in self._ids(SESSIONS.prefix)]
        spent = sum((s.spent for s in sessions), Charge())
        used = CounterMetricFamily("scholar_tokens", "As providers count them.", labels=["bucket"])
        for bucket, count in sum((s.usage for s in sessions), Usage()):
            used.add_metric([bucket], count)
        yield used
        yield CounterMetricFamily("scholar_spend_dollars", "Where the price is known.", spent.usd)
        yield CounterMetricFamily("scholar_unpriced_tokens", "Where it is not.", spent.unpriced)

    def _ids(self, prefix: str) -> list[str]:
        return [stream.partition("/")[2] for stream in self.installation.record.revisions(prefix)]


def _gauge(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"scholar_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


def _age(time: str | None) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds() if time else 0
