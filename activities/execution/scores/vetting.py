"""Checks that a job which ended with status 0 did finish, and notes doubts about its scores."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pydantic import TypeAdapter, ValidationError

from activities.execution.scores.metrics import Scores
from activities.execution.scores.printed import PrintedScore, VisibleLog, last_printed
from activities.portable.supervisor.log import CUT
from domain.core.errors import Code, ScholarError
from domain.scores.processes import ReportedProcess, hidden_failure, process_doubts
from domain.scores.readings import Doubt, Reading
from domain.scores.tracebacks import Crash, crash_in
from domain.scores.wrappers import hides_python_status
from domain.study.metrics import Metric
from domain.study.plans import Design

_STEP = TypeAdapter(ReportedProcess)
_PYTHON = re.compile(r"python[\d.]*t?|.*\.py")
_LAST_LINES = 60
_LAST_BYTES = 1 << 16
_HIDDEN = "The command still ended with status 0, as it does after `| tee`, `;` or `|| true`"


def read_steps(reported: Sequence[Mapping[str, Any]]) -> list[ReportedProcess]:
    """The steps in a `Harvest`. The job wrote them, so one that makes no sense is left out."""
    steps = []
    for facts in reported:
        with suppress(ValidationError):
            steps.append(_STEP.validate_python(facts))
    return [step for step in steps if step.argv]


def check_finished(
    design: Design, arguments: Sequence[str], steps: Sequence[ReportedProcess], timeout: float
) -> dict[str, list[Doubt]]:
    """Raises JOB_FAILED if a step that matters failed. Else gives the doubts about each metric.

    `arguments` are the job's seed and its arm's arguments.
    """
    printed = {metric.name: _last_of_each(metric, steps, timeout) for metric in design.metrics}
    scorers = [step for step in steps if any(step in last for last in printed.values())]
    if failed := hidden_failure(steps, scorers, arguments):
        script = "its Python" if failed.script in ("", "-", "-c", "-m") else failed.script[:80]
        raise ScholarError(Code.JOB_FAILED, f"{script} {failed.failure}. {_HIDDEN}.")
    for metric in design.metrics:
        if fault := _unfinished_scorer(metric, printed[metric.name], timeout):
            raise ScholarError(
                Code.JOB_FAILED,
                f"the {fault}, so the last `{metric.name}` may be from before the end. The "
                "program still ended with status 0. See `scholar logs`.",
            )
    found = list(process_doubts(steps, scorers, arguments))
    return {
        name: [*found, "processes"] if _disagree(last) else found for name, last in printed.items()
    }


def is_python(command: Sequence[str]) -> bool:
    """Whether the command is Python itself, with no wrapper that could hide its exit status."""
    return bool(_PYTHON.fullmatch(PurePosixPath(command[0]).name))


def is_unreported(
    command: Sequence[str], scripts: Mapping[str, str], steps: Sequence[ReportedProcess]
) -> bool:
    """Whether a wrapper hides the status of a Python program, and none reported its own end."""
    if any(step.is_own or step.lines or step.script not in ("", "-", "-c") for step in steps):
        return False
    named = {"", *(word.removeprefix("./") for word in " ".join(command).split())}
    return any(hides_python_status(scripts[path]) for path in named & scripts.keys())


def crash_after(scores: Scores, command: Sequence[str], log: bytes) -> Crash | None:
    """What ended a program after the last score, going by the log alone.

    Where Python is the command, its exit status has already told.
    """
    if is_python(command):
        return None
    if scores.last_line is not None:
        return crash_in(VisibleLog(log.rpartition(CUT)[2]).lines[scores.last_line + 1 :])
    return crash_in(VisibleLog(log[-_LAST_BYTES:]).lines[-_LAST_LINES:])


def readings_with_doubts(
    scores: Scores,
    found: Mapping[str, Sequence[Doubt]],
    design: Design,
    steps: Sequence[ReportedProcess],
    log: bytes,
) -> dict[str, Reading]:
    """The readings with their doubts. Raises JOB_FAILED for a crash that only the log shows.

    That is the crash of a program in another language, or of a Python that could not report.
    """
    crash = crash_after(scores, design.command, log)
    if crash and not any(step.is_own or step.lines for step in steps):
        raise ScholarError(
            Code.JOB_FAILED,
            f"its log ends in a crash ({crash.cause}), after the last score. {_HIDDEN}.",
        )
    # A Python that reported has been judged already, and may have survived its traceback.
    more: list[Doubt] = ["step"] if crash and not crash.is_python else []
    return {
        name: reading.but(doubts=tuple(dict.fromkeys([*reading.doubts, *found[name], *more])))
        for name, reading in scores.readings.items()
    }


def _last_of_each(
    metric: Metric, steps: Sequence[ReportedProcess], timeout: float
) -> dict[ReportedProcess, PrintedScore | None]:
    """The steps that printed the metric, each with its last score if that can be read."""
    found: dict[ReportedProcess, PrintedScore | None] = {}
    for step in (step for step in steps if step.lines):
        try:
            if last := _last_in(step.lines, metric, timeout):
                found[step] = last
        except ScholarError:
            found[step] = None
    return found


def _last_in(lines: Sequence[str], metric: Metric, timeout: float) -> PrintedScore | None:
    shown = VisibleLog("\n".join(lines).encode(errors="replace"))
    return last_printed("", metric.pattern, shown, timeout) if metric.pattern else None


def _unfinished_scorer(
    metric: Metric, last: Mapping[ReportedProcess, PrintedScore | None], timeout: float
) -> str | None:
    """What became of the worker or thread that printed the last score, if it then failed."""
    if not last:
        return None
    final = max(last, key=lambda step: step.printed_at)
    if final.worker_failure:
        return f"worker process that printed the score {final.worker_failure}"
    with suppress(ScholarError):
        ours, theirs = last[final], _last_in(final.crashed_thread_lines, metric, timeout)
        if (
            ours
            and theirs
            and (ours.shape, ours.numeral.number) == (theirs.shape, theirs.numeral.number)
        ):
            return "thread that printed the score crashed"
    return None


def _disagree(last: Mapping[ReportedProcess, PrintedScore | None]) -> bool:
    """Whether the process that scored last has a peer, whose like line gave another score."""
    read = {step: printed for step, printed in last.items() if printed and not step.failure}
    if not read:
        return False
    final = max(read, key=lambda step: step.printed_at)
    return any(
        (step.is_worker or final.is_worker or step.script == final.script)
        and printed.shape == read[final].shape
        and float(printed.numeral.number) != float(read[final].numeral.number)
        for step, printed in read.items()
    )
