"""What a PI is shown at a gate: all that the decision rests on."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from statistics import mean, stdev

from domain.amounts import duration
from domain.changes import plan_changes
from domain.freezing import Layout, lay_out, rerun_originals
from domain.gates import Gate
from domain.jobs import Job
from domain.literature import Corpus
from domain.plans import Design, Plan
from domain.project import Project
from domain.values import Blob, File, Tree, Value

_LISTED = 12


class Detail(Value):
    label: str
    lines: tuple[str, ...]


class Estimate(Value):
    jobs: int
    """New jobs, reruns aside."""
    reused: int
    reruns: int
    job_hours: float | None = None
    """From earlier runs and pilots, if there are any."""
    most_job_hours: float
    """If every job ran to its timeout."""


def brief(
    p: Project, gate: Gate, corpus: Corpus, tree: Callable[[Blob], Tree]
) -> tuple[tuple[Detail, ...], Estimate | None]:
    """For the pending gate."""
    estimate = None
    match gate.kind:
        case "scope":
            details = _scope(p)
        case "idea":
            details = _idea(p, corpus)
        case "contract":
            assert p.study.plan is not None
            layout = lay_out(p, p.study.plan)
            estimate = _estimate(p, p.study.plan, layout)
            details = _contract(p, p.study.plan, layout, estimate, tree)
        case "budget":
            details = _budget(p, gate)
        case "release":
            details = _release(p)
    return tuple(detail for detail in details if detail.lines), estimate


def _detail(label: str, *lines: str | None, most: int | None = None) -> Detail:
    kept = tuple(line for line in lines if line)
    if most and len(kept) > most:
        kept = (*kept[:most], f"and {len(kept) - most} more")
    return Detail(label=label, lines=kept)


def _scope(p: Project) -> Iterator[Detail]:
    written = p.study.brief
    yield _detail("Problem", written.problem)
    yield _detail("Scope", written.scope)
    yield _detail("Questions", *written.questions)
    yield _detail("Constraints", *written.constraints)
    yield _detail("Domain", written.domain)


def _idea(p: Project, corpus: Corpus) -> Iterator[Detail]:
    assert p.study.idea is not None
    words = _words(f"{p.study.idea.hypothesis} {p.study.brief.problem}")
    shared = [(len(words & _words(f"{r.title} {r.abstract}")), r) for r in corpus.references]
    nearest = [r for count, r in sorted(shared, key=lambda pair: -pair[0])[:3] if count]
    yield _detail("Hypothesis", p.study.idea.hypothesis)
    yield _detail(
        "Nearest work",
        *(f"{r.title} ({r.year or 'no date'}) [{r.key}]" for r in nearest),
        f"{'Ranked by shared words' if nearest else 'None shares a word'}, among the "
        f"{len(corpus.references)} in your bibliography. No search was made."
        if corpus.references
        else "Not collected: the study has no bibliography, and no search was made.",
    )


def _words(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{5,}", text.casefold())}


def _contract(
    p: Project, plan: Plan, layout: Layout, estimate: Estimate, tree: Callable[[Blob], Tree]
) -> Iterator[Detail]:
    yield _detail("Hypothesis", plan.hypothesis)
    for design in plan.experiments:
        yield from _design(p, design, named=len(plan.experiments) > 1)
    files = tree(plan.code).files
    yield _detail(
        "Code", f"{len(files)} file{'s' * (len(files) != 1)}, snapshot {plan.code.sha256[:12]}"
    )
    if p.contracts:
        before = p.contracts[-1]
        yield _detail(f"Since contract {before.version}", *plan_changes(before.plan, plan))
        yield _detail(
            "Code changes", *_file_changes(tree(before.plan.code).files, files), most=_LISTED
        )

    confirmatory = [c for c in layout.comparisons if c.confirmatory]
    yield _detail(
        "Test",
        f"Two-sided paired t-test by seed; {len(confirmatory)} confirmatory "
        f"comparison{'s' * (len(confirmatory) != 1)}, corrected by Holm's method over the project.",
    )
    if exploratory := [c for c in layout.comparisons if not c.confirmatory]:
        yield _detail(
            "Exploratory",
            "Results on these seeds were already seen, so these cannot confirm anything. "
            "Fresh seeds would make them confirmatory.",
            *(f"{c.arm} against {c.against} {c.condition}".strip() for c in exploratory),
            most=_LISTED,
        )
    expected = estimate.job_hours and f"about {duration(estimate.job_hours * 3600)} of job time"
    yield _detail(
        "Cost",
        f"{estimate.jobs} new jobs, {estimate.reused} reused, {estimate.reruns} reruns",
        f"{expected or 'Time unknown (`scholar pilot` measures it)'}; at most "
        f"{duration(estimate.most_job_hours * 3600)} if every job reaches its timeout",
        f"Limit: {plan.budget.job_hours:g} job-hours" if plan.budget.job_hours else None,
    )
    yield _detail("Preflight", *(p.preflight or ()))


def _design(p: Project, design: Design, *, named: bool) -> Iterator[Detail]:
    yield _detail("Experiment", design.name if named else None)
    yield _detail("Command", shlex.join(design.command))
    yield _detail("Arms", *(f"{arm.name}: {shlex.join(arm.arguments)}" for arm in design.arms))
    yield _detail("Conditions", *(c.label for c in design.conditions), most=_LISTED)
    seeds = ", ".join(map(str, design.seeds[:20])) + ", …" * (len(design.seeds) > 20)
    yield _detail("Seeds", f"{seeds} ({len(design.seeds)})")
    yield _detail(
        "Metrics",
        *(
            f"{m.name}: {m.better} is better, alpha {design.alpha:g}"
            + (f", margin {m.margin:g}" if m.margin else "")
            + (f", baseline {m.expected:g} ± {m.tolerance:g}" if m.expected is not None else "")
            for m in design.metrics
        ),
    )
    yield _detail("Detectable", *_detectable(p, design))
    yield _detail("Data", *(f"{pin.path} ({pin.sha256[:12]})" for pin in design.data))
    yield _detail("Environment", design.environment.summary)
    isolated = design.runner != "process"
    yield _detail(
        "Runner",
        f"{design.runner}{'' if isolated else ' (no isolation)'}, {design.parallel} at a time, "
        f"{duration(design.timeout)} each at most"
        + (f", network {'on' if design.network else 'off'}" if isolated else "")
        + (f", {design.gpus} GPU each" if design.gpus else ""),
        *(f"writable and unpinned: {mount}" for mount in design.mounts),
        *(f"secret: {name}" for name in design.secrets),
    )


def _detectable(p: Project, design: Design) -> Iterator[str]:
    """From the spread of paired differences in earlier runs of the same experiment and arms."""
    runs: dict[tuple[int | None, str, str, int], dict[str, float]] = {
        (job.spec.pilot, job.spec.condition, job.spec.arm, job.spec.seed): job.values
        for job in _earlier(p, design.name)
    }
    for metric in (metric.name for metric in design.metrics):
        differences: dict[tuple[int | None, str, str], list[float]] = {}
        for (pilot, condition, arm, seed), values in runs.items():
            for against in (against for one, against in design.compare if one == arm):
                other = runs.get((pilot, condition, against, seed), {})
                if metric in values and metric in other:
                    pairs = differences.setdefault((pilot, condition, arm + against), [])
                    pairs.append(values[metric] - other[metric])
        if variances := [stdev(d) ** 2 for d in differences.values() if len(d) > 1]:
            from domain.power import detectable_effect  # Loads SciPy.

            if spread := mean(variances) ** 0.5:
                effect = detectable_effect(spread, len(design.seeds), design.alpha)
                yield (
                    f"{metric}: a difference of {effect:.3g} with 80% power before correction, if "
                    f"differences spread as they have so far (sd {spread:.3g})"
                )


def _earlier(p: Project, experiment: str) -> list[Job]:
    return [
        job
        for job in p.jobs.values()
        if job.values and job.spec.experiment == experiment and job.spec.purpose != "rerun"
    ]


def _estimate(p: Project, plan: Plan, layout: Layout) -> Estimate:
    reruns = [
        cell.experiment
        for id, (cell, _) in rerun_originals(plan, layout.cells).items()
        if not (f"{id}-rerun" in p.jobs and p.jobs[f"{id}-rerun"].values)
    ]
    experiments = [spec.experiment for spec in layout.to_run] + reruns
    lengths = {
        design.name: mean(seconds)
        for design in plan.experiments
        if (seconds := [job.result.seconds for job in _earlier(p, design.name) if job.result])
    }
    known = lengths.keys() >= set(experiments)
    return Estimate(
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


def _budget(p: Project, gate: Gate) -> Iterator[Detail]:
    yield _detail("Spent", f"{p.spent_seconds / 3600:.3g} of {p.job_hours:g} job-hours")
    yield _detail("Left to run", f"{len(p.queue) + len(p.running)} jobs")
    yield _detail("Proposed", f"{gate.job_hours:g} job-hours in all. `--job-hours` sets another.")


def _release(p: Project) -> Iterator[Detail]:
    assert p.analysis and p.manuscript and p.review and p.bundle
    yield _detail(
        "Claims",
        *(
            f"{c.verdict}: {c.arm} against {c.against} on {c.metric} {c.condition}".strip()
            for c in p.analysis.claims
            if c.contract == p.analysis.contract
        ),
        most=_LISTED,
    )
    yield _detail("Review", *(f"{check.name}: {check.detail}" for check in p.review.checks))
    yield _detail("Warnings", *p.manuscript.warnings)
    repeats = p.bundle.replications
    misses = [r for r in repeats if not r.matches]
    yield _detail(
        "Reruns",
        f"{len(repeats) - len(misses)} of {len(repeats)} values repeated within tolerance"
        if repeats
        else "None were made.",
        *(
            f"MISMATCH in {r.job}: {r.metric} was {r.original:.6g}, then "
            f"{'not collected' if r.rerun is None else f'{r.rerun:.6g}'} "
            f"(tolerance {r.tolerance:.3g})"
            for r in misses
        ),
    )
    yield _detail("Bundle", f"Verified from a fresh folder. Signed by {p.bundle.key}")
