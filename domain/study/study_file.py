"""`study.toml` as the researcher writes it, and the rules that make one acceptable."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from domain.core.durations import Seconds
from domain.core.errors import Code, ScholarError
from domain.core.fields import (
    Argument,
    Name,
    Paths,
    PathText,
    Prose,
    Seed,
    Size,
    Text,
    Texts,
    Variable,
    as_list,
    distinct_keys,
    first_duplicate,
)
from domain.core.validation import nearest, parse_toml, validate
from domain.core.values import Value
from domain.installation.hosts import Queue
from domain.literature.works import SourceName

STUDY_FILE = "study.toml"
BASELINE = "baseline"
ONLY_EXPERIMENT = "main"
PLACEHOLDERS = ("seed", "arm", "output", "checkpoint")
MOST_SEEDS = 100_000
IMAGE = r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]*"

Mode = Literal["gate-only", "full-auto"]
Rerun = Literal["none", "one", "all"]


class StudyLimits(Value):
    max_file_size: ByteSize = ByteSize(256 * 1024)
    """The largest `study.toml`."""
    max_jobs: int = Field(default=10_000, gt=0)
    """The most jobs in one contract."""


class Brief(Value):
    problem: Text
    scope: Prose = ""
    questions: Texts = ()
    constraints: Texts = ()
    domain: Prose = ""
    venue: Prose = ""
    authors: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = ()
    metrics: Texts | None = None
    outputs: Texts | None = None
    material: Texts | None = None


class Literature(Value):
    bibliography: PathText | None = None
    sources: Annotated[tuple[SourceName, ...], BeforeValidator(as_list)] = ()


class Idea(Value):
    hypothesis: Text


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


class Metric(Value):
    name: Name
    label: Name | None = None
    """What readers are shown for it. A plan leaves it out, so that it can be edited freely."""
    better: Literal["higher", "lower"]
    unit: Prose = ""
    pattern: str | None = None
    margin: float | None = Field(default=None, gt=0)
    expected: float | None = None
    tolerance: float | None = Field(default=None, ge=0)
    file: PathText | None = None
    """A glob among the job's outputs: TensorBoard events, CSV, JSON Lines or JSON."""
    key: Name | None = None
    """The tag, column or key in `file`. It defaults to the metric's name."""
    reduce: str | None = None
    """What is taken of the series: "last" (the default), "max", "min" or "mean_last:N"."""
    select_by: Name | None = None
    """Another metric. The value is taken at the step where that one was best."""
    test: bool | None = None
    """False makes the metric descriptive: it is reported, and in no test or correction."""

    @field_validator("reduce")
    @classmethod
    def _is_a_reduction(cls, reduce: str | None) -> str | None:
        if reduce is not None and not re.fullmatch(
            r"last|max|min|mean_last:[1-9][0-9]{0,8}", reduce
        ):
            raise ValueError('write "last", "max", "min", or "mean_last:N" with N such as 10.')
        return None if reduce == "last" else reduce  # A default that is spelled out is no change.

    @field_validator("test")
    @classmethod
    def _is_stored_only_if_false(cls, test: bool | None) -> bool | None:
        return None if test else test

    @field_validator("file")
    @classmethod
    def _is_among_the_outputs(cls, file: str | None) -> str | None:
        file = file and file.removeprefix("{output}/").removeprefix("./")
        if file is not None and (
            not file or file.startswith(("/", "~")) or ".." in file.split("/")
        ):
            raise ValueError('give a path among the job\'s outputs, such as "runs/*/events.*".')
        return file

    @model_validator(mode="after")
    def _has_one_source_and_rule(self) -> Self:
        if self.file and self.pattern:
            raise ValueError("give `pattern` or `file`, not both.")
        if self.key and not self.file:
            raise ValueError("`key` needs the `file` that holds it.")
        if self.reduce and self.select_by:
            raise ValueError("give `reduce` or `select_by`, not both.")
        if self.has_rule and not self.has_series:
            raise ValueError("`reduce` and `select_by` need a series: give `pattern` or `file`.")
        return self

    @property
    def has_series(self) -> bool:
        return bool(self.pattern or self.file)

    @property
    def has_rule(self) -> bool:
        """Whether it takes another value of its series than the last."""
        return bool(self.reduce or self.select_by)

    @property
    def file_key(self) -> str:
        return self.key or self.name

    @property
    def source(self) -> tuple[str | None, ...]:
        """Where its series is, whatever the metric is called."""
        return (self.file, self.file_key) if self.file else (self.pattern,)

    @property
    def last_count(self) -> int:
        """How many values its rule averages."""
        return int((self.reduce or "").partition(":")[2] or 1)

    @property
    def is_tested(self) -> bool:
        return self.test is not False

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groups
        except re.error as error:
            raise ValueError(f"this is not a regular expression: {error}.") from None
        if groups > 1:
            raise ValueError("keep one group, around the number, and write the others as (?:...).")
        return pattern

    @model_validator(mode="after")
    def _expectation_is_whole(self) -> Self:
        if (self.expected is None) != (self.tolerance is None):
            raise ValueError("give `expected` and `tolerance` together, or neither.")
        return self

    def is_same_quantity(self, other: "Metric") -> bool:
        """Whether both read one thing from a run: they share a name, or a series."""
        return self.name == other.name or (self.has_series and self.source == other.source)

    def is_same_measure(self, other: "Metric") -> bool:
        """Whether both read one number from a run: the same quantity, by the same rule."""
        rules = {(metric.reduce, metric.select_by) for metric in (self, other)}
        return self.is_same_quantity(other) and len(rules) == 1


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


class ReportedNumber(Value):
    """A number in the paper. A name may be left out where there is only one."""

    value: float
    tolerance: float = Field(ge=0)
    metric: Name | None = None
    arm: Name | None = None
    experiment: Name | None = None
    condition: dict[Variable, Argument] = {}


class Reproduction(Value):
    paper: Name
    reported: tuple[ReportedNumber, ...] = Field(min_length=1, max_length=1000)


class Engineer(Resources):
    """The terms on which agents build the experiment. Their code gets a sandbox and no secret."""

    program: Name = "python"
    rounds: int = Field(default=4, ge=1, le=50)
    pilot_seeds: int = Field(default=3, ge=2, le=100)
    max_seeds: int = Field(default=30, ge=2, le=MOST_SEEDS)


class Budget(Value):
    job_hours: float | None = Field(default=None, gt=0)
    usd: float | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0, lt=2**53)


class Agents(Value):
    """What agents do, once a model is set up."""

    engineer: bool = True
    write: bool = True
    review: bool = True
    team: Name = "paper-review"
    revisions: int = Field(default=1, ge=0, le=10)


class Release(Value):
    rerun: Rerun | None = None
    rerun_tolerance: float | None = Field(default=None, ge=0)


class ManuscriptFiles(Value):
    """The PI's own writing: Markdown files by section, or one LaTeX paper."""

    sections: dict[Name, PathText] = {}
    latex: PathText | None = None
    deviations: Literal["section", "appendix"] = "section"
    """Where the built-in report puts them. In LaTeX they stand where the paper asks for them."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.sections and self.latex:
            raise ValueError("give `sections` or `latex`, not both.")
        return self


class Study(Value):
    name: Name
    project: Name | None = None
    mode: Mode = "gate-only"
    exclude: Paths = ()
    protected: Paths = ()
    not_secret: Paths = ()
    brief: Brief
    literature: Literature = Literature()
    idea: Idea | None = None
    experiment: Experiment | None = None
    experiments: Annotated[dict[Name, Experiment], BeforeValidator(distinct_keys)] = {}
    engineer: Engineer | None = None
    reproduction: Reproduction | None = None
    budget: Budget = Budget()
    models: dict[Name, Name] = {}
    agents: Agents = Agents()
    release: Release = Release()
    manuscript: ManuscriptFiles = ManuscriptFiles()

    @model_validator(mode="after")
    def _one_kind_of_experiment(self) -> Self:
        if self.experiment and self.experiments:
            raise ValueError(
                f"write `[experiment]` or `[experiments.NAME]`, not both. To add a second, rename "
                f"`[experiment]` to `[experiments.{ONLY_EXPERIMENT}]`, which keeps its runs."
            )
        return self

    @property
    def all_experiments(self) -> dict[str, Experiment]:
        return {ONLY_EXPERIMENT: self.experiment} if self.experiment else self.experiments


class _Reproducing(Study):
    idea: Idea | None = Idea(hypothesis="The reported results are reproduced within tolerance.")
    experiment: ReproductionExperiment | None = None
    experiments: Annotated[dict[Name, ReproductionExperiment], BeforeValidator(distinct_keys)] = {}  # type: ignore[assignment]


def study_of(tables: dict[str, object]) -> Study:
    kind = _Reproducing if "reproduction" in tables else Study
    return validate(kind, tables, STUDY_FILE, Code.INVALID_STUDY)


def parse_study(content: bytes, limits: StudyLimits) -> Study:
    study = study_of(_tables(content, limits))
    jobs = sum(experiment.job_count for experiment in study.all_experiments.values())
    if jobs > limits.max_jobs:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"{STUDY_FILE}: matrix × arms × seeds makes {jobs:,} jobs, and the limit is "
            f"{limits.max_jobs:,}. Shrink the matrix or raise the setting `study.max_jobs`.",
        )
    return study


def parse_project(content: bytes, limits: StudyLimits) -> str | None:
    """The `project` key, whatever is wrong elsewhere. Only a sound file can be said to lack it."""
    named = _tables(content, limits).get("project")
    if isinstance(named, str) and named.strip():
        return named.strip()
    return parse_study(content, limits).project


def _tables(content: bytes, limits: StudyLimits) -> dict[str, object]:
    if len(content) > limits.max_file_size:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"{STUDY_FILE} is larger than {limits.max_file_size.human_readable()} "
            "(setting `study.max_file_size`).",
        )
    return parse_toml(content, STUDY_FILE, Code.INVALID_STUDY)
