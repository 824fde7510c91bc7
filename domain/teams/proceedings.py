"""The state of a team's review, and the verdict that code, never a model, works out from it."""

from collections.abc import Mapping
from typing import Literal, Self

from domain.core.values import Problem, Value
from domain.teams.answers import Assessment, Closing, Finding, FollowUp, Score, Triage
from domain.teams.team import ExpertRoute, Priority

Verdict = Literal["go", "limited", "no-go"]
FAILING_SCORE = 3


class ExpertOpinion(Value):
    """One reviewer's scores, findings and blockers so far."""

    by: str
    scores: tuple[Score, ...] = ()
    findings: tuple[Finding, ...] = ()
    blockers: tuple[str, ...] = ()

    def after(self, answer: Assessment | FollowUp) -> Self:
        """The opinion updated by a new answer. What the answer does not mention stands."""
        scores = {s.dimension.casefold(): s for s in (*self.scores, *answer.scores)}
        findings = {f.id: f for f in (*self.findings, *answer.findings)}
        blocks = any(finding.severity == "P0" for finding in findings.values())
        return self.but(
            scores=tuple(scores.values()),
            findings=tuple(findings.values()),
            blockers=tuple(dict.fromkeys((*self.blockers, *answer.blockers))) if blocks else (),
        )


class EscalatedQuestion(Value):
    """A question that one expert has escalated to another."""

    source: str
    target: str
    priority: Priority
    text: str
    round: int
    """The round in which the answer is due."""
    response: str | None = None


class MissingOpinion(Value):
    by: str
    problem: Problem


class Proceedings(Value):
    triage: Triage | None = None
    opinions: tuple[ExpertOpinion, ...] = ()
    questions: tuple[EscalatedQuestion, ...] = ()
    failures: tuple[MissingOpinion, ...] = ()
    """The team's experts who did not finish. Each is a gap in coverage."""
    absences: tuple[MissingOpinion, ...] = ()
    """The panel's members who did not finish. They only add to the team, so leave no gap."""
    closing: Closing | None = None

    def heard(
        self, by: str, answer: Assessment | FollowUp, routes: Mapping[int, ExpertRoute], round: int
    ) -> Self:
        """The proceedings with an expert's answer added. Round 0 is the first reading."""
        opinions = {opinion.by: opinion for opinion in self.opinions}
        opinions[by] = opinions.get(by, ExpertOpinion(by=by)).after(answer)
        questions = [
            q.but(response=answer.response)
            if isinstance(answer, FollowUp) and (q.target, q.round) == (by, round)
            else q
            for q in self.questions
        ]
        for escalation in answer.escalations:
            route, text = routes[escalation.route], escalation.question
            if all((q.source, q.target, q.text) != (by, route.target, text) for q in questions):
                asked = EscalatedQuestion(
                    source=by,
                    target=route.target,
                    priority=route.priority,
                    text=text,
                    round=round + 1,
                )
                questions.append(asked)
        return self.but(opinions=tuple(opinions.values()), questions=tuple(questions))

    def failed(self, by: str, problem: Problem) -> Self:
        return self.but(failures=(*self.failures, MissingOpinion(by=by, problem=problem)))

    def has_failed(self, expert: str) -> bool:
        return any(failure.by == expert for failure in self.failures)

    def due(self, round: int) -> dict[str, list[EscalatedQuestion]]:
        """The questions to answer in a round, by the expert asked, the most urgent first."""
        due: dict[str, list[EscalatedQuestion]] = {}
        for question in sorted(self.questions, key=lambda q: q.priority):
            if question.round == round and not self.has_failed(question.target):
                due.setdefault(question.target, []).append(question)
        return due

    def findings(self, *severities: Priority) -> list[tuple[str, Finding]]:
        """The findings of these severities, in that order, each with its author."""
        every = [(o.by, finding) for o in self.opinions for finding in o.findings]
        return [(by, f) for severity in severities for by, f in every if f.severity == severity]

    @property
    def failing_scores(self) -> list[tuple[str, Score]]:
        return [(o.by, s) for o in self.opinions for s in o.scores if s.value <= FAILING_SCORE]

    @property
    def open_questions(self) -> list[EscalatedQuestion]:
        """The unanswered P0 and P1 questions, which are gaps in coverage."""
        return [q for q in self.questions if q.response is None and q.priority != "P2"]

    @property
    def has_gaps(self) -> bool:
        return bool(self.failures or self.open_questions)

    @property
    def asks_for_changes(self) -> bool:
        return bool(self.findings("P0", "P1") or self.failing_scores)

    @property
    def verdict(self) -> Verdict:
        if self.findings("P0") or self.failing_scores:
            return "no-go"
        return "limited" if self.findings("P1") or self.has_gaps else "go"
