"""Words for the attempts that gave no result, and for the reruns that missed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from domain.core.errors import Code
from domain.core.numbers import format_together
from domain.manuscript.document import count
from domain.process.project import Project
from domain.process.reruns import missed_reruns
from domain.study.changes import join_words
from domain.study.history import History
from domain.study.jobs import FailedAttempt, JobSpec

_MOST_NAMED = 12
_ENDINGS = {
    "cancelled": ("was cancelled", "were cancelled"),
    "killed": ("was killed from outside", "were killed from outside"),
    "timeout": ("timed out",) * 2,
    "failed": ("failed",) * 2,
    "lost": ("was lost with its machine", "were lost with their machines"),
}


def attempts_in_words(project: Project) -> Iterator[str]:
    """Sentences on the attempts that gave no result. Those that a person stopped come first."""
    attempts = sorted(project.failed_attempts, key=lambda a: list(_ENDINGS).index(_ending(a)))
    if not attempts:
        return
    tally = Counter(map(_ending, attempts))
    parts = join_words([count(n, *_ENDINGS[ending]) for ending, n in tally.items()])
    yield f"{count(len(attempts), 'attempt')} gave no result: {parts}."
    history = (project.analysis.history if project.analysis else None) or History()
    for attempt in attempts[:_MOST_NAMED]:
        yield _attempt(project, attempt, attempt.shown or history.shown.get(attempt.id, ()))
    if rest := len(attempts[_MOST_NAMED:]):
        yield f"The study’s record names the other {rest:,}."


def missed_reruns_in_words(project: Project) -> Iterator[str]:
    """Sentences on the values that a second run of the same seed did not repeat."""
    if missed := missed_reruns(project):
        yield f"When runs were repeated, {count(len(missed), 'value')} fell outside the tolerance."
    for miss in missed[:_MOST_NAMED]:
        first, second = format_together([miss.original, miss.rerun])
        spec = project.jobs[miss.job].spec
        [metric] = _metrics(project, spec, [miss.metric])
        yield f"For {run_name(project, spec)}, {metric} was {first} and then {second}."


def plan_name(version: int) -> str:
    """What a paper calls a contract."""
    return "the original plan" if version == 1 else f"amendment {version - 1}"


def run_name(project: Project, spec: JobSpec) -> str:
    """A job as a paper names it, such as "Adam (Iris) with seed 3"."""
    labels = project.labels_in(spec.contract or len(project.contracts))
    several = any(len(contract.plan.experiments) > 1 for contract in project.contracts)
    places = [spec.experiment * several, labels.condition(spec.experiment, spec.condition)]
    where = f" ({', '.join(filter(None, places))})" if any(places) else ""
    return f"{labels.arm(spec.experiment, spec.arm)}{where} with seed {spec.seed}"


def _metrics(project: Project, spec: JobSpec, names: Sequence[str]) -> list[str]:
    labels = project.labels_in(spec.contract or len(project.contracts))
    return [labels.metric(spec.experiment, name) for name in names]


def _attempt(project: Project, attempt: FailedAttempt, shown: Sequence[str]) -> str:
    job, spec = project.jobs[attempt.spec.id], attempt.spec
    what = f"A {'rerun' if spec.purpose == 'rerun' else 'run'} of {run_name(project, spec)}"
    under = f" under {plan_name(spec.contract or 1)}" if len(project.contracts) > 1 else ""
    when = f" after it had shown {join_words(_metrics(project, spec, shown))}" if shown else ""
    then = ", and was repeated" if job.attempt > attempt.number else ""
    return f"{what}{under} {_ENDINGS[_ending(attempt)][0]}{when}{then}."


def _ending(attempt: FailedAttempt) -> str:
    if attempt.outcome != "failed":
        return attempt.outcome
    is_timeout = attempt.problem is not None and attempt.problem.code is Code.JOB_TIMEOUT
    return "killed" if attempt.was_stopped else "timeout" if is_timeout else "failed"
