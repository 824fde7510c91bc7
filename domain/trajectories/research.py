"""The research trajectory: each event of a project, as a line that any member may read."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import assert_never, cast

from domain.core.amounts import duration, size
from domain.core.log import Entry
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.core.values import Value
from domain.literature.works import FrozenCorpus
from domain.process import events as e
from domain.process.decide import PROJECTS
from domain.study.notes import Note

_NAMED = 3
_NOTE_WIDTH = 300


class ResearchEntry(Value):
    cursor: int
    """The event's revision."""
    time: datetime
    type: str
    actor: Actor
    text: str


def research_entry(entry: Entry) -> ResearchEntry:
    return ResearchEntry(
        cursor=entry.revision,
        time=datetime.fromisoformat(entry.time),
        type=entry.type,
        actor=entry.actor,
        text=line(cast(e.ProjectEvent, PROJECTS.event_of(entry))),
    )


def line(event: e.ProjectEvent) -> str:
    return " ".join(_describe(event).split())


def _describe(event: e.ProjectEvent) -> str:
    match event:
        case e.ProjectCreated():
            return f'Created "{event.name}", with {event.pi} as its PI.'
        case e.MemberAssigned():
            return f"{event.person} now has the role {event.role}."
        case e.MemberRemoved():
            return f"{event.person} is no longer a member."
        case e.StateChanged():
            return f"{event.previous} → {event.state}"
        case e.ProjectParked():
            return f"Parked. {event.problem.error()}"
        case e.ProjectResumed():
            return "No longer parked."
        case e.RetryRequested():
            return "Asked for a retry."
        case e.ProjectEnded():
            return f"Ended as {event.state}{_because(event.reason)}"
        case e.ProjectArchived():
            return "Archived."
        case e.ProjectRestored():
            return "Brought back from the archive."
        case e.WorkFailed():
            what = f"The step `{event.step}`" if event.step else "The machinery"
            return f"{what} failed with {event.problem.code}."

        case e.InterviewOpened():
            return "The interview began."
        case e.QuestionAnswered():
            return f"{'Answered' if event.answer else 'Skipped'} the question `{event.topic}`."
        case e.BriefConfirmed():
            return f"{event.by} confirmed the brief."
        case e.InterviewClosed():
            return "The brief is in a study.toml from here on."
        case e.MaterialImported(material=material):
            return f"Imported {material.id} ({material.kind}, {size(material.size)})."
        case e.MaterialAdopted():
            return f"{event.by} adopted {event.material}."
        case e.PanelsAllowed():
            return f"{event.by} {'allowed' if event.allowed else 'turned off'} panels."
        case e.NoteKept():
            return _note(event.note)

        case e.StudySubmitted():
            return f'Submitted a version of the study "{event.draft.study.name}".'
        case e.StudyEndorsed():
            return f"{event.by} approved the study ahead of its gates{_because(event.reason)}"
        case e.AmendmentWithdrawn():
            return "The amendment was withdrawn, and the approved study stands."
        case e.GateOpened(gate=gate):
            return f"Opened the {gate.kind} gate {gate.id}."
        case e.GateApproved():
            how = "" if event.basis == "decision" else f" through {event.basis}"
            return f"{event.by} approved {event.gate}{how}{_because(event.reason)}"
        case e.GateRejected():
            return f"{event.by} rejected {event.gate}{_because(event.reason)}"
        case e.GateRevised():
            return f"{event.by} sent back {event.gate}{_because(event.reason)}"
        case e.GateWithdrawn():
            return f"Withdrew {event.gate}, since its question no longer stands."

        case e.CorpusFrozen():
            return _corpus(event.corpus)
        case e.IdeasProposed(proposal=proposal):
            ideas = (
                f'{number}. "{idea.card.title}" ({idea.audit.verdict})'
                for number, idea in enumerate(proposal.ideas, start=1)
            )
            return f"Agents proposed {_count(len(proposal.ideas), 'idea')}: {'; '.join(ideas)}."
        case e.IdeaChosen():
            return f"Chose idea {event.number}."
        case e.PreflightPassed():
            return f"The preflight passed {_count(len(event.checks), 'check')}."
        case e.ContractApproved(contract=contract):
            jobs, tests = len(contract.jobs), len(contract.comparisons)
            held = f"{_count(jobs, 'job')} and {_count(tests, 'comparison')}"
            return f"Contract {contract.version} is in force, with {held}."
        case e.ContractVoided():
            return f"{event.by} voided contract {event.version}{_because(event.reason)}"
        case e.BudgetSet(job_hours=hours):
            return f"Jobs may take {hours:g} hours in all." if hours else "Jobs have no time limit."
        case e.ModelBudgetExhausted(shortfall=short):
            return f"The next request of {event.assignment} could pass {_limits(short.limits)}."
        case e.ModelBudgetSet():
            return f"Agents may spend {_limits(event.limits)}."

        case e.RoundEnded(round=tried):
            return f"The engineer's round {tried.number} ended: {tried.outcome}."
        case e.ExperimentProposed(proposal=engineered):
            changed = _count(len(engineered.version.files), "changed file")
            return f"Proposed an experiment, with {changed} and {engineered.sizing.seeds} seeds."
        case e.PilotRequested(pilot=pilot):
            return f"Asked for pilot {pilot.number}, with {_count(len(pilot.jobs), 'job')}."
        case e.JobsQueued():
            return f"Queued {_jobs([job.id for job in event.jobs])}."
        case e.JobsWithdrawn():
            return f"Withdrew {_jobs(event.jobs)}."
        case e.AttemptStarted():
            return f"Job {event.job} started{f' attempt {event.attempt}' * (event.attempt > 1)}."
        case e.AttemptLost(preempted=True):
            return f"Job {event.job} was pre-empted after {duration(event.seconds)}."
        case e.AttemptLost():
            return f"Job {event.job} lost attempt {event.attempt} after {duration(event.seconds)}."
        case e.JobCancelRequested():
            return f"Asked to cancel job {event.job}."
        case e.JobEnded():
            how = "was cancelled" if event.outcome == "cancelled" else event.outcome
            took = f" after {duration(event.result.seconds)}" if event.result else ""
            why = f" with {event.problem.code}" if event.problem and how == "failed" else ""
            return f"Job {event.job} {how}{why}{took}."
        case e.JobDropped():
            return f"{event.by} went on without job {event.job}{_because(event.reason)}"
        case e.BaselineChecked(misses=misses):
            missed = ", ".join(dict.fromkeys(miss.metric for miss in misses))
            return f"The baseline ran, and missed {f'on {missed}' if missed else 'no expectation'}."
        case e.BaselineAccepted():
            return f"{event.by} accepted the baseline{_because(event.reason)}"

        case e.EvidenceAnalysed(analysis=analysis):
            verdicts = Counter(claim.verdict for claim in analysis.claims)
            tally = ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items()) or "no claims"
            if analysis.reproduction:
                tally = f"the reproduction's verdict is {analysis.reproduction.verdict}"
            return f"Accepted {_count(len(analysis.evidence), 'run')} as evidence: {tally}."
        case e.ProseDrafted(prose=prose):
            return f"The writer drafted {', '.join(prose.sections)}."
        case e.ManuscriptBuilt(manuscript=manuscript):
            return f"Built the manuscript, with {_count(len(manuscript.warnings), 'warning')}."
        case e.ManuscriptReviewed(review=review):
            if failed := ", ".join(check.name for check in review.failures):
                return f"The manuscript failed these checks: {failed}."
            return f"The manuscript passed {_count(len(review.checks), 'check')}."
        case e.ManuscriptCritiqued(critique=critique):
            return f"The team {critique.team} reviewed the manuscript: {critique.verdict}."
        case e.RerunsChosen():
            return f"Chose {_count(len(event.jobs), 'job')} to run again."
        case e.KeptRunsChecked(passed=True):
            return "The checks gave the same values, so the earlier runs are kept."
        case e.KeptRunsChecked():
            return "A check did not give the same values, so the earlier runs are not kept."
        case e.RerunsDeviated():
            return "Reruns missed or failed, so the manuscript is built again to say so."
        case e.BundleSealed(bundle=bundle):
            return f"Sealed the bundle ({size(bundle.file.size)})."
        case e.BundleWithdrawn():
            return "The bundle held credentials, so it is made again without them."
        case _:
            assert_never(event)


def _note(note: Note) -> str:
    text = " ".join(note.text.split())
    cut = text if len(text) <= _NOTE_WIDTH else f"{text[:_NOTE_WIDTH]}…"
    cites = f" It cites {_first_few(note.cites)}." if note.cites else ""
    audit = f" Its novelty audit: {note.audit.verdict}." if note.audit else ""
    return f'Kept the unverified {note.kind} {note.id}: "{cut}"{cites}{audit}'


def _corpus(corpus: FrozenCorpus) -> str:
    sources = corpus.search.sources if corpus.search else ()
    asked = f" Sources: {', '.join(f'{s.source} {s.status}' for s in sources)}." if sources else ""
    return f"Froze a corpus of {_count(corpus.references, 'work')}.{asked}"


def _limits(limits: Limits) -> str:
    tokens = "the profile's tokens" if limits.tokens is None else f"{limits.tokens:,} tokens"
    return tokens if limits.usd is None else f"{tokens} or ${limits.usd:,.2f}"


def _jobs(ids: Sequence[str]) -> str:
    return f"{_count(len(ids), 'job')}: {_first_few(ids)}"


def _first_few(ids: Sequence[str]) -> str:
    more = len(ids) - _NAMED
    return ", ".join(ids[:_NAMED]) + (f" and {more} more" if more > 0 else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _because(reason: str | None) -> str:
    return f': "{reason}"' if reason else "."
