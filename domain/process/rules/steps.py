"""Recording what a worker's step produced, or why it could not."""

from collections.abc import Iterator
from typing import assert_never

from domain.core.errors import Code, ScholarError
from domain.literature.works import FrozenCorpus
from domain.process import commands as c
from domain.process import events as e
from domain.process.phases import due_step
from domain.process.project import Project
from domain.study.claims import Analysis
from domain.study.papers import Bundle, Manuscript, Review


def finish(p: Project, command: c.FinishStep) -> Iterator[e.ProjectEvent]:
    _check_due(p, command)
    assert p.draft is not None
    match product := command.product:
        case FrozenCorpus():
            yield e.CorpusFrozen(corpus=product)
        case c.Preflight():
            yield e.PreflightPassed(checks=product.checks, unread=product.unread)
        case Analysis():
            yield e.EvidenceAnalysed(analysis=product)
        case Manuscript():
            yield e.ManuscriptBuilt(manuscript=product, prose=p.draft.targets.prose)
        case Review():
            yield e.ManuscriptReviewed(review=product)
        case Bundle():
            yield e.BundleSealed(bundle=product)
        case _:
            assert_never(product)


def fail(p: Project, command: c.FailStep) -> Iterator[e.ProjectEvent]:
    _check_due(p, command)
    yield e.WorkFailed(problem=command.problem, step=command.step)


def withdraw_bundle(p: Project, command: c.WithdrawBundle) -> Iterator[e.ProjectEvent]:
    """Withdraws the bundle, unless the project has been stopped and so could make no other."""
    if p.bundle and p.bundle.file == command.file and not p.ending:
        yield e.BundleWithdrawn()


def report_fault(p: Project, command: c.ReportFault) -> Iterator[e.ProjectEvent]:
    if p.failure is None:
        yield e.WorkFailed(problem=command.problem)


def _check_due(p: Project, command: c.FinishStep | c.FailStep) -> None:
    if (command.step, command.epoch) != (due_step(p), p.epoch):
        raise ScholarError(Code.CONFLICT, f"the study changed during the {command.step} step.")
