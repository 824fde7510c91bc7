"""The activities of a run's workflow."""

import asyncio
import time
from dataclasses import dataclass

from temporalio import activity

from activities import definitions as d
from activities.checks.driver import GLANCE, Driver, attempt_folder
from activities.checks.orders import repository, tell
from activities.failures import attended
from activities.installation import Installation
from activities.withholding import read_problem
from domain.checks.runs import AbortRun


@dataclass(frozen=True)
class CheckActivities:
    installation: Installation
    watch_slice: float

    @activity.defn(name=d.RUN_CHECKS)
    async def run_checks(self, ref: d.CheckRef) -> d.JobProgress:
        async with attended():
            deadline = time.monotonic() + self.watch_slice
            known = await asyncio.to_thread(repository, self.installation, ref.repository)
            if not 0 < ref.run <= len(known.runs) or known.run(ref.run).request.attended:
                return d.JobProgress(status="over", note="no such run")
            driver = Driver(self.installation, ref.repository, ref.run)
            while not await asyncio.to_thread(driver.advance):
                if time.monotonic() > deadline or activity.is_worker_shutdown():
                    return d.JobProgress(status="open")
                await asyncio.sleep(GLANCE)
            return d.JobProgress(status="over")

    @activity.defn(name=d.ABORT_CHECKS)
    async def abort_checks(self, fault: d.CheckFault) -> None:
        async with attended():
            await asyncio.to_thread(self._abort, fault)

    def _abort(self, fault: d.CheckFault) -> None:
        installation, id = self.installation, fault.ref.repository
        attempts = repository(installation, id).run(fault.ref.run).open_attempts
        problem = read_problem(installation, fault.problem)
        tell(installation, id, AbortRun(run=fault.ref.run, problem=problem))
        for attempt in attempts:
            installation.chores.cancel(attempt_folder(installation, id, attempt))
