"""Checks and reports a bundle's history: attempts with no result, and earlier tests."""

from collections.abc import Iterator

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from activities.bundles.archive import Archive
from activities.execution.scores.shown import shown_metrics
from domain.analysis.evidence import check_manifest
from domain.analysis.verdicts import analyse
from domain.bundles import layout
from domain.core.errors import ScholarError
from domain.core.signatures import Signed
from domain.manuscript.attempts import attempts_in_words, missed_reruns_in_words
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.jobs import Job


def attempt_faults(project: Project, archive: Archive, key: Ed25519PublicKey) -> Iterator[str]:
    """Faults of failed attempts: a changed manifest, or a shown metric that the log omits."""
    history = project.analysis and project.analysis.history
    for attempt in (attempt for attempt in project.failed_attempts if attempt.log):
        folder, written = layout.attempt_folder(attempt), None
        if attempt.result:
            job = Job(spec=attempt.spec, attempt=attempt.number, result=attempt.result)
            signed = Signed.model_validate_json(archive.read(f"{folder}manifest.json"))
            try:
                run = check_manifest(project, job.but(status=attempt.outcome), signed, key).run
            except ScholarError as error:
                yield f"{folder}manifest.json: {error.message}"
                continue
            written = archive.read(f"{folder}metrics.json") if run.metrics else None
        recorded = attempt.shown
        if recorded is None and history:
            recorded, written = history.shown.get(attempt.id, ()), None
        if recorded is not None:
            metrics = project.design_of(attempt.spec).metrics
            shown = shown_metrics(metrics, written, archive.read(f"{folder}log.txt"))
            if unsaid := [name for name in shown if name not in recorded]:
                yield f"{folder} shows {join_words(unsaid)}, and the event log does not say so."


def history_notices(project: Project) -> Iterator[str]:
    """What a reader should know of all that came before the results."""
    yield from filter(
        None, map(" ".join, (attempts_in_words(project), missed_reruns_in_words(project)))
    )
    if (analysis := project.analysis) is None or project.contract is None:
        return
    today = analysis if analysis.history else analyse(project)
    if today.tries and today.tries > 1:
        yield f"The hypothesis was tested {today.tries} times."
    if analysis.history is None:
        verdicts = {(claim.contract, claim.id): claim.verdict for claim in analysis.claims}
        for claim in today.claims:
            if (then := verdicts.get((claim.contract, claim.id))) != claim.verdict:
                yield (
                    f"{claim.arm} against {claim.against} on {claim.metric} was {then} by the "
                    f"rules that made this bundle. By today's its verdict is {claim.verdict}."
                )
    elif others := list(dict.fromkeys(c.project or "" for c in analysis.history.earlier)):
        yield (
            f"The analysis names the authors' earlier work on this question: "
            f"{join_words(others, 8)}. "
            "Those runs are not in this bundle, so their values are as the authors report them."
        )
