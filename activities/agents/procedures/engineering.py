"""The engineer's rounds (edit, check, pilot, keep or revert), then the architect's contract."""

import itertools
from collections.abc import Iterator

from activities.agents.context import AgentTask, ProcedureContext
from activities.agents.prompt_specs import PromptSpec
from activities.agents.tools.engineering import TEST_RUN, versions_in
from activities.agents.tools.literature import PASSAGE_LOOKUP
from activities.agents.tools.tool import ToolContext
from activities.agents.tools.workspace import WORKSPACE_TOOLS
from activities.installation.outputs import log_tail
from activities.workspaces.versions import VersionChecker, failures
from domain.analysis.sizing import Sizer
from domain.briefings.engineering import round_line
from domain.core.clipping import clipped
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Tree, Value, digest
from domain.process import pilots
from domain.process.assignments import engineering_inputs
from domain.process.commands import EndRound, TryPlan
from domain.process.phases import open_assignment
from domain.process.project import Project
from domain.study.engineering import (
    Account,
    CodeVersion,
    Outcome,
    ProposedExperiment,
    Round,
    Sizing,
)
from domain.study.jobs import Pilot
from domain.study.plans import Plan
from domain.study.protocols import RunProtocol, control_of, plan_for

_MOST_PATHS, _MAX_DIFF_SIZE = 150, 60_000


class Change(Value):
    summary: Account
    """For the PI: what the code now does that theirs did not, and why. A short paragraph."""
    protocol: RunProtocol | None = None
    """How to run it. Once a version has been kept, leave this out to stop with that one."""
    corrects_kept: bool = False
    """True if the kept version has a fault, such as a leak, that this one mends. It then takes that
    one's place even if it scores worse."""


class _Number(Value):
    number: int


def _check_change(context: ToolContext, change: Change) -> Iterator[str]:
    p, assignment = context.project, open_assignment(context.project)
    if assignment is None or p.study.repository is None or context.files is None:
        return  # The study has just changed, so the answer will be dropped.
    ours = [tried for tried in reversed(p.rounds) if tried.assignment == assignment.id]
    if change.protocol is None:
        latest = next((tried for tried in ours if tried.outcome == "kept" or tried.corrects), None)
        if change.corrects_kept or latest is None or latest.outcome != "kept":
            yield "No sound version works yet, so give a `protocol`."
        return
    best = next((tried.version for tried in ours if tried.outcome == "kept"), None)
    yield from versions_in(context).faults(context.files, change.protocol)
    first, fixed = change.protocol.metrics[0], best and best.protocol.metrics[0]
    if fixed and (first.name, first.better) != (fixed.name, fixed.better):
        yield f"The first metric stays `{fixed.name}` ({fixed.better}): its results have been seen."


def _check_sizing(context: ToolContext, sizing: Sizing) -> Iterator[str]:
    p = context.project
    if p.study.repository:
        pilot = p.pilots[context.read_given(_Number).number - 1]
        yield from Sizer(p, p.study.repository, pilot).faults(sizing)


_TOOLS = (*WORKSPACE_TOOLS, TEST_RUN, PASSAGE_LOOKUP)
BUILD = PromptSpec("engineer", "engineer", Change, _TOOLS, _check_change)
GO_ON = PromptSpec("engineer-again", "engineer", Change, _TOOLS, _check_change)
SIZE = PromptSpec("architect", "architect", Sizing, check=_check_sizing)


def engineer(context: ProcedureContext) -> ProposedExperiment:
    rounds = _Rounds(context)
    task, best = rounds.first_task(), None
    for number in itertools.count(1):
        change = context.ask(task)
        if change.protocol is None:
            break
        # A mended leak scores worse, and must not lose to the version that has it.
        best = None if change.corrects_kept else best
        tried = rounds.round(number, context.files_of(task), change, best)
        best = tried.version if tried.outcome == "kept" else best
        left = -number % rounds.own.rounds
        # A reproduction ends with the first version that runs, or it would be tuned.
        if best and (left == 0 or rounds.own.reproduction):
            break
        if left == 0:
            rounds.give_up(number)
        files = best.code if best and tried.outcome == "reverted" else None
        task = task.then(GO_ON, rounds.report(tried, best, left or rounds.own.rounds), files)
    assert best is not None, "the check lets it stop only with a version that is kept"
    return rounds.propose(best, last_word="" if change.protocol else change.summary)


class _Rounds:
    def __init__(self, context: ProcedureContext) -> None:
        self.context, self.id, study = context, context.terms.assignment, context.project.study
        assert study.repository is not None and study.idea is not None
        self.own, self.hypothesis = study.repository, study.idea.hypothesis
        self.versions = VersionChecker(
            context.installation, context.project.id, self.own, context.is_wanted
        )

    @property
    def p(self) -> Project:
        """The project as it is now, with the rounds that this pass has recorded."""
        return self.context.installation.project(self.context.project.id)

    def first_task(self) -> AgentTask[Change]:
        p, own, blobs, site = self.context.project, self.own, self.context.blobs, self.versions.site
        earlier = p.engineered if p.objections and p.engineered else None
        goes_on = earlier and earlier.base == own.code and p.objections[-1].how == "revised"
        start = earlier.version.code if earlier and goes_on else own.code
        ideas = p.proposal.ideas if p.proposal else ()
        paths = [file.path for file in blobs.read_value(start, Tree).files]
        values = {
            "study": p.study,
            "card": next((i.card for i in ideas if i.card.hypothesis == self.hypothesis), None),
            "own": own,
            "paths": sorted(sorted(paths, key=lambda path: path.count("/"))[:_MOST_PATHS]),
            "file_count": len(paths),
            "data": [site.reveal(pin.path) for pin in own.frame.data],
            "mounts": [site.reveal(mount) for mount in own.frame.mounts],
            "checks": self.versions.check(own.code),
            "objections": p.objections,
            "earlier": earlier,
            "goes_on": goes_on,
        }
        if not self.context.is_wanted():
            raise _outdated()
        workspace = blobs.put_value(own.workspace)
        label = "Build the experiment"
        return AgentTask(
            "engineer", label, BUILD, values, continuable=True, files=start, workspace=workspace
        )

    def round(self, number: int, code: Blob, change: Change, best: CodeVersion | None) -> Round:
        if known := next((r for r in self._rounds() if r.number == number), None):
            return known
        assert change.protocol is not None
        version = self.versions.describe(code, change.protocol, change.summary)
        if not self.context.is_wanted():
            raise _outdated()  # Its checks were cancelled, which is no fault of the code.
        version, outcome = self._try(version, best)
        tried = Round(assignment=self.id, number=number, version=version, outcome=outcome)
        tried = tried.but(corrects=change.corrects_kept)
        self._tell(EndRound(round=tried), f"round/{number}")
        return tried

    def _try(self, version: CodeVersion, best: CodeVersion | None) -> tuple[CodeVersion, Outcome]:
        if version.checks.broken:
            return version, "checks failed"
        plan = plan_for(self.own, self.hypothesis, version.code, version.protocol)
        pilot = self._pilot(plan)
        version = version.but(pilot=pilot.number)
        if pilots.pilot_status(self.p, pilot) == "failed":
            return version, "pilot failed"
        if best and pilots.score(self.p, pilot) <= pilots.score(self.p, self._pilot_at(best.pilot)):
            return version, "reverted"
        if control := control_of(plan, self.own.code):
            version = version.but(control=self._pilot(control).number)
        return version, "kept"

    def _pilot(self, plan: Plan) -> Pilot:
        """The plan's finished pilot, waited for if need be. Only a spoilt one is run again."""
        p = self.p
        pilot = pilots.latest_pilot_of(p, plan)
        standing = pilots.pilot_status(p, pilot) if pilot else None
        if pilot and standing in ("succeeded", "failed"):
            return pilot
        job = pilots.first_fault(p, pilot) if pilot and standing == "spoilt" else None
        if pilot and job and pilot.epoch == p.epoch and not job.withdrawn:
            code, cause = Code.JOB_CANCELLED, "it was cancelled."
            if job.problem:
                code, cause = job.problem.code, job.problem.message
            raise ScholarError(code, f"job {job.spec.id}: {cause}")
        if not pilots.is_waiting_for_pilot(p):
            self._tell(TryPlan(assignment=self.id, plan=plan), f"pilot/{len(p.pilots)}")
        return self.context.wait_for_jobs()

    def report(self, tried: Round, best: CodeVersion | None, left: int) -> dict[str, object]:
        p, version = self.p, tried.version
        pilot = self._pilot_at(version.pilot) if version.pilot else None
        job = pilots.first_fault(p, pilot) if pilot else None
        control = self._pilot_at(version.control) if version.control else None
        return {
            "tried": tried,
            "left": left,
            "failures": list(failures(self.context.blobs, version.checks, version.checks.broken)),
            "results": list(pilots.results(p, pilot)) if pilot else [],
            "log": log_tail(self.context.installation, p.id, job, 60) if job else "",
            "drift": pilots.baseline_drift(p, pilot, control) if pilot and control else "",
            "best": list(pilots.results(p, self._pilot_at(best.pilot))) if best else [],
        }

    def give_up(self, number: int) -> None:
        """Parks the project, once. After a retry the engineer has as many rounds again."""
        now = _Number(number=self.context.terms.generation)
        if self.context.once(f"gave-up-{number}", _Number, lambda: now) == now:
            p = self.p
            attempts = " ".join(round_line(p, tried) for tried in self._rounds()[-8:])
            raise ScholarError(
                Code.ROUNDS_EXHAUSTED,
                f"the engineer's code did not work in {number} round{'s' * (number > 1)}. "
                f"{attempts} `scholar attempts {p.id}` shows them, and a retry gives it "
                f"{self.own.rounds} more.",
            )

    def propose(self, best: CodeVersion, last_word: str) -> ProposedExperiment:
        p, blobs, pilot = self.p, self.context.blobs, self._pilot_at(best.pilot)
        control = self._pilot_at(best.control) if best.control else None
        values = {
            "study": p.study,
            "version": best,
            "last_word": last_word,
            "diff": clipped(blobs.read(best.patch).decode(errors="replace"), _MAX_DIFF_SIZE),
            "rounds": [round_line(p, tried) for tried in self._rounds()],
            "jobs": pilots.jobs_of(p, pilot),
            "drift": pilots.baseline_drift(p, pilot, control) if control else "",
            "options": Sizer(p, self.own, pilot).options(),
            "objections": p.objections,
        }
        given = blobs.put_value(_Number(number=pilot.number))
        name = f"architect-{digest(best)[:6]}"
        task = AgentTask(name, "Draft the contract", SIZE, values, given=given)
        sizing = Sizer(p, self.own, pilot).to_reproduce() or self.context.ask(task)
        inputs = engineering_inputs(self.context.project, self.context.project.study)
        assert inputs is not None
        return ProposedExperiment(
            inputs=inputs,
            base=self.own.code,
            version=best,
            sizing=self.versions.publishable_sizing(sizing),
            models=self.context.models_used,
        )

    def _rounds(self) -> list[Round]:
        return [tried for tried in self.p.rounds if tried.assignment == self.id]

    def _pilot_at(self, number: int | None) -> Pilot:
        assert number is not None, "a version that works has been piloted"
        return self.p.pilots[number - 1]

    def _tell(self, command: TryPlan | EndRound, key: str) -> None:
        if not self.context.installation.report(self.p.id, command, f"{self.id}/{key}"):
            raise _outdated()


def _outdated() -> ScholarError:
    return ScholarError(Code.CONFLICT, "the study changed while the engineer worked.")
