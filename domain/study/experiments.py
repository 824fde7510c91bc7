"""An experiment in study.toml: its command, arms, conditions, seeds and resources."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from domain.core.durations import Seconds
from domain.core.fields import (
    Argument,
    Name,
    Paths,
    Seed,
    Size,
    Variable,
    as_list,
    distinct_keys,
    first_duplicate,
)
from domain.core.validation import nearest
from domain.core.values import Value
from domain.installation.hosts import Queue
from domain.study.metrics import Metric

BASELINE = "baseline"
PLACEHOLDERS = ("seed", "arm", "output", "checkpoint")
MOST_SEEDS = 100_000
IMAGE = r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]*"


class ArmEntry(Value):
    """An arm: the arguments that it adds to the command, and what readers are shown for it."""

    args: tuple[Argument, ...] = ()
    label: Name | None = None


class Level(Value):
    """One value of a key of the matrix, and what readers are shown for it."""

    value: Argument
    label: Name | None = None


def _or_only(key: str, kind: Any) -> BeforeValidator:
    """Lets a table be written as the value of its main key alone."""

    def as_table(written: object) -> object:
        if isinstance(written, dict | Value):
            return written
        return {key: TypeAdapter(kind).validate_python(written)}

    return BeforeValidator(as_table)


_Arms = Annotated[
    dict[Name, Annotated[ArmEntry, _or_only("args", tuple[Argument, ...])]],
    BeforeValidator(distinct_keys),
]
_Levels = Annotated[tuple[Annotated[Level, _or_only("value", Argument)], ...], Field(min_length=1)]


class Resources(Value):
    """What a job is given, and its limits."""

    data: Paths = ()
    mounts: Paths = ()
    env: dict[Variable, Argument] = {}
    network: bool = False
    timeout: Seconds = 3600
    parallel: int = Field(default=1, ge=1, le=1000)
    memory: Size | None = None
    shared_memory: Size | None = None
    gpus: int = Field(default=0, ge=0, le=1000)
    queue: Queue | None = None


class Experiment(Resources):
    command: tuple[Argument, ...] = Field(min_length=1)
    seeds: tuple[Seed, ...]
    arms: _Arms
    control: Name | None = None
    metrics: tuple[Metric, ...] = Field(min_length=1)
    matrix: dict[Variable, _Levels] = {}
    compare: tuple[tuple[Name, Name], ...] | None = Field(default=None, min_length=1)
    alpha: float = Field(default=0.05, gt=0, lt=0.5)
    secrets: Annotated[tuple[Variable, ...], BeforeValidator(as_list)] = ()
    runner: Name = "sandbox"
    image: Name | None = None

    @field_validator("image")
    @classmethod
    def _names_an_image(cls, image: str | None) -> str | None:
        if image and (not re.fullmatch(IMAGE, image) or "://" in image):
            raise ValueError('name it as Docker does, such as "pytorch/pytorch:2.5.1".')
        return image

    @model_validator(mode="after")
    def _runner_fits_image(self) -> Self:
        if self.runner == "container" and not self.image:
            raise ValueError("the `container` runner needs an `image`.")
        if self.runner in ("sandbox", "process") and self.image:
            raise ValueError('`image` needs `runner = "container"`, or a Slurm runner.')
        return self

    @field_validator("command", mode="before")
    @classmethod
    def _is_no_shell_line(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('no shell runs it, so list its words: ["python", "train.py"].')
        return command

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, seeds: object) -> object:
        if not isinstance(seeds, int):
            return seeds
        if seeds > MOST_SEEDS:
            raise ValueError(f"one number is a count of seeds, at most {MOST_SEEDS:,}.")
        return list(range(1, seeds + 1))

    @field_validator("seeds")
    @classmethod
    def _can_be_paired(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if (twice := first_duplicate(seeds)) is not None:
            raise ValueError(f"seed {twice} is repeated. A repeat is not an independent run.")
        if len(seeds) < 2:
            raise ValueError("a paired test needs at least two seeds. Five or more is usual.")
        return seeds

    @field_validator("arms")
    @classmethod
    def _has_enough_arms(cls, arms: dict[str, object]) -> dict[str, object]:
        if len(arms) < 2:
            raise ValueError(f"add an arm to compare with `{next(iter(arms), BASELINE)}`.")
        return arms

    @field_validator("control")
    @classmethod
    def _is_an_arm(cls, control: str | None, info: ValidationInfo) -> str | None:
        arms = list(info.data.get("arms", ()))
        if control and arms and control not in arms:
            raise ValueError(f"no arm is named `{control}`. Nearest: `{nearest(control, arms)}`.")
        return control

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        shown = {
            "arms": [arm.label or name for name, arm in self.arms.items()],
            "metrics": [metric.label or metric.name for metric in self.metrics],
        }
        for key, levels in self.matrix.items():
            shown[f"values of `{key}`"] = [level.label or level.value for level in levels]
        for things, labels in shown.items():
            if twice := first_duplicate(labels):
                raise ValueError(f"two {things} would both be shown as {twice!r}. Change a label.")
        return self

    @field_validator("metrics")
    @classmethod
    def _names_differ(cls, metrics: tuple[Metric, ...]) -> tuple[Metric, ...]:
        if twice := first_duplicate(metric.name for metric in metrics):
            raise ValueError(f"the metric `{twice}` is declared twice.")
        return metrics

    @field_validator("metrics")
    @classmethod
    def _selectors_are_series(cls, metrics: tuple[Metric, ...]) -> tuple[Metric, ...]:
        by_name = {metric.name: metric for metric in metrics}
        for metric in metrics:
            if (name := metric.select_by) is None:
                continue
            where = f'`{metric.name}` has `select_by = "{name}"`'
            if name not in by_name:
                raise ValueError(
                    f"{where}, which is no metric. Declare it, with `test = false` if it only "
                    f"selects. The metrics are {', '.join(f'`{other}`' for other in by_name)}."
                )
            if name == metric.name:
                raise ValueError(f'{where}, which is itself. Write `reduce = "max"` or "min".')
            if not by_name[name].has_series or bool(by_name[name].file) != bool(metric.file):
                raise ValueError(
                    f"{where}. To share steps, both need a `pattern` or both a `file`."
                )
        if not any(metric.is_tested for metric in metrics):
            raise ValueError("every metric has `test = false`. Leave one to be tested.")
        return metrics

    @field_validator("matrix")
    @classmethod
    def _conditions_differ(cls, matrix: dict[str, _Levels]) -> dict[str, _Levels]:
        for key, levels in matrix.items():
            if key in PLACEHOLDERS:
                raise ValueError(f"`{{{key}}}` is already filled in. Give this key another name.")
            if (twice := first_duplicate(level.value for level in levels)) is not None:
                raise ValueError(f"`{key}` lists {twice!r} twice.")
        return matrix

    @field_validator("compare")
    @classmethod
    def _compares_known_arms(
        cls, pairs: tuple[tuple[str, str], ...] | None, info: ValidationInfo
    ) -> tuple[tuple[str, str], ...] | None:
        arms = list(info.data.get("arms", ()))
        for pair in pairs or ():
            for arm in pair:
                if arms and arm not in arms:
                    raise ValueError(f"no arm is named `{arm}`. Nearest: `{nearest(arm, arms)}`.")
            if pair[0] == pair[1]:
                raise ValueError(f"`{pair[0]}` is compared with itself.")
        if first_duplicate(frozenset(pair) for pair in pairs or ()):
            raise ValueError("the same two arms are compared twice.")
        return pairs

    @model_validator(mode="after")
    def _every_factor_is_used(self) -> Self:
        words = [
            *self.command,
            *self.env.values(),
            *(a for v in self.arms.values() for a in v.args),
        ]
        for key in self.matrix:
            if not any(re.search(rf"(?<!\$)\{{{key}\}}", word) for word in words):
                raise ValueError(
                    f"`{{{key}}}` is in no command, arm or env, so every condition would be the "
                    "same run. Put it where the script reads it."
                )
        if both := set(self.secrets) & set(self.env):
            raise ValueError(f"`{min(both)}` is a secret, so its value cannot be written in `env`.")
        return self

    @property
    def control_arm(self) -> str:
        """`control`, else `baseline`, else the first arm that is compared against or listed."""
        if self.control or BASELINE in self.arms:
            return self.control or BASELINE
        return self.compare[0][1] if self.compare else next(iter(self.arms))

    @property
    def job_count(self) -> int:
        conditions = math.prod(len(values) for values in self.matrix.values())
        return conditions * len(self.arms) * len(self.seeds)


class ReproductionExperiment(Experiment):
    """A reproduction's experiment. Its arms are held to reported numbers, and not to each other."""

    arms: _Arms = {BASELINE: ArmEntry()}
    compare: tuple[tuple[Name, Name], ...] | None = None

    @field_validator("arms")
    @classmethod
    def _has_enough_arms(cls, arms: dict[str, object]) -> dict[str, object]:
        if not arms:
            raise ValueError("name an arm, or leave the table out.")
        return arms

    @field_validator("compare")
    @classmethod
    def _compares_nothing(cls, pairs: object) -> None:
        raise ValueError("a reproduction compares arms with the reported numbers alone.")

    @property
    def control_arm(self) -> str:
        return self.control or BASELINE
