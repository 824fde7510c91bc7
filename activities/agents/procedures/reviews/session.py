"""One review from start to finish: the lead, the specialists, their escalations, the verdict."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from activities.agents.context import AgentTask, ProcedureContext
from activities.agents.procedures.reviews.prompt_specs import (
    ASSESS,
    CLOSE,
    FOLLOW_UP,
    MEMBER,
    TRIAGE,
    ReviewScope,
)
from activities.agents.prompt_specs import PromptSpec
from activities.agents.tools.files import ReadArguments, TextPage, excerpt, listing, split_lines
from domain.core.values import Blob, Tree, Value
from domain.literature.perspectives import REVIEWERS, seats
from domain.teams.answers import Assessment, FollowUp
from domain.teams.proceedings import MissingOpinion, Opinion, Proceedings
from domain.teams.reports import TeamReview, report, summary
from domain.teams.subjects import ReviewRequest
from domain.teams.wording import WORDS

T = TypeVar("T", bound=Value)
_LEAST_WORTH_SHOWING = 1024


class _Terms(Value):
    """Fixed at the start. Answers are found by their place in a conversation, which these set."""

    rounds: int
    members: int


class ReviewSession:
    def __init__(self, context: ProcedureContext, request: ReviewRequest) -> None:
        self._desk, self._request, self._team = context, request, request.team
        terms = _Terms(
            rounds=context.settings.teams.rounds,
            members=context.settings.panels.members if context.has_panels else 0,
        )
        self._terms = context.once("terms", _Terms, lambda: terms)
        self._review = Proceedings()
        self._latest: dict[str, AgentTask[Any]] = {}
        """Each expert's last message."""

    def hold(self) -> TeamReview:
        briefs = self._triage()
        self._hear(0, {id: self._message(id, ASSESS, 0, brief=b) for id, b in briefs.items()})
        for round in range(1, self._terms.rounds + 1):
            due = self._review.due(round).items()
            self._hear(round, {id: self._message(id, FOLLOW_UP, round, asked=qs) for id, qs in due})
        self._hear_panel()
        self._close()
        review, models = self._review, self._desk.models_used
        return TeamReview(
            verdict=review.verdict,
            summary=summary(review),
            proceedings=review,
            report=self._desk.blobs.put(report(self._request, review, models).encode()),
            models=models,
        )

    def _triage(self) -> dict[str, str]:
        """The brief of each expert who is to read. A lead with no specialists reads alone."""
        lead = self._team.lead.id
        if not self._team.specialists:
            return {lead: ""}
        triage = self._desk.ask(self._message(lead, TRIAGE, 0))
        self._review = self._review.but(triage=triage)
        return {referral.expert: referral.brief for referral in triage.called}

    def _hear(
        self, round: int, tasks: Mapping[str, AgentTask[Assessment] | AgentTask[FollowUp]]
    ) -> None:
        if not tasks:
            return
        asked: list[AgentTask[Any]] = list(tasks.values())
        outcomes = self._desk.ask_all(f"round-{round}", asked, needs_one=round == 0)
        for id, outcome in zip(tasks, outcomes, strict=True):
            if outcome.problem:
                self._review = self._review.failed(id, outcome.problem)
            elif answer := outcome.answer:
                self._review = self._review.heard(id, answer, self._team.routes_from(id), round)

    def _hear_panel(self) -> None:
        """Its members see none of the team's findings, so that theirs are independent."""
        views = seats(REVIEWERS, self._terms.members)
        if not views:
            return
        members = [
            AgentTask(
                f"panel-{view.name}",
                f"Reviewer panel: {view.name}",
                MEMBER,
                {**self._shared, "view": view},
                files=self._request.subject.files,
                given=self._remit(None),
            )
            for view in views
        ]
        opinions, absences = list(self._review.opinions), []
        outcomes = self._desk.ask_all("panel", members, as_panel=True, needs_one=False)
        for view, outcome in zip(views, outcomes, strict=True):
            if outcome.problem:
                absences.append(MissingOpinion(by=f"panel/{view.name}", problem=outcome.problem))
            elif outcome.answer:
                opinions.append(Opinion(by=f"panel/{view.name}", findings=outcome.answer.findings))
        self._review = self._review.but(opinions=tuple(opinions), absences=tuple(absences))

    def _close(self) -> None:
        """The findings and the verdict stand without it, so its failure loses no review."""
        lead = self._team.lead.id
        if not self._review.has_failed(lead):
            task = self._message(lead, CLOSE, self._terms.rounds, reasons=summary(self._review))
            [outcome] = self._desk.ask_all("closing", [task], needs_one=False)
            self._review = self._review.but(closing=outcome.answer)

    def _message(self, id: str, kind: PromptSpec[T], round: int, **values: object) -> AgentTask[T]:
        """Continues the expert's conversation, or begins it."""
        team, earlier = self._team, self._latest.get(id)
        expert = next(expert for expert in team.manifest.experts if expert.id == id)
        values |= self._shared | {
            "expert": expert,
            "routes": team.routes_from(id),
            "may_escalate": round < self._terms.rounds,
            "review": self._review,
            "is_new": earlier is None,
            "has_assessed": any(opinion.by == id for opinion in self._review.opinions),
        }
        is_lead = expert == team.lead
        self._latest[id] = task = (
            earlier.then(kind, values)
            if earlier
            else AgentTask(
                f"expert-{id}",
                f"{'Lead' if is_lead else 'Specialist'}: {id}",
                kind,
                values,
                parent=None if is_lead else f"expert-{team.lead.id}",
                continuable=True,
                model_hint=expert.model_hint,
                files=self._request.subject.files,
                given=self._remit(id),
            )
        )
        return task

    def _remit(self, id: str | None) -> Blob:
        remit = ReviewScope(
            specialists=tuple(expert.id for expert in self._team.specialists),
            routes=tuple(self._team.routes_from(id)) if id else (),
            omitted=tuple(omission.path for omission in self._request.subject.omissions),
        )
        return self._desk.blobs.put_value(remit)

    @cached_property
    def _shared(self) -> dict[str, object]:
        """What every reviewer's first prompt holds."""
        subject, settings = self._request.subject, self._desk.settings.teams
        tree = self._desk.blobs.read_value(subject.files, Tree)
        return {
            "team": self._team,
            "subject": subject,
            "focus": self._request.focus,
            "project": self._desk.terms.project,
            "language": WORDS[self._team.manifest.language]["language"],
            "listing": listing(tree, "", 0, settings.page_size),
            "opening": list(self._opening(tree, settings.max_shown)),
            "steps": self._desk.settings.agents.max_steps,
        }

    def _opening(self, tree: Tree, room: int) -> Iterator[tuple[str, TextPage]]:
        files = {file.path: file for file in tree.files}
        for number, path in enumerate(self._request.subject.opening):
            if number and room < _LEAST_WORTH_SHOWING:
                return
            lines = split_lines(self._desk.blobs.read(files[path].blob))
            page = excerpt(lines, ReadArguments(path=path), room)
            room -= len(page.text.encode())
            yield path, page
