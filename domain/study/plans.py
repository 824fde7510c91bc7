"""A plan: everything that a contract freezes, with code, data and environment pinned by hash."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Sha256, Value, digest
from domain.study.experiments import BASELINE, Experiment, ReproductionExperiment
from domain.study.metrics import Metric
from domain.study.study_file import STUDY_FILE, Budget, Release, Reproduction, Rerun, Study

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_AN_HOUR = 3600
SLURM = "slurm"


class DataPin(Value):
    """A file or folder that is used in place, and must not change."""

    path: str
    """The data's path, relative to the study folder or beginning with a place's token."""
    kind: Literal["file", "folder"]
    sha256: Sha256
    """The hash of the file's bytes, or of a folder's listing."""
    size: int
    listing: Blob | None = None
    """The `Tree` of the files, if the data is a folder."""


class Environment(Value):
    """The program that a command starts, and what is installed beside it."""

    program: str
    """The program's name, without a folder."""
    summary: str
    """A description for people, such as "Python 3.11.7 (venv), 42 packages"."""
    description: Blob
    """JSON with versions and the package list. Its hash is the environment's identity."""
    editable: tuple[DataPin, ...] = ()
    """Editable installs from outside the study folder."""


class Arm(Value):
    name: str
    arguments: tuple[str, ...]


class Condition(Value):
    """One combination of the matrix. With no matrix there is one, whose label is empty."""

    label: str
    values: dict[str, str]


class Design(Value):
    """One experiment, frozen. Its strings hold tokens in place of absolute paths."""

    name: str
    command: tuple[str, ...]
    arms: tuple[Arm, ...]
    conditions: tuple[Condition, ...]
    seeds: tuple[int, ...]
    metrics: tuple[Metric, ...]
    compare: tuple[tuple[str, str], ...]
    alpha: float
    data: tuple[DataPin, ...]
    environment: Environment
    mounts: tuple[str, ...]
    env: dict[str, str]
    secrets: tuple[str, ...]
    runner: str
    network: bool
    timeout: float
    parallel: int
    gpus: int
    memory: int | None = None
    shared_memory: int | None = None
    queue: str | None = None
    within: str | None = None
    """The runner that Slurm wraps. Which cluster it is, only the `Site` says."""
    image: str | None = None
    """The container image, by digest."""
    control: str | None = None
    """The control arm, unless it is named `baseline`."""

    @property
    def control_arm(self) -> str:
        return self.control or BASELINE

    @property
    def tested_metrics(self) -> tuple[Metric, ...]:
        return tuple(metric for metric in self.metrics if metric.is_tested)

    @property
    def isolation(self) -> str:
        return self.within or self.runner

    @property
    def is_isolated(self) -> bool:
        """Whether its jobs are confined. A runner that is not named here promises nothing."""
        return self.isolation in ("sandbox", "container")

    @property
    def runner_label(self) -> str:
        return f"{self.runner} with {self.within}" if self.within else self.runner

    def invocation(self, condition: str, arm: str, seed: int | str) -> "Invocation":
        """One job's command and variables. `{output}` and `{checkpoint}` stay for the runner."""
        values = next(c.values for c in self.conditions if c.label == condition)
        arguments = next(a.arguments for a in self.arms if a.name == arm)
        known = {**values, "seed": str(seed), "arm": arm}
        return Invocation(
            argv=tuple(fill(word, known) for word in (*self.command, *arguments)),
            env={name: fill(value, known) for name, value in self.env.items()},
        )


class Invocation(Value):
    argv: tuple[str, ...]
    env: dict[str, str]


class ReproductionTarget(Value):
    """A reported number, and the runs whose mean is held to it."""

    experiment: str
    condition: str
    arm: str
    metric: str
    value: float
    tolerance: float

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.experiment, self.condition, self.arm, self.metric

    @property
    def label(self) -> str:
        return f"{self.metric} of {self.arm}" + (f" ({self.condition})" if self.condition else "")


class OriginalPaper(Value):
    """The paper that a reproduction repeats, and the numbers that it reported."""

    paper: str
    targets: tuple[ReproductionTarget, ...]


class Plan(Value):
    hypothesis: str
    test: Literal["paired-t"] = "paired-t"
    code: Blob
    """The snapshot's `Tree`."""
    experiments: tuple[Design, ...]
    budget: Budget
    rerun: Rerun
    rerun_tolerance: float | None = None
    original: OriginalPaper | None = None
    """What a reproduction must find again. Such a plan has no comparisons, and ignores `test`."""

    @property
    def seeds(self) -> set[int]:
        return {seed for design in self.experiments for seed in design.seeds}

    @property
    def trial_queue(self) -> str | None:
        """The queue whose lab host runs the preflight: that of the experiment with most GPUs."""
        return max(self.experiments, key=lambda design: design.gpus).queue

    def design(self, name: str) -> Design:
        return next(design for design in self.experiments if design.name == name)

    def inputs(self, experiment: str, condition: str, arm: str, seed: int) -> str:
        """The hash of all that can affect a run's result. Time and memory limits cannot."""
        design = self.design(experiment)
        return digest(
            {
                "code": self.code.sha256,
                "data": {pin.path: pin.sha256 for pin in design.data},
                "environment": design.environment.description.sha256,
                "editable": {pin.path: pin.sha256 for pin in design.environment.editable},
                "invocation": design.invocation(condition, arm, seed),
                "arm": arm,
                "seed": seed,
                "runner": design.runner_label,
                "network": design.network,
                "gpus": design.gpus,
                "mounts": sorted(design.mounts),
                "secrets": sorted(design.secrets),
            }
        )


def fill(text: str, values: Mapping[str, str]) -> str:
    """Fills in the known `{names}`. Other braces, and Hydra's `${names}`, pass unchanged."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def design_of(
    name: str,
    experiment: Experiment,
    data: tuple[DataPin, ...],
    environment: Environment,
    conceal: Callable[[str], str],
) -> Design:
    rows = itertools.product(
        *([(k, conceal(v.value)) for v in vs] for k, vs in experiment.matrix.items())
    )
    control = experiment.control_arm
    against_control = tuple((arm, control) for arm in experiment.arms if arm != control)
    return Design(
        name=name,
        command=tuple(map(conceal, experiment.command)),
        arms=tuple(
            Arm(name=arm, arguments=tuple(map(conceal, entry.args)))
            for arm, entry in experiment.arms.items()
        ),
        conditions=tuple(
            Condition(label=", ".join(f"{key}={value}" for key, value in row), values=dict(row))
            for row in rows
        ),
        seeds=experiment.seeds,
        control=None if control == BASELINE else control,
        metrics=tuple(metric.but(label=None) for metric in experiment.metrics),
        compare=()
        if isinstance(experiment, ReproductionExperiment)
        else experiment.compare or against_control,
        alpha=experiment.alpha,
        data=data,
        environment=environment,
        mounts=tuple(map(conceal, experiment.mounts)),
        env={variable: conceal(value) for variable, value in experiment.env.items()},
        secrets=experiment.secrets,
        runner=experiment.runner,
        network=experiment.network,
        timeout=experiment.timeout,
        parallel=experiment.parallel,
        gpus=experiment.gpus,
        memory=experiment.memory,
        shared_memory=experiment.shared_memory,
        queue=experiment.queue,
    )


def plan_of(study: Study, code: Blob, designs: tuple[Design, ...]) -> Plan:
    assert study.idea is not None, "a study with an experiment has been given its idea"
    return Plan(
        hypothesis=study.idea.hypothesis,
        code=code,
        experiments=designs,
        # What agents may spend is no part of the experiment.
        budget=Budget(job_hours=study.budget.job_hours),
        rerun=rerun_of(study.release, designs),
        rerun_tolerance=study.release.rerun_tolerance,
        original=original_of(study.reproduction, designs),
    )


def original_of(
    reproduction: Reproduction | None, designs: Sequence[Design]
) -> OriginalPaper | None:
    if reproduction is None:
        return None
    targets: dict[object, ReproductionTarget] = {}
    for number, reported in enumerate(reproduction.reported, start=1):
        where = f"{STUDY_FILE}: `reproduction.reported[{number}]"
        by_name = {design.name: design for design in designs}
        design = by_name[_chosen(f"{where}.experiment`", reported.experiment, list(by_name))]
        labels = {_sorted(c.values): c.label for c in design.conditions}
        target = ReproductionTarget(
            experiment=design.name,
            condition=labels[
                _chosen(f"{where}.condition`", _sorted(reported.condition) or None, list(labels))
            ],
            arm=_chosen(f"{where}.arm`", reported.arm, [arm.name for arm in design.arms]),
            metric=_chosen(f"{where}.metric`", reported.metric, [m.name for m in design.metrics]),
            value=reported.value,
            tolerance=reported.tolerance,
        )
        if targets.setdefault(target.place, target) is not target:
            raise ScholarError(Code.INVALID_STUDY, f"{where}` gives {target.label} a second time.")
    return OriginalPaper(paper=reproduction.paper, targets=tuple(targets.values()))


def _chosen(key: str, named: str | None, known: Sequence[str]) -> str:
    if named in known or (named is None and len(known) == 1):
        return named or known[0]
    fault = "is required" if named is None else f"is `{named}`, which the experiment lacks"
    some = "; ".join(f"`{name}`" for name in known[:8] if name) or "none"
    raise ScholarError(Code.INVALID_STUDY, f"{key} {fault}. It has {some}.")


def _sorted(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(values.items()))


def rerun_of(release: Release, designs: Iterable[Design]) -> Rerun:
    long_jobs = any(design.timeout > _AN_HOUR for design in designs)
    return release.rerun or ("none" if long_jobs else "one")
