"""The context through which a procedure gives tasks to agents and gets their answers.

A procedure is a plain function that reads from top to bottom. Asking for an answer that the session
does not hold yet suspends it. The workflow then runs those agents, and the procedure starts over
and gets further. So it keeps no state, and whatever it must not do twice goes through `once`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, NoReturn, TypeVar

from activities.agents.harness_folders import harness_for
from activities.agents.prompt_specs import AnyPromptSpec, PromptSpec
from activities.agents.prompting import render
from activities.agents.skills import skills_for
from activities.agents.terms import AssignmentTerms, is_wanted
from activities.installation.installation import Installation
from activities.models.routing import has_model, route
from activities.settings.services import ExternalServices
from domain.core.errors import ScholarError
from domain.core.values import Blob, Problem, Value
from domain.harness.files import Harness
from domain.process.project import Project
from domain.sessions.agents import USER_FIXABLE_CODES, Agent, AgentSpec, Message
from domain.sessions.commands import AgentRequest, KeepFinding, StartAgents
from domain.trajectories.references import references_of

T = TypeVar("T", bound=Value)
U = TypeVar("U", bound=Value)


@dataclass(frozen=True)
class AgentTask(Generic[T]):
    name: str
    """Names the agent within its assignment: lower-case letters, digits and hyphens."""
    label: str
    """The title that people see. It holds no prompt."""
    kind: PromptSpec[T]
    values: Mapping[str, object]
    """The variables of the prompt's template."""
    parent: str | None = None
    """The name of the agent that called for this one."""
    continuable: bool = False
    model_hint: str | None = None
    snapshot: Blob | None = None
    files: Blob | None = None
    workspace: Blob | None = None
    harness: Harness | None = None
    """Default: the one that the profile gives the role, if any."""
    conduct: str = "conduct"
    """The name of the template of the agent's system instructions."""
    substrate: str | None = None
    given: Blob | None = None
    references: tuple[str, ...] = ()
    earlier: tuple[AnyPromptSpec, ...] = field(default=(), repr=False)

    def then(
        self, kind: PromptSpec[U], values: Mapping[str, object], files: Blob | None = None
    ) -> "AgentTask[U]":
        """The next message to the same agent, which still has its conversation.

        It keeps its files too, unless it is given others.
        """
        assert self.continuable, "only a continuable agent takes a second message"
        following: AgentTask[Any] = self
        earlier = (*self.earlier, self.kind)
        return replace(following, kind=kind, values=values, earlier=earlier, files=files)


@dataclass(frozen=True)
class TaskOutcome(Generic[T]):
    """How an agent's task ended. Exactly one of `answer` and `problem` is set."""

    task: AgentTask[T]
    answer: T | None
    problem: Problem | None


@dataclass
class Suspended(Exception):
    """Ends one pass of a procedure, and tells its workflow what to wait for. It is no error."""

    agents: Sequence[AgentSpec] = ()
    concurrency: int = 1
    until: Literal["all agents", "any agent", "jobs"] = "all agents"


class _Failures(Value):
    problems: dict[str, Problem]


class ProcedureContext:
    def __init__(
        self, installation: Installation, services: ExternalServices, terms: AssignmentTerms
    ) -> None:
        self.installation, self.services, self.terms = installation, services, terms
        self.blobs, self.settings = installation.blobs, installation.settings

    @property
    def project(self) -> Project:
        assert self.terms.project is not None, "a standalone task has no project"
        return self.terms.project

    @property
    def has_panels(self) -> bool:
        """Whether panels may run: the profile must enable them, and the PI must allow them."""
        p = self.terms.project
        return self.settings.panels.enabled and p is not None and p.panels_allowed

    @property
    def models_used(self) -> tuple[str, ...]:
        agents = self.installation.session(self.terms.scope).agents.values()
        ours = (agent for agent in agents if agent.spec.assignment == self.terms.assignment)
        return tuple(dict.fromkeys(model for agent in ours for model in agent.models))

    def is_wanted(self) -> bool:
        return is_wanted(self.installation, self.terms)

    def has_model(self, role: str) -> bool:
        return has_model(self.services, role, self.terms.models)

    def ask(self, task: AgentTask[T]) -> T:
        """Gets one agent's answer. Its failure fails the assignment, and a retry resumes here."""
        return self.ask_each([task])[0]

    def ask_each(self, tasks: Sequence[AgentTask[T]]) -> list[T]:
        """Runs the tasks side by side and gives their answers. All must succeed."""
        outcomes = self._outcomes(tasks, as_panel=False)
        if failed := next((outcome for outcome in outcomes if outcome.problem), None):
            raise _failure(failed)
        return [outcome.answer for outcome in outcomes if outcome.answer is not None]

    def ask_all(
        self,
        name: str,
        tasks: Sequence[AgentTask[T]],
        *,
        as_panel: bool = False,
        needs_one: bool = True,
    ) -> list[TaskOutcome[T]]:
        """Runs the tasks side by side. Once any has succeeded, the others' failures are final.

        With `needs_one`, the assignment fails if all do. `as_panel` applies the panels' limits.
        """

        def absences() -> _Failures:
            outcomes = self._outcomes(tasks, as_panel=as_panel)
            for outcome in outcomes:
                if outcome.problem and outcome.problem.code in USER_FIXABLE_CODES:
                    raise _failure(outcome)
            if needs_one and outcomes and all(outcome.problem for outcome in outcomes):
                raise _failure(outcomes[0])
            return _Failures(problems={o.task.name: o.problem for o in outcomes if o.problem})

        absent = self.once(name, _Failures, absences).problems
        present = self._outcomes([t for t in tasks if t.name not in absent], as_panel=as_panel)
        found = {outcome.task.name: outcome for outcome in present}
        return [found.get(t.name) or TaskOutcome(t, None, absent[t.name]) for t in tasks]

    def first_completed(self, agents: Sequence[AgentSpec]) -> NoReturn:
        """Suspends the procedure until any one of these running agents has ended."""
        raise Suspended(agents, len(agents), "any agent")

    def wait_for_jobs(self) -> NoReturn:
        """Suspends the procedure until the pilot that it has asked for has ended."""
        raise Suspended(until="jobs")

    def start(self, tasks: Sequence[AgentTask[Any]]) -> list[AgentSpec]:
        """Starts an agent on each task, without waiting. See `first_completed`."""
        return self._start([self._request(task, as_panel=False) for task in tasks])

    def _start(self, requests: Sequence[AgentRequest]) -> list[AgentSpec]:
        command = StartAgents(requests=tuple(requests), generation=self.terms.generation)
        self.installation.tell_session(self.terms.scope, command)
        return [request.spec for request in requests]

    def files_of(self, task: AgentTask[T]) -> Blob:
        """The agent's files when it answered this task."""
        agent = self.installation.session(self.terms.scope).agents[self._id(task.name)]
        files = agent.handed_in[len(task.earlier)]
        assert files is not None, "the task has files"
        return files

    def once(self, name: str, type: type[T], make: Callable[[], T]) -> T:
        """Calls `make` on the first pass, and gives its stored result on every later one."""
        scope, assignment = self.terms.scope, self.terms.assignment
        if (assignment, name) not in self.installation.session(scope).findings:
            finding = self.blobs.put_value(make())
            kept = KeepFinding(assignment=assignment, name=name, finding=finding)
            self.installation.tell_session(scope, kept)
        return self.blobs.read_value(
            self.installation.session(scope).findings[assignment, name], type
        )

    def _outcomes(self, tasks: Sequence[AgentTask[T]], *, as_panel: bool) -> list[TaskOutcome[T]]:
        agents = self.installation.session(self.terms.scope).agents
        known = [(task, agents.get(self._id(task.name))) for task in tasks]
        outcomes = [agent and self._outcome(task, agent) for task, agent in known]
        requests = [
            self._request(t, as_panel) for t, done in zip(tasks, outcomes, strict=True) if not done
        ]
        if requests:
            limits = self.settings.panels if as_panel else self.settings.agents
            raise Suspended(self._start(requests), limits.concurrency)
        return [outcome for outcome in outcomes if outcome]

    def _outcome(self, task: AgentTask[T], agent: Agent) -> TaskOutcome[T] | None:
        if len(agent.outputs) > (number := len(task.earlier)):
            return TaskOutcome(
                task, self.blobs.read_value(agent.outputs[number], task.kind.answer), None
            )
        if agent.status == "failed" and agent.generation >= self.terms.generation:
            return TaskOutcome(task, None, agent.problem)
        return None

    def _request(self, task: AgentTask[T], as_panel: bool) -> AgentRequest:
        p, panels = self.terms.project, self.settings.panels
        # A missing model or key is the assignment's fault, and no gap in a panel.
        route(self.services, task.kind.role, self.terms.models, task.model_hint)
        skills = skills_for(p.study.brief.domain, p.study.brief.venue) if p else ()
        harness = task.harness or harness_for(task.kind.role, self.settings.harness)
        instructions = render(task.conduct, skills=skills, harness=harness, runs=task.workspace)
        spec = AgentSpec(
            id=self._id(task.name),
            assignment=self.terms.assignment,
            parent=self._id(task.parent) if task.parent else self.terms.assignment,
            role=task.kind.role,
            label=task.label,
            mode="continuable" if task.continuable else "one-shot",
            model_hint=task.model_hint,
            instructions=self.blobs.put(instructions.encode()),
            snapshot=task.snapshot,
            files=task.files,
            workspace=task.workspace,
            harness=self.blobs.put_value(harness) if harness.files else None,
            substrate=task.substrate,
            given=task.given,
            seconds=panels.timeout if as_panel else None,
            max_output=panels.max_output if as_panel else None,
            references=(*references_of(p, self.terms.procedure, task.files), *task.references),
        )
        prompt = self.blobs.put(render(task.kind.name, **task.values).encode(errors="replace"))
        files = task.files if task.earlier else None
        message = Message(kind=task.kind.name, prompt=prompt, files=files)
        return AgentRequest(spec=spec, message=message, number=len(task.earlier))

    def _id(self, name: str) -> str:
        return f"{self.terms.assignment}.{name}"


def failures_in_words(outcomes: Sequence[TaskOutcome[T]]) -> tuple[str, ...]:
    return tuple(f"{o.task.label}: {o.problem.error()}" for o in outcomes if o.problem)


def _failure(outcome: TaskOutcome[T]) -> ScholarError:
    assert outcome.problem is not None
    return ScholarError(outcome.problem.code, f"{outcome.task.label}: {outcome.problem.message}")
