"""Keeps Temporal in step with the log: wakes projects on commits, and starts what is missing."""

import asyncio
from collections.abc import Sequence
from typing import NoReturn

import structlog
from temporalio.service import RPCError

from activities.checks.orders import repository
from activities.installation import Installation
from domain.checks.runs import CHECKS, RunQueued
from domain.decide import PROJECTS
from domain.errors import Code, ScholarError
from domain.events import AttemptStarted
from domain.log import Entry
from domain.project import Project
from domain.signposts import signpost
from outbox.nodes import open_errands, open_follow_ups
from outbox.relay import Delivery
from outbox.views import list_projects
from workers.feeds import DELIVERIES
from workers.messages import Messenger
from workflows import names

log = structlog.get_logger()


class Reconciler:
    def __init__(self, installation: Installation, messenger: Messenger) -> None:
        self._installation = installation
        self._messenger = messenger
        self._at_rest: dict[str, int] = {}
        """The revision at which each project was found to need no workflow."""
        self._checked: dict[str, int] = {}
        """Likewise for each stream of checks."""

    @property
    def waker(self) -> Delivery:
        """The relay's consumer. It is not handed the sessions' events, which are far more."""
        return Delivery("wake", self._wake_projects, DELIVERIES["wake"])

    async def _wake_projects(self, entries: Sequence[Entry]) -> None:
        """A command that came through its workflow has woken it already."""
        reported = (e for e in entries if e.actor.kind == "system")
        latest = {e.stream: e.revision for e in reported if e.type != AttemptStarted.__name__}
        for stream, revision in latest.items():
            if (id := PROJECTS.id_in(stream)) and (p := await self._intact_project(id)):
                await self._messenger.wake(id, p.name, revision)

    async def _intact_project(self, id: str) -> Project | None:
        """One project's damaged events must not hold up the others."""
        try:
            return await asyncio.to_thread(self._installation.project, id)
        except ScholarError as error:
            if error.code is not Code.RECORD_CORRUPT:
                raise
            log.error("a project cannot go on", project=id, reason=error.message)
            return None

    @property
    def check_starter(self) -> Delivery:
        return Delivery("checks", self._start_queued_checks, DELIVERIES["checks"])

    async def _start_queued_checks(self, entries: Sequence[Entry]) -> None:
        for stream in {entry.stream for entry in entries if entry.type == RunQueued.__name__}:
            await self._start_checks(stream)

    async def _start_checks(self, stream: str) -> bool:
        """Returns whether any run needs a workflow. Starting a running one does nothing."""
        known = await asyncio.to_thread(repository, self._installation, str(CHECKS.id_in(stream)))
        runs = [run for run in known.runs if run.open_attempts and not run.request.attended]
        for run in runs:
            await self._messenger.start_checks(known.id, run.number)
        return bool(runs)

    async def run(self, every: float) -> NoReturn:
        while True:
            try:
                await self.reconcile()
            except (ScholarError, RPCError) as error:
                log.warning("could not reconcile, and will try again", reason=str(error))
            except Exception:
                log.exception("could not reconcile, and will try again")
            await asyncio.sleep(every)

    async def reconcile(self) -> None:
        await self._reconcile_projects()
        for scope, id in await asyncio.to_thread(
            open_follow_ups, self._installation.record.database
        ):
            await self._messenger.start_assignment(scope, id, "Follow-up")
        heads = await asyncio.to_thread(self._installation.record.revisions, CHECKS.prefix)
        for stream, revision in heads.items():
            if self._checked.get(stream) != revision and not await self._start_checks(stream):
                self._checked[stream] = revision

    async def _reconcile_projects(self) -> None:
        database = self._installation.record.database
        rows = await asyncio.to_thread(list_projects, database)
        rows = [row for row in rows if self._at_rest.get(row.id) != row.revision]
        errands = await asyncio.to_thread(open_errands, database)
        if not rows and not errands:
            return
        # The list lags a little. That is harmless, since starting a running workflow does nothing.
        listed = self._messenger.client.list_workflows("ExecutionStatus = 'Running'")
        running = {execution.id async for execution in listed}
        for errand in errands:
            if names.assignment_workflow_id(errand.id, errand.id) not in running:
                log.info("starting a missing workflow", errand=errand.id)
                await self._messenger.start_assignment(errand.id, errand.id, errand.label)
        for row in rows:
            if (p := await self._intact_project(row.id)) is None:
                continue
            action = signpost(p)
            if not action.needs_workflow:
                self._at_rest[row.id] = row.revision
            elif names.project_workflow_id(p.id) not in running:
                log.info("starting a missing workflow", project=p.id)
                await self._messenger.wake(p.id, p.name, row.revision)
            else:
                due = action.assignment
                if due and names.assignment_workflow_id(p.id, due.id) not in running:
                    await self._messenger.start_assignment(p.id, due.id, action.reason)
                for job in action.jobs:
                    if names.job_workflow_id(p.id, job) not in running:
                        await self._messenger.start_job(p.id, p.jobs[job].spec)
