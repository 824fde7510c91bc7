"""How an agent says that its code is run and measured, and the plan that follows from that."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from pydantic import Field

from domain.core.errors import Code, ScholarError
from domain.core.fields import Argument, Name, Prose, first_duplicate
from domain.core.validation import validate
from domain.core.values import Blob, Value, digest
from domain.study.experiments import BASELINE, Experiment, ReproductionExperiment
from domain.study.plans import Plan, design_of, original_of, rerun_of
from domain.study.repositories import Repository
from domain.study.study_file import Budget

FIRST_PILOT_SEED = 1_000_001
_FIRST_DRAWN_SEED = 10_000


class Variant(Value):
    name: Name
    """`baseline` for the control, and a short word for each treatment."""
    arguments: tuple[Argument, ...] = Field(max_length=50)
    """Added to the command."""


class Measure(Value):
    name: Name
    better: Literal["higher", "lower"]
    unit: Prose = ""
    pattern: str | None = None
    """For a value that the script prints: a regular expression with one group around the number.
    Leave it out if the script writes the value to `$SCHOLAR_OUTPUT/metrics.json`."""


class RunProtocol(Value):
    command: tuple[Argument, ...] = Field(min_length=1, max_length=50)
    """Its words, for no shell, such as ["python", "train.py", "--seed", "{seed}"]."""
    arms: tuple[Variant, ...] = Field(min_length=1, max_length=12)
    metrics: tuple[Measure, ...] = Field(min_length=1, max_length=5)
    """The first is the one that the hypothesis is about."""

    def rewritten(self, rewrite: Callable[[str], str]) -> "RunProtocol":
        arms = tuple(arm.but(arguments=tuple(map(rewrite, arm.arguments))) for arm in self.arms)
        return self.but(command=tuple(map(rewrite, self.command)), arms=arms)


def protocol_faults(protocol: RunProtocol, repository: Repository) -> Iterator[str]:
    if protocol.command[0] != repository.program:
        yield f"`command` must begin with `{repository.program}`, whose environment is pinned."
    if twice := first_duplicate(arm.name for arm in protocol.arms):
        yield f"The arm `{twice}` is given twice."
    if not repository.reproduction and all(arm.name != BASELINE for arm in protocol.arms):
        yield f"No arm is named `{BASELINE}`. Give that name to the control arm."
    try:
        plan_for(repository, "", repository.code, protocol)
    except ScholarError as error:
        yield error.message


def plan_for(
    repository: Repository,
    hypothesis: str,
    code: Blob,
    protocol: RunProtocol,
    seeds: Sequence[int] = (1, 2),
    margin: float | None = None,
) -> Plan:
    """The plan that runs an agent's protocol on some code. A pilot ignores the plan's seeds."""
    frame = repository.frame
    kind = ReproductionExperiment if repository.reproduction else Experiment
    experiment = _experiment(kind, protocol, seeds, None if repository.reproduction else margin)
    asked = design_of(frame.name, experiment, (), frame.environment, str)
    own = ("command", "arms", "seeds", "metrics", "compare")
    design = frame.but(**{field: getattr(asked, field) for field in own})
    return Plan(
        hypothesis=hypothesis,
        code=code,
        experiments=(design,),
        budget=Budget(job_hours=repository.budget.job_hours),
        rerun=rerun_of(repository.release, [design]),
        rerun_tolerance=repository.release.rerun_tolerance,
        original=original_of(repository.reproduction, [design]),
    )


def control_of(plan: Plan, code: Blob) -> Plan | None:
    """The plan's baseline arm on the PI's code, to show whether the agents have moved it."""
    if plan.code == code or plan.original:
        return None
    [design] = plan.experiments
    arms = tuple(arm for arm in design.arms if arm.name == BASELINE)
    return plan.but(code=code, experiments=(design.but(arms=arms, compare=()),))


def drawn_seeds(code: Blob, protocol: RunProtocol, count: int) -> tuple[int, ...]:
    """Draws seeds from the finished code's hash, so its author cannot have tuned it to them."""
    seeds, span = dict[int, None](), FIRST_PILOT_SEED - 1 - _FIRST_DRAWN_SEED
    source = digest([code, protocol])
    for draw in itertools.takewhile(lambda _: len(seeds) < count, itertools.count()):
        seeds[_FIRST_DRAWN_SEED + int(digest([source, draw]), 16) % span] = None
    return tuple(sorted(seeds))


def _experiment(
    kind: type[Experiment], protocol: RunProtocol, seeds: Sequence[int], margin: float | None
) -> Experiment:
    first, *others = (metric.model_dump() for metric in protocol.metrics)
    written = {
        "command": protocol.command,
        "seeds": seeds,
        "arms": {arm.name: arm.arguments for arm in protocol.arms},
        "metrics": [first | {"margin": margin}, *others],
    }
    return validate(kind, written, "protocol", Code.INVALID_REQUEST)
