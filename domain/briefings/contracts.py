"""The contract gate: the plan, what changed, its cost and its power."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from statistics import mean

from domain.analysis.standing import Trial, trials_of
from domain.briefings.details import LISTED, Detail, detail
from domain.core.amounts import duration
from domain.core.numbers import format_exact, format_number
from domain.core.values import Blob, File, Tree, Value
from domain.process.contract_results import contracts_in_order
from domain.process.freezing import ContractLayout, as_if_approved, rerun_originals
from domain.process.pilots import pooled_sd
from domain.process.project import Project
from domain.statistics.registry import chosen_test, frozen_test
from domain.study.changes import plan_changes
from domain.study.history import History
from domain.study.jobs import Job
from domain.study.measures import rule_in_words
from domain.study.plans import Design, OriginalPaper, Plan

_COUNTS = (
    "the same data and arguments and much the same code, so its results count as this project's own"
)
_IS_NAMED = "the same question with other code, data or arguments, so the paper names it"
_CAUSES = {
    "seen": (
        "Exploratory",
        "Results on these seeds were already seen, so these cannot confirm anything. "
        "Fresh seeds would make them confirmatory.",
    ),
    "stopped": (
        "Stopped runs",
        "A person stopped a run of these after it had shown the metric, so they will be "
        "exploratory. Fresh seeds would make them confirmatory.",
    ),
    "replication": (
        "Replications",
        "These were tested before on other seeds, and the first verdict stands. If a fault spoiled "
        "that test, run `scholar void` on its contract before you approve this one.",
    ),
}


class PilotEstimate(Value):
    jobs: int
    """New jobs, reruns aside."""
    reused: int
    reruns: int
    job_hours: float | None = None
    """From earlier runs and pilots, if there are any."""
    most_job_hours: float
    """If every job ran to its timeout."""


def contract(
    p: Project,
    plan: Plan,
    layout: ContractLayout,
    estimate: PilotEstimate,
    tree: Callable[[Blob], Tree],
    history_of: Callable[[Project], History],
) -> Iterator[Detail]:
    yield detail("Hypothesis", plan.hypothesis)
    for design in plan.experiments:
        yield from _design(p, plan, design, named=len(plan.experiments) > 1)
    files = tree(plan.code).files
    yield detail(
        "Code", f"{len(files)} file{'s' * (len(files) != 1)}, snapshot {plan.code.sha256[:12]}"
    )
    if p.contracts:
        before = p.contracts[-1]
        yield detail(f"Since contract {before.version}", *plan_changes(before.plan, plan))
        yield detail(
            "Code changes", *_file_changes(tree(before.plan.code).files, files), most=LISTED
        )

    approved = as_if_approved(p, plan, layout)
    contracts = contracts_in_order(approved, history_of(approved))
    earlier = {c.project: c.counts for c in contracts if c.project}
    yield detail(
        "Earlier projects",
        *(f"{id}: {_COUNTS if counts else _IS_NAMED}" for id, counts in earlier.items()),
        most=LISTED,
    )
    if plan.original:
        yield from _original(plan.original, layout)
    else:
        yield from _standing([t for t in trials_of(contracts) if t.contract is contracts[-1]])
    expected = estimate.job_hours and f"about {duration(estimate.job_hours * 3600)} of job time"
    yield detail(
        "Cost",
        f"{estimate.jobs} new jobs, {estimate.reused} reused, {estimate.reruns} reruns",
        f"{expected or 'Time unknown (`scholar pilot` measures it)'}; at most "
        f"{duration(estimate.most_job_hours * 3600)} if every job reaches its timeout",
        f"Limit: {plan.budget.job_hours:g} job-hours" if plan.budget.job_hours else None,
    )
    yield detail("Preflight", *(p.preflight or ()))


def _standing(trials: Sequence[Trial]) -> Iterator[Detail]:
    confirmatory = sum(trial.standing == "confirmatory" for trial in trials)
    titles = "; ".join(dict.fromkeys(frozen_test(trial.comparison).title for trial in trials))
    yield detail(
        "Test",
        f"{titles}; {confirmatory} confirmatory comparison"
        f"{'s' * (confirmatory != 1)}, corrected by Holm's method over the project.",
    )
    for standing, (label, cause) in _CAUSES.items():
        if held := [trial.comparison for trial in trials if trial.standing == standing]:
            names = (f"{c.arm} against {c.against} {c.condition}".strip() for c in held)
            yield detail(label, cause, *names, most=LISTED)


def _original(original: OriginalPaper, layout: ContractLayout) -> Iterator[Detail]:
    numbers = (
        f"{t.label}: {format_exact(t.value)} ± {format_exact(t.tolerance)}"
        for t in original.targets
    )
    yield detail("Reported", original.paper, *numbers, most=4 * LISTED)
    yield detail("Test", "Each mean's t-interval over seeds, against its reported range.")
    if layout.foreseen:
        seen = "Results on these seeds were already seen, so these will be inconclusive."
        yield detail("Seen", seen, *(target.label for target in layout.foreseen), most=LISTED)


def _design(p: Project, plan: Plan, design: Design, *, named: bool) -> Iterator[Detail]:
    yield detail("Experiment", design.name if named else None)
    yield detail("Command", shlex.join(design.command))
    yield detail("Arms", *(f"{arm.name}: {shlex.join(arm.arguments)}" for arm in design.arms))
    yield detail("Control", design.control)
    yield detail("Conditions", *(c.label for c in design.conditions), most=LISTED)
    seeds = ", ".join(map(str, design.seeds[:20])) + ", …" * (len(design.seeds) > 20)
    yield detail("Seeds", f"{seeds} ({len(design.seeds)})")
    yield detail(
        "Metrics",
        *(
            f"{m.name}: {m.better} is better, "
            + (f"alpha {format_exact(design.alpha)}" if m.is_tested else "not tested")
            + (f", {rule_in_words(m, design.metrics)}" if m.file or m.has_rule else "")
            + (f", from `{m.file_key}` in {m.file}" if m.file else "")
            + (f", margin {format_exact(m.margin)}" if m.margin else "")
            + (
                f", baseline {format_exact(m.expected)} ± {format_exact(m.tolerance or 0)}"
                if m.expected is not None
                else ""
            )
            for m in design.metrics
        ),
    )
    yield detail("Detectable", *_detectable(p, plan, design))
    yield detail("Data", *(f"{pin.path} ({pin.sha256[:12]})" for pin in design.data))
    yield detail("Environment", design.environment.summary)
    isolated = design.is_isolated
    yield detail(
        "Runner",
        f"{design.runner_label}{'' if isolated else ' (no isolation)'}, "
        f"{design.parallel} at a time, {duration(design.timeout)} each at most"
        + (f", network {'on' if design.network else 'off'}" if isolated else "")
        + (f", {design.gpus} GPU each" if design.gpus else ""),
        *(f"writable and unpinned: {mount}" for mount in design.mounts),
        *(f"secret: {name}" for name in design.secrets),
    )


def _detectable(p: Project, plan: Plan, design: Design) -> Iterator[str]:
    """The effect that a plan can detect, from earlier runs of its arms, of this code if any."""
    earlier = _earlier(p, design.name)
    same = [job for job in earlier if p.origin(job.spec)[0].code == plan.code]
    for metric in design.tested_metrics:
        if sd := pooled_sd(same, design, metric.name) or pooled_sd(earlier, design, metric.name):
            test = chosen_test(design, metric)
            effect = test.detectable_effect(sd, len(design.seeds), design.alpha)
            yield (
                f"{metric.name}: a difference of {format_number(effect, 3)} with 80% power before "
                f"correction, if differences spread as they have so far (sd {format_number(sd, 3)})"
            )


def _earlier(p: Project, experiment: str) -> list[Job]:
    return [
        job
        for job in p.jobs.values()
        if job.values and job.spec.experiment == experiment and job.spec.purpose != "rerun"
    ]


def estimate_of(p: Project, plan: Plan, layout: ContractLayout) -> PilotEstimate:
    reruns = [
        cell.experiment
        for id, (cell, _) in rerun_originals(plan, layout.cells).items()
        if not (f"{id}-rerun" in p.jobs and p.jobs[f"{id}-rerun"].values)
    ]
    reruns += [check.experiment for check in layout.checks]
    experiments = [spec.experiment for spec in layout.to_run] + reruns
    lengths = {
        design.name: mean(seconds)
        for design in plan.experiments
        if (seconds := [job.result.seconds for job in _earlier(p, design.name) if job.result])
    }
    known = lengths.keys() >= set(experiments)
    return PilotEstimate(
        jobs=len(layout.to_run),
        reused=sum(len(cell.jobs) for cell in layout.cells) - len(layout.to_run),
        reruns=len(reruns),
        job_hours=sum(lengths[name] for name in experiments) / 3600 if known else None,
        most_job_hours=sum(plan.design(name).timeout for name in experiments) / 3600,
    )


def _file_changes(before: Sequence[File], after: Sequence[File]) -> Iterator[str]:
    old, new = ({file.path: file for file in files} for files in (before, after))
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) != new.get(path):
            change = "added" if path not in old else "changed" if path in new else "removed"
            yield f"{change} {path}"
