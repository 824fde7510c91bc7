"""Runs a command once, briefly, in a job's sandbox, to see what it prints and writes."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from activities.execution.attempts import Attempt
from activities.execution.folders import AttemptState, remove_tree, wait_for_attempt
from activities.execution.runner import Runner
from activities.execution.scores.printed import VisibleLog
from activities.portable.home import Home
from activities.portable.isolation.layouts import AttemptLayout
from activities.study.plans import capture_plan
from domain.core.errors import Code, ScholarError
from domain.core.git_variables import git_variables
from domain.core.values import Tree
from domain.study.experiments import BASELINE
from domain.study.runs import Run
from domain.study.study_file import Study, study_of
from outbox.blobs import Blobs
from scholar.starter.needs import JobNeeds
from scholar.starter.offers import Offer, in_order
from scholar.starter.printed import printed_offers
from scholar.starter.scripts import Option
from scholar.starter.written import hydra_options, reported_offers, written_offers
from workers.settings import Settings

SEED = 987_654
"""Far from the seeds that people choose, so that the trial shows no result of a later study."""
_SHOWN_LINES = 12


@dataclass(frozen=True)
class Trial:
    seconds: float = 0
    was_stopped: bool = False
    """Whether the command was still running when its time was up."""
    problem: str | None = None
    """Why the command failed, or could not be tried."""
    last_lines: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    offers: tuple[Offer, ...] = ()
    options: tuple[Option, ...] = ()
    """The keys of its Hydra configuration."""


class _TrialAttempt(Attempt):
    @property
    def layout(self) -> AttemptLayout:
        """Data is given as mounts, which are not hashed. Here none of them can be written."""
        layout = super().layout
        return replace(layout, grants=tuple(g._replace(writable=False) for g in layout.grants))


def run_trial(
    folder: Path, words: list[str], needs: JobNeeds, seconds: float, settings: Settings, home: Home
) -> Trial:
    """Tries a command with no network and no secret. It leaves nothing behind, and needs no stack.

    Where there is no sandbox, nothing runs. That and any other fault is the trial's `problem`.
    """
    scratch = Path(tempfile.mkdtemp(prefix="scholar-trial-")).resolve()
    try:
        blobs = Blobs(scratch / "blobs")
        # In a home that is in use, the trial leaves its jobs their slots and GPUs.
        used = home if home.record.exists() else Home(scratch / "home")
        plan, site = capture_plan(
            folder,
            _study(words, needs, seconds),
            search_path=os.pathsep.join(str(Path(p).absolute()) for p in os.get_exec_path()),
            pinned_apart=[home.root],
            home=Home(scratch / "home"),
            blobs=blobs,
            settings=settings.snapshot,
            jobs=settings.jobs,
            git_variables=git_variables(os.environ),
        )
        design, place = plan.experiments[0], scratch / "attempt"
        job = (design.conditions[0].label, BASELINE, SEED, dict[str, str]())
        attempt = _TrialAttempt(place, place / "work/checkpoint", design, plan.code, site, *job)
        run = _run(attempt, Runner(used, blobs, settings.jobs, settings.programs))
        return _observed(run, place / "output", blobs)
    except ScholarError as error:
        return Trial(problem=f"it could not be tried: {error.message}")
    finally:
        remove_tree(scratch)


def _study(words: list[str], needs: JobNeeds, seconds: float) -> Study:
    cache = needs.hugging_face
    experiment = {
        "command": words,
        "seeds": [SEED, SEED + 1],
        "arms": {BASELINE: [], "unused": ["unused"]},
        "metrics": [{"name": "not chosen yet", "better": "higher"}],
        "mounts": [*needs.data, *([cache.mount] if cache and cache.is_filled else [])],
        "env": needs.env,
        "gpus": needs.gpus,
        "timeout": seconds,
    }
    about = {"name": "Trial", "brief": {"problem": "None."}, "idea": {"hypothesis": "None."}}
    return study_of({**about, "exclude": needs.exclude, "experiment": experiment})


def _run(attempt: Attempt, runner: Runner) -> Run:
    runner.prove(attempt.environment)
    if (slot := runner.reserve(attempt.design)) is None:
        raise ScholarError(Code.RUNNER_UNAVAILABLE, "other jobs have all of this machine's slots.")

    def wait() -> None:
        while wait_for_attempt(attempt.folder, 1) is AttemptState.RUNNING:
            pass

    with ExitStack() as leaving:  # After Ctrl-C too, since a job outlives whoever started it.
        leaving.callback(wait)
        leaving.callback(runner.cancel, attempt.folder)
        runner.start(attempt, slot)
        wait()
    return runner.collect(attempt)


def _observed(run: Run, output: Path, blobs: Blobs) -> Trial:
    log, code = blobs.read(run.log), run.problem.code if run.problem else None
    listed = blobs.read_value(run.outputs, Tree).files if run.outputs else ()
    files = [file.path for file in listed if not file.link and (output / file.path).is_file()]
    reported = list(reported_offers(blobs.read(run.metrics) if run.metrics else None))
    others = [name for name in files if not (reported and name == "metrics.json")]
    offers = [*reported, *printed_offers(log), *written_offers(output, others)]
    expected = (None, Code.JOB_TIMEOUT, Code.METRIC_MISSING, Code.METRIC_INVALID)
    lines = [line.rstrip() for line in VisibleLog(log).lines if line.strip()]
    return Trial(
        seconds=run.seconds,
        was_stopped=code is Code.JOB_TIMEOUT,
        problem=run.problem.message.partition(": ")[2]
        if run.problem and code not in expected
        else None,
        last_lines=tuple(lines[-_SHOWN_LINES:]),
        files=tuple(files),
        offers=tuple(in_order(offers)),
        options=tuple(hydra_options(output, files)),
    )
