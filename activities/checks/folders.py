"""Lists, plans, runs and judges the checks of one folder, which is only ever read."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activities.checks.doctor import Diagnosis, diagnose
from activities.checks.environments import CheckEnvironment
from activities.checks.orders import commit_check_command, load_repository, order_of, request_of
from activities.checks.reports import RunReport, report
from activities.checks.runner import POLL_SECONDS
from activities.checks.scans import SourceScan
from activities.checks.sources import read_folder, read_tree, scan_of, store_folder
from activities.checks.verdicts import checks_verdict
from activities.execution.environments import ExecutionEnvironment
from activities.installation.installation import Installation
from domain.checks.capabilities import Capability, capability_of, search
from domain.checks.listing import TaskListing
from domain.checks.planning import CheckPlan, Goal
from domain.checks.runs import CancelRun, CheckedRepository, QueueRun, TaskAttempt
from domain.checks.tasks import ROOT
from domain.checks.verdict import ChecksVerdict
from domain.core.errors import Code, ScholarError
from domain.core.people import Actor
from domain.core.values import slug
from outbox.disk import require_space


@dataclass(frozen=True)
class CheckedFolder:
    installation: Installation
    path: Path
    """The folder, with its links resolved."""
    search_path: str = os.defpath
    """The PATH of whoever asks."""

    @cached_property
    def id(self) -> str:
        """The folder's id in the record, keyed so that a receipt does not give the path away."""
        mark = self.installation.key.sign(b"checks " + os.fsencode(self.path))
        return f"{slug(self.path.name, 'folder')}-{hashlib.sha256(mark).hexdigest()[:12]}"

    @property
    def repository(self) -> CheckedRepository:
        return load_repository(self.installation, self.id)

    def listing(self) -> TaskListing:
        return read_folder(self.installation, self._scan(), hashed=False).listing

    def search(self, query: str, tools: Iterable[Capability]) -> list[Capability]:
        return search(query, [*map(capability_of, self.listing().tasks), *tools])

    def plan(self, goal: Goal, changed: Collection[str]) -> CheckPlan:
        return read_folder(self.installation, self._scan()).plan(goal, self._relative(changed))

    def gate(
        self, goal: Goal, changed: Collection[str], expected_plan: str | None
    ) -> ChecksVerdict:
        source, known = read_folder(self.installation, self._scan()), self.repository
        plan = source.plan(goal, self._relative(changed))
        return checks_verdict(self.installation, known, source, plan, known.latest, expected_plan)

    def doctor(self) -> Diagnosis:
        source = read_folder(self.installation, scan := self._scan())
        return diagnose(scan, source, self._equipment(scan, source.plan("all")), self.repository)

    def queue(
        self, goal: Goal, changed: Collection[str], tasks: Sequence[str], key: str, actor: Actor
    ) -> int:
        """Queues a run and returns its number, or that of the same run if it is under way."""
        installation, changed = self.installation, self._relative(changed)
        if known := self.repository.keyed(key):
            return known.number
        require_space(installation.home.root, installation.settings.jobs.min_free_space)
        seen = read_folder(installation, scan := self._scan())
        _runnable(seen.listing, None if seen.listing.problems else seen.plan(goal, changed, tasks))
        # What runs is planned from what was stored, however the folder is edited meanwhile.
        source, tree = read_tree(
            installation, store_folder(installation, scan, seen.contents or {})
        )
        _runnable(source.listing, plan := source.plan(goal, changed, tasks))
        network = installation.settings.checks.network
        around = ExecutionEnvironment.plain(self.path, self.search_path, network=network)
        installation.runner.prove(around)
        code, equipment = installation.blobs.put_value(tree), self._equipment(scan, plan)
        order = order_of(plan, code, source.options, around, equipment)
        request = request_of(installation, order, key, attended=False)
        if (run := self.repository.answering(request)) is None:
            commit_check_command(installation, self.id, QueueRun(request=request), actor)
            run = self.repository.answering(request)
        return (run or self.repository.run()).number

    def collect(self, number: int | None, wait: float = 0) -> RunReport:
        """Reports on a run, after waiting at most `wait` seconds for it to end."""
        deadline, number = time.monotonic() + wait, self.repository.run(number).number
        while (run := self.repository.run(number)).open_attempts and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return report(self.installation, self.id, run)

    def cancel(self, number: int | None, actor: Actor) -> int:
        """Cancels a run, or with None all that are under way. Returns the number of the last."""
        known = self.repository
        under_way = [run for run in known.runs if run.open_attempts and number is None]
        for run in (runs := under_way or [known.run(number)]):
            commit_check_command(self.installation, self.id, CancelRun(run=run.number), actor)
        return runs[-1].number

    def attempt(self, number: int | None, task: str) -> TaskAttempt:
        """A task's attempt in run `number`, or with None its latest."""
        known = self.repository
        found = known.latest(task) if number is None else known.run(number).attempts.get(task)
        if found is None:
            where = "has not run here" if number is None else f"is no task of run {number}"
            raise ScholarError(
                Code.NOT_FOUND, f"{task!r:.200} {where}. See `scholar check collect`."
            )
        return found

    def _scan(self) -> SourceScan:
        return scan_of(self.installation, self.path)

    def _relative(self, changed: Collection[str]) -> list[str]:
        def inside(path: Path) -> Path:
            real = path.parent.resolve() / path.name
            return real.relative_to(self.path) if real.is_relative_to(self.path) else path

        is_absolute = (path.startswith("/") and "\0" not in path for path in changed)
        return [str(inside(Path(p))) if a else p for p, a in zip(changed, is_absolute, strict=True)]

    def _equipment(self, scan: SourceScan, plan: CheckPlan) -> CheckEnvironment:
        equipment = CheckEnvironment(self.installation, self.path, self.search_path)
        equipment.add_installed(scan.installed)
        if ROOT not in equipment.environments:
            equipment.add_python()
        equipment.add_programs(plan.tasks)
        return equipment


def _runnable(listing: TaskListing, plan: CheckPlan | None) -> None:
    if listing.problems:
        raise listing.problems[0].error()
    if plan and not plan.tasks:
        raise ScholarError(
            Code.NOT_FOUND,
            f"the folder has no checks for the goal `{plan.goal}`. `scholar check list` shows its "
            "tasks, and any of them can be run by its id.",
        )
