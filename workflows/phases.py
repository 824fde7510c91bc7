"""The phases of a study, apart from its experiment. The project starts each when it is due.

A phase lists its work in order, and skips whatever the log does not call for. So it can be started
at any point, and an amendment or a retry only starts it again.
"""

import asyncio
from abc import ABC, abstractmethod

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.core import messages as m
from activities.definitions.projects import ProjectActivities
from activities.definitions.steps import StepActivities
from domain.study.states import AgentStep, Step
from workflows import names
from workflows.agents import run_assignment
from workflows.calls import Activity, call, call_briefly, is_long, park, parked, was_not_taken


class Phase(ABC):
    """What all phases share. A subclass gives its `work`, as calls of `agents` and `step`."""

    def __init__(self) -> None:
        self._is_stale = True
        self._assignments: dict[str, asyncio.Task[str]] = {}
        self._results: list[str] = []

    @abstractmethod
    async def work(self) -> None: ...

    @workflow.signal(name=names.WAKE_SIGNAL, description="Reads the log again.")
    def wake(self, news: m.Wake | None = None) -> None:
        self._is_stale = True
        for id in news.ended if news else ():
            if task := self._assignments.get(id):
                task.cancel()

    async def follow_the_log(self, ref: m.ProjectRef) -> str:
        """Does the work, and again for as long as news comes meanwhile."""
        self._ref = ref
        try:
            while self._is_stale:
                await self._read()
                if self._project and is_long(self._project.limits):
                    workflow.continue_as_new(ref)
                await self.work()
        except Exception as error:
            raise await parked(ref.project, error) from error
        return " ".join(dict.fromkeys(self._results)) or "Nothing was due."

    async def agents(self, step: AgentStep) -> None:
        """Runs the project's assignment, if that is due and is of this kind."""
        due = self._project and self._project.action.assignment
        if not (due and due.step == step):
            return
        ref = m.AssignmentRef(scope=self._ref.project, assignment=due.id)
        self._assignments[due.id] = task = asyncio.create_task(run_assignment(ref, self._ref))
        await workflow.wait([task])
        del self._assignments[due.id]
        self._results.append("The study changed." if task.cancelled() else task.result())
        await self._read(clears_news=False)

    async def step(self, step: Step, activity: Activity[m.StepRef, str]) -> None:
        """Takes the step if it is due. If it fails, the project parks."""
        while (project := self._project) and project.action.step == step:
            ref = m.StepRef(project=self._ref.project, step=step, epoch=project.epoch)
            summary, route = project.action.reason, project.route
            try:
                self._results.append(
                    await call(activity, ref, project.limits, summary, route=route)
                )
            except ActivityError as error:
                if not was_not_taken(error):
                    await park(ref.project, error, ref)
                    self._results.append(f"The step `{step}` failed.")
            await self._read(clears_news=False)
            if is_long(project.limits):
                workflow.continue_as_new(self._ref)

    async def _read(self, *, clears_news: bool = True) -> None:
        self._is_stale &= not clears_news
        read = ProjectActivities.read_project
        self._project = await call_briefly(read, self._ref, "Read the next action")


@workflow.defn(name="Survey")
class SurveyWorkflow(Phase):
    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.agents("search")
        await self.step("survey", StepActivities.freeze_corpus)


@workflow.defn(name="Ideation")
class IdeationWorkflow(Phase):
    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.agents("ideate")


@workflow.defn(name="Engineering")
class EngineeringWorkflow(Phase):
    """The engineer builds the experiment. Its pilots run below the project's `Experiment`."""

    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.agents("engineer")


@workflow.defn(name="Preflight")
class PreflightWorkflow(Phase):
    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.step("preflight", StepActivities.run_preflight)


@workflow.defn(name="Analysis")
class AnalysisWorkflow(Phase):
    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.step("analyse", StepActivities.analyse)


@workflow.defn(name="Writing")
class WritingWorkflow(Phase):
    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.agents("draft")
        await self.step("write", StepActivities.build_manuscript)


@workflow.defn(name="Review")
class ReviewWorkflow(Phase):
    """Reruns come before the bundle, below `Experiment`. This phase then starts once more."""

    @workflow.run
    async def run(self, ref: m.ProjectRef) -> str:
        return await self.follow_the_log(ref)

    async def work(self) -> None:
        await self.step("review", StepActivities.check_manuscript)
        await self.agents("critique")
        await self.step("bundle", StepActivities.seal_bundle)
