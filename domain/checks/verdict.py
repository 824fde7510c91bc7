"""The verdict on a plan: whether receipts prove that its tasks passed on this very source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from domain.checks.planning import CheckPlan
from domain.checks.receipts import Receipt
from domain.checks.runs import Status, TaskAttempt
from domain.checks.tasks import CheckTask
from domain.core.signatures import Signed, is_authentic
from domain.core.values import Blob, Sha256, Value, digest

Verdict = Literal["stale", "failed", "pending", "passed"]

_WORST_FIRST: tuple[Verdict, ...] = ("stale", "failed", "pending", "passed")
_MOST_NAMED = 5


class TaskVerdict(Value):
    id: str
    verdict: Verdict
    outcome: Status | Literal["missing"]
    """The status of the task's latest attempt, on whichever source that ran."""
    run: int | None = None
    attempt: int | None = None
    receipt: Blob | None = None
    log: Blob | None = None


class ChecksVerdict(Value):
    verdict: Verdict
    reasons: tuple[str, ...]
    """Why the checks have not passed. Each reason begins with its code."""
    source: Sha256 | None = None
    plan: Sha256 | None = None
    tasks: tuple[TaskVerdict, ...] = ()


@dataclass(frozen=True)
class TaskEvidence:
    attempt: TaskAttempt
    signed: Signed | None = None
    """The attempt's signed receipt, or None if it has none that can be read."""
    edited: Sequence[str] = ()
    """The files that have changed since the attempt ran."""


class _Finding(NamedTuple):
    verdict: Verdict
    code: str
    words: str


def judge_checks(
    plan: CheckPlan,
    project: str,
    evidence: Mapping[str, TaskEvidence],
    key: Ed25519PublicKey,
    expected_plan: str | None = None,
) -> ChecksVerdict:
    found: dict[_Finding, list[str]] = {finding: [] for finding in _on_plan(plan, expected_plan)}
    rows = []
    for task in plan.tasks:
        given = evidence.get(task.id)
        finding = _on_task(task, plan, project, given, key) if plan.source else None
        if finding:
            found.setdefault(finding, []).append(task.id)
        verdict: Verdict = finding.verdict if finding else "passed" if plan.source else "stale"
        rows.append(_task_verdict(task, verdict, given))
    ordered = sorted(found, key=lambda finding: _WORST_FIRST.index(finding.verdict))
    return ChecksVerdict(
        verdict=ordered[0].verdict if ordered else "passed",
        reasons=tuple(
            ": ".join(filter(None, [f.code, ", ".join(found[f]), f.words])) for f in ordered
        ),
        source=plan.source,
        plan=plan.digest,
        tasks=tuple(rows),
    )


def weakenings(before: CheckPlan, now: CheckPlan) -> dict[str, str]:
    """Why a new plan may check less than the plan at the start did, by task."""
    current, reasons = {task.id: task for task in now.tasks}, {}
    for task in before.tasks:
        if task.id not in current:
            reasons[task.id] = f"TASK_REMOVED: {task.id}: it was planned at the start, and is gone."
        elif current[task.id].entry != task.entry:
            reasons[task.id] = (
                f"TASK_CHANGED: {task.id}: its entry in {current[task.id].manifest}, or an option "
                "that it reads, is not as it was at the start."
            )
    return reasons


def first_paths(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _on_plan(plan: CheckPlan, expected: str | None) -> Iterator[_Finding]:
    for problem in plan.problems:
        yield _Finding("failed" if plan.source else "stale", problem.code, problem.message)
    if plan.source is None and not plan.problems:
        yield _Finding("stale", "NO_DIGEST", "the source has no digest.")
    if expected and plan.source and expected != plan.digest:
        yield _Finding("stale", "PLAN_CHANGED", "the plan is no longer the one that was named.")
    if not plan.tasks and not plan.problems:
        words = f"the repository has no checks for the goal `{plan.goal}`, so nothing is proved."
        yield _Finding("pending", "NO_CHECKS", words)


def _on_task(
    task: CheckTask,
    plan: CheckPlan,
    project: str,
    given: TaskEvidence | None,
    key: Ed25519PublicKey,
) -> _Finding | None:
    if given is None:
        return _Finding("pending", "NOT_RUN", "it has never run.")
    attempt, result = given.attempt, given.attempt.result
    which = f" ({first_paths(given.edited)})" if given.edited else ""
    outdated = _Finding("stale", "SOURCE_CHANGED", f"the source has changed since it ran{which}.")
    if result is None or result.receipt is None:
        if attempt.source != plan.source:
            return outdated
        if result is None:
            return _Finding("pending", "RUNNING", "it has not ended yet.")
        return _Finding("pending", "NOT_RUN", result.problem.message if result.problem else "")

    if given.signed is None or not is_authentic(given.signed, "receipt", key):
        words = "its receipt was altered, or was not signed by this installation."
        return _Finding("stale", "RECEIPT_INVALID", words)
    receipt = Receipt.model_validate(given.signed.body)
    if (receipt.project, receipt.task, receipt.attempt) != (project, task.id, attempt.number):
        words = "its receipt is that of another repository, task or attempt."
        return _Finding("stale", "RECEIPT_FOREIGN", words)
    if receipt.manifest != digest(task):
        words = f"its entry in {task.manifest}, or what it needs, has changed since it ran."
        return _Finding("stale", "MANIFEST_CHANGED", words)
    if receipt.source_before != plan.source:
        return outdated
    if receipt.outcome == "cancelled":
        return _Finding("pending", "CANCELLED", "it was cancelled.")
    if receipt.source_after != receipt.source_before:
        return _Finding("stale", "SOURCE_REWRITTEN", rewritten_source_message(receipt))
    if receipt.outcome == "failed":
        return _Finding("failed", "TASK_FAILED", receipt.problem.message if receipt.problem else "")
    return None


def rewritten_source_message(receipt: Receipt) -> str:
    return (
        f"it changed the source as it ran ({first_paths(receipt.rewritten) or 'no copy is left'}). "
        "Make that change in the folder, or list the file under `outputs` in scholar-checks.toml."
    )


def _task_verdict(task: CheckTask, verdict: Verdict, given: TaskEvidence | None) -> TaskVerdict:
    if given is None:
        return TaskVerdict(id=task.id, verdict=verdict, outcome="missing")
    attempt, result = given.attempt, given.attempt.result
    return TaskVerdict(
        id=task.id,
        verdict=verdict,
        outcome=attempt.status,
        run=attempt.run,
        attempt=attempt.number,
        receipt=result.receipt if result else None,
        log=result.log if result else None,
    )
