"""The activities of a run's workflow."""

import asyncio
import time
from dataclasses import dataclass

from temporalio import activity

from activities.checks.orders import commit_check_command, load_repository
from activities.checks.runner import POLL_SECONDS, CheckRunner, attempt_folder
from activities.core import messages as m
from activities.core.failures import heartbeating
from activities.installation.installation import Installation
from activities.installation.stored_messages import read_problem
from domain.checks.runs import AbortRun


@dataclass(frozen=True)
class CheckActivities:
    installation: Installation
    watch_slice: float

    @activity.defn
    async def run_checks(self, ref: m.CheckRef) -> m.JobProgress:
        async with heartbeating():
            deadline = time.monotonic() + self.watch_slice
            known = await asyncio.to_thread(load_repository, self.installation, ref.repository)
            if not 0 < ref.run <= len(known.runs) or known.run(ref.run).request.attended:
                return m.JobProgress(status="over", note="no such run")
            driver = CheckRunner(self.installation, ref.repository, ref.run)
            while not await asyncio.to_thread(driver.advance):
                if time.monotonic() > deadline or activity.is_worker_shutdown():
                    return m.JobProgress(status="open")
                await asyncio.sleep(POLL_SECONDS)
            return m.JobProgress(status="over", note="Each task has its receipt.")

    @activity.defn
    async def abort_checks(self, fault: m.CheckFailure) -> None:
        async with heartbeating():
            await asyncio.to_thread(self._abort, fault)

    def _abort(self, fault: m.CheckFailure) -> None:
        installation, id = self.installation, fault.ref.repository
        attempts = load_repository(installation, id).run(fault.ref.run).open_attempts
        problem = read_problem(installation, fault.problem)
        commit_check_command(installation, id, AbortRun(run=fault.ref.run, problem=problem))
        for attempt in attempts:
            installation.commands.cancel(attempt_folder(installation, id, attempt))
