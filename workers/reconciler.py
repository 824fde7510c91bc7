"""Keeps Temporal in step with the log: wakes projects on commits, and starts what is missing."""

import asyncio
from collections.abc import Sequence
from typing import NoReturn

import structlog
from temporalio.service import RPCError

from activities.checks.orders import load_repository
from activities.installation.installation import Installation
from domain.checks.runs import CHECKS, RunQueued
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.process.decide import PROJECTS
from domain.process.dispatch import NEXT_IN_LINE
from domain.process.events import AttemptStarted
from domain.process.next_action import next_action
from domain.process.project import Project
from outbox.nodes import open_follow_ups, open_standalone_tasks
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
        reported = [e for e in entries if e.actor.kind == "system"]
        for stream, revision in {e.stream: e.revision for e in reported}.items():
            if (id := PROJECTS.id_in(stream)) and (p := await self._intact_project(id)):
                # A job's start is news only in a wide experiment, where it makes room in the line.
                types = {e.type for e in reported if e.stream == stream}
                if types != {AttemptStarted.__name__} or len(p.running) > NEXT_IN_LINE // 2:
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
        known = await asyncio.to_thread(
            load_repository, self._installation, str(CHECKS.id_in(stream))
        )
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
            await self._messenger.start_follow_up(scope, id)
        heads = await asyncio.to_thread(self._installation.record.revisions, CHECKS.prefix)
        for stream, revision in heads.items():
            if self._checked.get(stream) != revision and not await self._start_checks(stream):
                self._checked[stream] = revision

    async def _reconcile_projects(self) -> None:
        database = self._installation.record.database
        rows = await asyncio.to_thread(list_projects, database)
        rows = [row for row in rows if self._at_rest.get(row.id) != row.revision]
        standalone_tasks = await asyncio.to_thread(open_standalone_tasks, database)
        if not rows and not standalone_tasks:
            return
        # The list lags a little. That is harmless, since starting a running workflow does nothing.
        running = {execution.id for execution in await self._messenger.running()}
        for task in standalone_tasks:
            if names.workflow_id(names.standalone_type(task.id), task.id) not in running:
                log.info("starting a missing workflow", task=task.id)
                await self._messenger.start_standalone(task.id, task.label)
        for row in rows:
            if (p := await self._intact_project(row.id)) is None:
                continue
            if not (action := next_action(p)).needs_workflow:
                self._at_rest[row.id] = row.revision
                continue
            needed = ["Project", *["Experiment"] * bool(action.jobs)]
            needed += filter(None, [names.phase_of(action)])
            if any(names.workflow_id(type, p.id) not in running for type in needed):
                log.info("starting a missing workflow", project=p.id)
                await self._messenger.wake(p.id, p.name, None)
            if jobs := [j for j in action.jobs if names.workflow_id("Job", p.id, j) not in running]:
                await self._messenger.report_missing_jobs(p.id, jobs)
