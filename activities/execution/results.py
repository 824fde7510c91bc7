"""Turns the folder of an attempt that has ended into a `Run`."""

import json
import shutil
from collections.abc import Callable
from datetime import UTC, datetime

from activities.execution.attempts import Attempt
from activities.execution.failures import job_failure
from activities.execution.folders import read_result, remove_tree
from activities.execution.footprints import footprint_of
from activities.execution.missing_inputs import with_missing_inputs
from activities.execution.scores.metrics import read_scores
from activities.execution.scores.vetting import (
    check_finished,
    is_unreported,
    read_steps,
    readings_with_doubts,
)
from activities.files.credentials.logs import LogMask
from activities.portable.collection import ProblemJson
from activities.portable.inspection.json_types import FileJson
from activities.portable.slurm.messages import AttemptReport
from activities.settings.jobs import JobSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Problem, Tree, canonical_json
from domain.study.runs import Hardware, Outcome, Run
from outbox.blobs import Blobs


def collect(
    attempt: Attempt,
    report_of: Callable[[Attempt], AttemptReport],
    blobs: Blobs,
    settings: JobSettings,
) -> Run:
    folder, design = attempt.folder, attempt.design
    result = read_result(folder)
    if result.status is not None and 128 < result.status < 160:
        result = result.but(status=128 - result.status)  # How wrappers report a signal.
    mask = LogMask.of(attempt.site)
    log = mask.apply((folder / "log").read_bytes())
    is_full = not design.within and shutil.disk_usage(folder).free < settings.min_free_space
    error = job_failure(design, result, log, is_full)
    if error and error.code is Code.DISK_FULL:
        remove_tree(attempt.work)  # Which may be all the room that is needed to record this.

    report = report_of(attempt)
    found, values, readings = report["harvest"], {}, {}
    series = None
    metrics = None if found["metrics"] is None else mask.apply(found["metrics"].encode("latin-1"))
    if (error := _error(report["fault"]) or error or _error(found["fault"])) is None:
        try:
            steps, timeout = read_steps(found.get("steps", ())), settings.pattern_timeout
            doubts = check_finished(design, attempt.arguments, steps, timeout)
            if is_unreported(design.command, attempt.shell_scripts(blobs), steps):
                doubts = {name: [*others, "unreported"] for name, others in doubts.items()}
            logged = None
            if any(metric.file for metric in design.metrics):  # Only then is numpy needed.
                from activities.execution.series.attempts import logged_by
                from activities.execution.series.kept import keep

                series = keep(logged := logged_by(attempt, found["files"] or (), mask), blobs)
            scores = read_scores(design.metrics, metrics, log, timeout, logged=logged)
            values, readings = (
                scores.values,
                readings_with_doubts(scores, doubts, design, steps, log),
            )
        except ScholarError as fault:
            if fault.code is Code.STORE_UNREACHABLE:
                raise
            error = fault
    if lacking := with_missing_inputs(error, attempt, report.get("seen"), blobs):
        error, values = lacking, {}
    outputs = None if found["files"] is None else _outputs(found["files"], mask)

    job = ", ".join(
        filter(None, [f"arm `{attempt.arm}`", attempt.condition, f"seed {attempt.seed}"])
    )
    outcome: Outcome = (
        "cancelled" if result.reason == "cancel" else "failed" if error else "succeeded"
    )
    return Run(
        outcome=outcome,
        problem=Problem(code=error.code, message=f"{job}: {error.message}") if error else None,
        exit_status=result.status,
        started_at=datetime.fromtimestamp(result.started, UTC),
        ended_at=datetime.fromtimestamp(result.ended, UTC),
        isolation=tuple(report["isolation"]),
        hardware=Hardware.model_validate(report["hardware"]),
        values=values,
        readings=None if error else readings,
        metrics=None if metrics is None else blobs.put(metrics),
        log=blobs.put(log),
        footprint=None if error else _footprint(attempt, report, mask, blobs),
        outputs=None if outputs is None else blobs.put_value(outputs),
        series=series,
    )


def _footprint(attempt: Attempt, report: AttemptReport, mask: LogMask, blobs: Blobs) -> Blob | None:
    """What the run read, if that is known and can be published.

    A run that Slurm started again may have resumed from what an unobserved start had read.
    """
    found = None if report["earlier"] else footprint_of(attempt, report.get("seen"), blobs)
    if found is None:
        return None
    text = canonical_json(found)
    has_secret = any(value.encode() in text for value in attempt.secrets.values() if value)
    return None if has_secret or mask.apply(text) != text else blobs.put(text)


def _outputs(files: list[FileJson], mask: LogMask) -> Tree:
    return Tree.model_validate_json(mask.apply(json.dumps({"files": files}).encode()))


def _error(fault: ProblemJson | None) -> ScholarError | None:
    return Problem.model_validate(fault).error() if fault else None
