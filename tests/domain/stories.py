"""Drives a project through the real rules, with no I/O, so that a test reads as a story."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.core.people import SYSTEM, Actor
from domain.core.spending import Charge, Shortfall
from domain.core.values import Blob, Problem
from domain.literature.ideas import AuditedIdea, IdeaCard, IdeaProposal, NoveltyAudit, Scores
from domain.literature.works import FrozenCorpus, Search
from domain.process import commands as c
from domain.process.assignments import engineering_inputs, idea_inputs, search_inputs
from domain.process.decide import decide
from domain.process.dispatch import may_start
from domain.process.evolve import evolve
from domain.process.next_action import next_action
from domain.process.project import Project
from domain.study.claims import Analysis
from domain.study.engineering import ChecksSummary, CodeVersion, ProposedExperiment, Sizing
from domain.study.jobs import JobResult
from domain.study.labels import labels_of
from domain.study.papers import AgentProse, Bundle, Check, Critique, Manuscript, Review
from domain.study.plans import Environment, design_of, plan_of
from domain.study.repositories import Repository
from domain.study.study_file import study_of
from domain.study.submissions import Staffing, Submission
from tests.servers.casts.engineering import PROTOCOL

PI = Actor(kind="person", name="ada")


def refused(code, act, *arguments, **options):
    with pytest.raises(ScholarError) as caught:
        act(*arguments, **options)
    assert caught.value.code is code, caught.value
    return caught.value.message


def blob(text):
    return Blob(sha256=hashlib.sha256(text.encode()).hexdigest(), size=len(text))


def experiment(**changes):
    return {
        "command": ["python", "train.py", "--seed", "{seed}"],
        "seeds": [1, 2, 3],
        "arms": {"baseline": ["--shift", "0"], "shifted": ["--shift", "1"]},
        "metrics": [{"name": "accuracy", "better": "higher"}],
        **changes,
    }


def submission(code="code", **changes):
    """A pinned study. `changes` are top-level keys of study.toml; None leaves one out."""
    written = {
        "name": "Shifted copies",
        "brief": {"problem": "Do shifted copies help?"},
        "idea": {"hypothesis": "They raise accuracy."},
        "experiment": None if "experiments" in changes else experiment(),
        "release": {"rerun": "none"},
        **changes,
    }
    study = study_of({k: v for k, v in written.items() if v is not None})
    environment = Environment(program="python", summary="Python 3.11", description=blob("env"))
    designs = tuple(design_of(n, x, (), environment, str) for n, x in study.all_experiments.items())
    plan = plan_of(study, blob(code), designs) if designs else None
    return Submission(
        name=study.name,
        mode=study.mode,
        brief=study.brief,
        idea=study.idea,
        plan=plan,
        labels=plan and labels_of(study, plan),
        site=blob("site") if designs else None,
        corpus=blob("corpus"),
    )


def staffed(study=None, sources=("arxiv",), **staffing):
    """A study whose agents search, write and review."""
    staff = {"sections": ("discussion",), "team": blob("team"), "revisions": 1, **staffing}
    return (study or submission()).but(sources=sources or None, staffing=Staffing(**staff))


def engineered(**changes):
    """A study with code, whose experiment our engineer builds."""
    [frame] = submission().plan.experiments
    terms = {"protected": (), "exclude": (), "rounds": 2, "pilot_seeds": 2, "max_seeds": 2}
    own = Repository(
        code=blob("code"), frame=frame, site=blob("site"), budget={}, release={}, **terms
    )
    study = submission(experiment=None, **changes)
    return study.but(repository=own, staffing=Staffing(engineer=True))


def version(code):
    checks = ChecksSummary(verdict="passed")
    return CodeVersion(
        summary="", code=blob(code), patch=blob(""), files=(), protocol=PROTOCOL, checks=checks
    )


def critique(verdict="go"):
    return Critique(
        team="paper-review",
        verdict=verdict,
        summary=(),
        asks_for_changes=verdict != "go",
        report=blob(verdict),
        models=("m",),
    )


def idea(hypothesis, verdict="no match found"):
    texts = dict.fromkeys(
        ["title", "hypothesis", "gap", "difference", "falsified_by", "experiment"], hypothesis
    )
    scores = dict.fromkeys(Scores.model_fields, 3)
    card = IdeaCard(**texts, nearest_work=(), scores=scores, queries=("q",))
    return AuditedIdea(card=card, audit=NoveltyAudit(verdict=verdict, reason=""))


def rising(spec):
    return {"accuracy": 0.5 + spec.seed / 100 + (spec.arm != "baseline") * (0.2 + spec.seed / 999)}


class Story:
    """`project` is the state so far, and `events` is all that led to it."""

    def __init__(self):
        self.project = Project("study")
        self.events = []
        self.now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def do(self, command, actor=None):
        self.now += timedelta(seconds=1)
        actor = actor or (SYSTEM if isinstance(command, c.Report) else PI)
        events = decide(self.project, command, Context(actor, self.now))
        for event in events:
            self.project = evolve(self.project, event)
        self.events += events
        return events

    @property
    def action(self):
        return next_action(self.project)

    def submit(self, study=None, **options):
        return self.do(c.SubmitStudy(study=study or submission(), **options))

    def decide(self, decision="approve", actor=None, **options):
        gate = self.project.pending
        command = c.DecideGate(gate=gate.id, target=gate.target, decision=decision, **options)
        return self.do(command, actor)

    def startable(self):
        return [id for id in self.action.jobs if may_start(self.project, id)]

    def start(self, id):
        return self.do(c.StartAttempt(job=id, attempt=self.project.jobs[id].attempt + 1))

    def succeed(self, id, values=None, seconds=1.0, readings=None):
        job = self.project.jobs[id]
        values = values or rising(job.spec)
        result = JobResult(manifest=blob(id), log=blob("log"), values=values, seconds=seconds)
        result = result.but(readings=readings)
        return self.do(c.EndJob(job=id, attempt=job.attempt, outcome="succeeded", result=result))

    def fail(self, id, outcome="failed"):
        problem = Problem(code=Code.JOB_FAILED, message="it exited with status 1.")
        attempt = self.project.jobs[id].attempt
        return self.do(c.EndJob(job=id, attempt=attempt, outcome=outcome, problem=problem))

    def stop(self, id, shown=("accuracy",), how="cancelled"):
        """Starts a job, and ends it part-way: `cancelled`, `killed`, or `failed` by itself."""
        self.start(id)
        if how == "cancelled":
            self.do(c.CancelJob(job=id))
        result = JobResult(manifest=blob(id), log=blob("log"), values={}, seconds=1, shown=shown)
        result = result.but(interrupted=how == "killed" or None)
        outcome = "cancelled" if how == "cancelled" else "failed"
        problem = Problem(code=Code.JOB_FAILED, message="it ended early.")
        attempt = self.project.jobs[id].attempt
        self.do(c.EndJob(job=id, attempt=attempt, outcome=outcome, problem=problem, result=result))

    def finish_step(self, product=None):
        step, p = self.action.step, self.project
        product = product or self._placeholder(step)
        return self.do(c.FinishStep(step=step, epoch=p.epoch, product=product))

    def deliver(self, deliverable=None):
        due, p = self.action.assignment, self.project
        search = Search(inputs=search_inputs(p), snapshot=blob("snapshot"), queries=(), sources=())
        ideas = tuple(idea(f"Idea {len(p.remarks)}.{number}") for number in (1, 2))
        sections = dict.fromkeys(p.study.staff.sections, blob(f"draft {p.drafts}"))
        usual = {
            "search": FrozenCorpus(corpus=blob(search.inputs), references=1, search=search),
            "ideate": IdeaProposal(inputs=idea_inputs(p), ideas=ideas),
            "draft": AgentProse(sections=sections, models=("m",)),
            "critique": critique(),
            "engineer": due.step == "engineer" and self.experiment(),
        }[due.step]
        return self.do(c.FinishAssignment(assignment=due.id, deliverable=deliverable or usual))

    def experiment(self):
        p = self.project
        return ProposedExperiment(
            inputs=engineering_inputs(p, p.study) or blob("").sha256,
            base=blob("code"),
            version=version(f"version {len(p.objections)}"),
            sizing=Sizing(seeds=2, smallest_effect=0.1, rationale="So."),
        )

    def run_short(self):
        limits = self.project.limits.but(tokens=self.project.limits.tokens or 1000)
        short = Shortfall(
            limits=limits, spent=Charge(tokens=limits.tokens), wanted=Charge(tokens=9)
        )
        return self.do(c.ReportShortfall(assignment=self.action.assignment.id, shortfall=short))

    def work(self, values=rising, seconds=1.0, until=None):
        """Does what workers would, until a person is needed or the step `until` is next."""
        while True:
            if self.action.step and self.action.step != until:
                self.finish_step()
            elif self.action.assignment and self.action.code != until:
                self.deliver()
            elif startable := self.startable():
                self.start(startable[0])
                self.succeed(startable[0], values(self.project.jobs[startable[0]].spec), seconds)
            else:
                return self

    def _placeholder(self, step):
        p = self.project
        return {
            "survey": FrozenCorpus(corpus=p.study.corpus, references=0),
            "preflight": c.Preflight(checks=()),
            "analyse": Analysis(
                contract=len(p.contracts), family=0, claims=(), arms=(), evidence=()
            ),
            "write": Manuscript(pdf=blob("pdf"), files=()),
            "review": Review(checks=(Check(name="pdf", passed=True, detail=""),)),
            "bundle": Bundle(file=blob(f"bundle {len(self.events)}"), key="key"),
        }[step]


def approved(study=None):
    """A story at the moment its contract is approved."""
    story = Story()
    story.submit(study, approve=True)
    story.finish_step()
    story.finish_step()
    return story
