"""A project's workflow: it starts each phase, waits at the gates, and takes commands.

It holds no fact of its own. A new run, or a new Temporal store, picks up from the log.
"""

import contextlib
from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError

from activities.core import messages as m
from activities.definitions.projects import ProjectActivities
from domain.core.signatures import Signed
from workflows import names
from workflows.agents import end_assignment
from workflows.calls import call_briefly, is_long, parked, problem_of
from workflows.children import Children
from workflows.details import awaited, describe

_GATE_TIMER = timedelta(days=365)


@workflow.defn(name="Project")
class ProjectWorkflow:
    @workflow.init
    def __init__(self, ref: m.ProjectRef) -> None:
        self._ref, self._children = ref, Children(ref.project)
        self._is_stale = True
        self._project: m.ProjectSnapshot | None = None
        self._refusal: str | None = None
        self._told: dict[str, object] = {}
        """For each type of child, the work that it was last started or woken for."""

    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        try:
            while True:
                if project := await self._read():
                    await self._dismiss_outdated(project)
                    await self._run_phase(project)
                    await self._run_experiment(project)
                if self._is_over() or self._is_long():
                    # No command may be cut off, and one that comes now may bring new work.
                    await workflow.wait_condition(workflow.all_handlers_finished)
                    if self._is_long():
                        workflow.continue_as_new(ref)
                    if not self._is_stale:
                        return project.state if project else "There is no such project."
                await self._wait_for_news()
        except Exception as error:
            raise await parked(ref.project, error) from error

    @workflow.update(name=names.COMMAND_UPDATE, description="Commits a signed command.")
    async def command(self, signed: Any) -> m.CommandResult:
        return await self._commit(signed, gate_only=False)

    @workflow.signal(
        name=names.DECIDE_GATE_SIGNAL, description="Takes the output of `scholar gate sign`."
    )
    async def decide_gate(self, signed: Any = None, *ignored: Any) -> None:
        # A Signal has no reply, so its refusal is shown in the details.
        refusal = (await self._commit(signed, gate_only=True)).refusal
        self._refusal = f"error[{refusal.code}]: {refusal.message}" if refusal else None

    @workflow.signal(name=names.WAKE_SIGNAL, description="Reads the log again.")
    def wake(self, news: m.Wake | None = None) -> None:
        if not (news and news.revision):
            self._told.clear()  # The reconciler has found that a child is missing.
        elif self._project and news.revision <= self._project.revision:
            return
        self._is_stale = True

    async def _commit(self, message: Any, *, gate_only: bool) -> m.CommandResult:
        incoming = m.IncomingCommand(project=self._ref.project, gate_only=gate_only)
        # Anyone can send anything, and it must not fail the workflow.
        with contextlib.suppress(ValidationError):
            incoming = incoming.but(signed=Signed.model_validate(message))
        try:
            commit = ProjectActivities.commit_command
            result = await call_briefly(commit, incoming, "Check and commit a command")
        except (ActivityError, ApplicationError) as error:
            result = m.CommandResult(refusal=problem_of(error))
        self._is_stale = True
        return result

    async def _read(self) -> m.ProjectSnapshot | None:
        self._is_stale, before = False, self._project
        read = ProjectActivities.read_project
        self._project = project = await call_briefly(read, self._ref, "Read the next action")
        if project:
            workflow.set_current_details(describe(project, self._refusal))
            if not before or (before.state, before.gate) != (project.state, project.gate):
                gate = project.gate_kind
                workflow.upsert_search_attributes(
                    [
                        names.STATE.value_set(project.state),
                        names.GATE.value_set(gate) if gate else names.GATE.value_unset(),
                    ]
                )
        return project

    async def _dismiss_outdated(self, project: m.ProjectSnapshot) -> None:
        for assignment in project.outdated:
            ref = m.AssignmentRef(scope=self._ref.project, assignment=assignment.id)
            await end_assignment(ref, None)
            await self._wake(names.PHASE_OF[assignment.step], m.Wake(ended=(assignment.id,)))

    async def _run_phase(self, project: m.ProjectSnapshot) -> None:
        action, phase = project.action, names.phase_of(project.action)
        self._told = {type: x for type, x in self._told.items() if type in (phase, "Experiment")}
        if phase:
            work = (action.step, action.assignment, project.epoch)
            await self._ensure(phase, work, f"{phase}. {action.reason}")

    async def _run_experiment(self, project: m.ProjectSnapshot) -> None:
        if project.has_jobs:
            await self._ensure("Experiment", project.revision, "Experiment. Running the jobs.")
        elif self._told.pop("Experiment", None):
            await self._wake("Experiment")  # It ends when it has seen that no job is left.

    async def _ensure(self, type: str, work: object, title: str) -> None:
        """Has the child of this type see the work: by starting it, or by waking it if it runs."""

        def on_end() -> None:
            self._told.pop(type, None)
            self._is_stale = True

        if self._told.get(type) == work:
            return
        id = names.workflow_id(type, self._ref.project)
        seems_running, self._told[type] = type in self._told or id in self._children.followed, work
        # Temporal lets no workflow end with a Signal unread, so a child that takes one will act.
        if seems_running and await self._wake(type):
            return
        is_new = await self._children.start(type, self._ref, id, title, on_end)
        if not (is_new or await self._wake(type)):
            on_end()  # It was running a moment ago, and has ended since.

    async def _wake(self, type: str, news: m.Wake | None = None) -> bool:
        """Returns False if no child of this type is running."""
        child = workflow.get_external_workflow_handle(names.workflow_id(type, self._ref.project))
        try:
            await child.signal(names.WAKE_SIGNAL, news)
        except ApplicationError:
            return False
        return True

    async def _wait_for_news(self) -> None:
        project = self._project
        if project and project.action.required_by == "human" and not project.has_jobs:
            # The timer does no work: it is how the UI's timeline says what is awaited.
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._is_stale, timeout=_GATE_TIMER, timeout_summary=awaited(project)
                )
        else:
            await workflow.wait_condition(lambda: self._is_stale)

    def _is_over(self) -> bool:
        project = self._project
        return project is None or (project.action.state == "done" and not project.has_jobs)

    def _is_long(self) -> bool:
        return self._project is not None and is_long(self._project.limits)
