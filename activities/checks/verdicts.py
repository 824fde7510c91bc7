"""Gathers the receipts of a plan's tasks for the gate."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from activities.checks.orders import CheckOrder
from activities.checks.sources import PinnedSource
from activities.installation.installation import Installation
from domain.checks.planning import CheckPlan
from domain.checks.runs import CheckedRepository, TaskAttempt
from domain.checks.sources import contents_of, differences
from domain.checks.verdict import ChecksVerdict, TaskEvidence, judge_checks
from domain.core.errors import ScholarError
from domain.core.signatures import Signed
from domain.core.values import Tree


def signed_receipt(installation: Installation, attempt: TaskAttempt) -> Signed | None:
    """An attempt's receipt. None if it has none, or its blob is missing or has changed."""
    if attempt.result and attempt.result.receipt:
        with suppress(ScholarError, ValueError):
            return installation.blobs.read_value(attempt.result.receipt, Signed)
    return None


def checks_verdict(
    installation: Installation,
    repository: CheckedRepository,
    source: PinnedSource,
    plan: CheckPlan,
    attempt_at: Callable[[str], TaskAttempt | None],
    expected_plan: str | None = None,
) -> ChecksVerdict:
    blobs = installation.blobs

    @cache
    def edited_since(number: int) -> list[str]:
        request = repository.run(number).request
        if source.contents is None or request.source == plan.source:
            return []
        then = blobs.read_value(blobs.read_value(request.order, CheckOrder).source, Tree)
        return differences(contents_of(then), source.contents)

    evidence = {
        task.id: TaskEvidence(
            attempt, signed_receipt(installation, attempt), edited_since(attempt.run)
        )
        for task in plan.tasks
        if (attempt := attempt_at(task.id))
    }
    return judge_checks(plan, repository.id, evidence, installation.key.public_key(), expected_plan)
