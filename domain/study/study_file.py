"""`study.toml` as the researcher writes it, and the rules that make one acceptable."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    model_validator,
)

from domain.core.errors import Code, ScholarError
from domain.core.fields import (
    Argument,
    Name,
    Paths,
    PathText,
    Prose,
    Text,
    Texts,
    Variable,
    as_list,
    distinct_keys,
)
from domain.core.validation import parse_toml, validate
from domain.core.values import Value
from domain.literature.works import SourceName
from domain.study.experiments import MOST_SEEDS, Experiment, ReproductionExperiment, Resources

STUDY_FILE = "study.toml"
ONLY_EXPERIMENT = "main"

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
