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
from activities.agents.tools.files import ReadArguments, TextPage, excerpt, list_folder, split_lines
from domain.core.values import Blob, Tree, Value
from domain.literature.perspectives import REVIEWERS, panel_perspectives
from domain.teams.answers import Assessment, FollowUp
from domain.teams.proceedings import ExpertOpinion, MissingOpinion, Proceedings
from domain.teams.reports import TeamReview, report, summary
from domain.teams.requests import ReviewRequest
from domain.teams.wording import WORDS

T = TypeVar("T", bound=Value)
_LEAST_WORTH_SHOWING = 1024


class _ReviewSize(Value):
    """A review's size, fixed at its start since answers are found by their place in it."""

    rounds: int
    members: int


class ReviewSession:
    def __init__(self, context: ProcedureContext, request: ReviewRequest) -> None:
        self._context, self._request, self._team = context, request, request.team
        terms = _ReviewSize(
            rounds=context.settings.teams.rounds,
            members=context.settings.panels.members if context.has_panels else 0,
        )
        self._size = context.once("terms", _ReviewSize, lambda: terms)
        self._review = Proceedings()
        self._latest: dict[str, AgentTask[Any]] = {}
        """Each expert's last message."""

    def hold(self) -> TeamReview:
        briefs = self._triage()
        self._ask_experts(
            0, {id: self._message(id, ASSESS, 0, brief=b) for id, b in briefs.items()}
        )
        for round in range(1, self._size.rounds + 1):
            due = self._review.due(round).items()
            self._ask_experts(
                round, {id: self._message(id, FOLLOW_UP, round, asked=qs) for id, qs in due}
            )
        self._ask_panel()
        self._close()
        review, models = self._review, self._context.models_used
        return TeamReview(
            verdict=review.verdict,
            summary=summary(review),
            proceedings=review,
            report=self._context.blobs.put(report(self._request, review, models).encode()),
            models=models,
        )

    def _triage(self) -> dict[str, str]:
        """The brief of each expert who is to read. A lead with no specialists reads alone."""
        lead = self._team.lead.id
        if not self._team.specialists:
            return {lead: ""}
        triage = self._context.ask(self._message(lead, TRIAGE, 0))
        self._review = self._review.but(triage=triage)
        return {referral.expert: referral.brief for referral in triage.called}

    def _ask_experts(
        self, round: int, tasks: Mapping[str, AgentTask[Assessment] | AgentTask[FollowUp]]
    ) -> None:
        if not tasks:
            return
        asked: list[AgentTask[Any]] = list(tasks.values())
        outcomes = self._context.ask_all(f"round-{round}", asked, needs_one=round == 0)
        for id, outcome in zip(tasks, outcomes, strict=True):
            if outcome.problem:
                self._review = self._review.failed(id, outcome.problem)
            elif answer := outcome.answer:
                self._review = self._review.heard(id, answer, self._team.routes_from(id), round)

    def _ask_panel(self) -> None:
        """Asks the reviewer panel, which sees none of the team's findings and so is independent."""
        views = panel_perspectives(REVIEWERS, self._size.members)
        if not views:
            return
        members = [
            AgentTask(
                f"panel-{view.name}",
                f"Reviewer panel: {view.name}",
                MEMBER,
                {**self._shared, "view": view},
                files=self._request.subject.files,
                given=self._scope_of(None),
            )
            for view in views
        ]
        opinions, absences = list(self._review.opinions), []
        outcomes = self._context.ask_all("panel", members, as_panel=True, needs_one=False)
        for view, outcome in zip(views, outcomes, strict=True):
            if outcome.problem:
                absences.append(MissingOpinion(by=f"panel/{view.name}", problem=outcome.problem))
            elif outcome.answer:
                opinions.append(
                    ExpertOpinion(by=f"panel/{view.name}", findings=outcome.answer.findings)
                )
        self._review = self._review.but(opinions=tuple(opinions), absences=tuple(absences))

    def _close(self) -> None:
        """Asks the lead for closing words. If that fails, the findings and the verdict stand."""
        lead = self._team.lead.id
        if not self._review.has_failed(lead):
            task = self._message(lead, CLOSE, self._size.rounds, reasons=summary(self._review))
            [outcome] = self._context.ask_all("closing", [task], needs_one=False)
            self._review = self._review.but(closing=outcome.answer)

    def _message(self, id: str, kind: PromptSpec[T], round: int, **values: object) -> AgentTask[T]:
        """The next task for an expert, which continues its conversation or begins it."""
        team, earlier = self._team, self._latest.get(id)
        expert = next(expert for expert in team.manifest.experts if expert.id == id)
        values |= self._shared | {
            "expert": expert,
            "routes": team.routes_from(id),
            "may_escalate": round < self._size.rounds,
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
                given=self._scope_of(id),
            )
        )
        return task

    def _scope_of(self, id: str | None) -> Blob:
        remit = ReviewScope(
            specialists=tuple(expert.id for expert in self._team.specialists),
            routes=tuple(self._team.routes_from(id)) if id else (),
            omitted=tuple(omission.path for omission in self._request.subject.omissions),
        )
        return self._context.blobs.put_value(remit)

    @cached_property
    def _shared(self) -> dict[str, object]:
        """The template variables of every reviewer's first prompt."""
        subject, settings = self._request.subject, self._context.settings.teams
        tree = self._context.blobs.read_value(subject.files, Tree)
        return {
            "team": self._team,
            "subject": subject,
            "focus": self._request.focus,
            "project": self._context.terms.project,
            "language": WORDS[self._team.manifest.language]["language"],
            "listing": list_folder(tree, "", 0, settings.page_size),
            "opening": list(self._opening(tree, settings.max_shown)),
            "steps": self._context.settings.agents.max_steps,
        }

    def _opening(self, tree: Tree, room: int) -> Iterator[tuple[str, TextPage]]:
        files = {file.path: file for file in tree.files}
        for number, path in enumerate(self._request.subject.opening):
            if number and room < _LEAST_WORTH_SHOWING:
                return
            lines = split_lines(self._context.blobs.read(files[path].blob))
            page = excerpt(lines, ReadArguments(path=path), room)
            room -= len(page.text.encode())
            yield path, page
