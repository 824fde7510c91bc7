"""What readers are shown for arms, conditions and metrics. Labels are prose: no plan holds them."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Literal, TypeVar, cast

from domain.core.values import Value
from domain.study.claims import ArmSummary, Claim, ReproducedNumber
from domain.study.experiments import Experiment, Level
from domain.study.plans import Design, Plan
from domain.study.study_file import Study

Kind = Literal["arm", "condition", "metric"]
R = TypeVar("R", bound=ArmSummary | Claim | ReproducedNumber)


class Label(Value):
    experiment: str
    kind: Kind
    name: str
    """The name that the plan and the results' keys use."""
    text: str


class Labels:
    """Looks up labels. A thing that has none is shown by its name."""

    def __init__(self, labels: Iterable[Label] | None = None) -> None:
        self._texts = {(x.experiment, x.kind, x.name): x.text for x in labels or ()}

    def arm(self, experiment: str, name: str) -> str:
        return self._texts.get((experiment, "arm", name), name)

    def condition(self, experiment: str, name: str) -> str:
        return self._texts.get((experiment, "condition", name), name)

    def metric(self, experiment: str, name: str) -> str:
        return self._texts.get((experiment, "metric", name), name)

    def applied(self, result: R) -> R:
        """A copy of a result with labels in place of names. It is for printing, not for keys."""
        experiment = result.experiment
        shown = {
            "arm": self.arm(experiment, result.arm),
            "condition": self.condition(experiment, result.condition),
            "metric": self.metric(experiment, result.metric),
        }
        if isinstance(result, Claim):
            shown["against"] = self.arm(experiment, result.against)
        return cast(R, result.but(**shown))


def labels_of(study: Study, plan: Plan) -> tuple[Label, ...] | None:
    """The labels that a study gives to the parts of its plan, or None if it gives none."""
    found = (
        Label(experiment=name, kind=kind, name=named, text=text)
        for name, experiment in study.all_experiments.items()
        for kind, named, text in _written(experiment, plan.design(name))
        if text
    )
    return tuple(found) or None


def relabelled(
    approved: Plan, old: Iterable[Label], edited: Plan, new: Iterable[Label]
) -> tuple[Label, ...] | None:
    """The labels of an approved plan, once its study has been edited but not amended.

    An arm or a metric whose definition was edited too keeps its label, since the new one
    describes something that has not run.
    """

    def is_unchanged(label: Label) -> bool:
        before = _definition(approved, label)
        return before is not None and before == _definition(edited, label)

    return (*filter(is_unchanged, new), *itertools.filterfalse(is_unchanged, old)) or None


def _definition(plan: Plan, label: Label) -> Value | None:
    for design in (d for d in plan.experiments if d.name == label.experiment):
        if label.kind == "condition":
            return next((c for c in design.conditions if c.label == label.name), None)
        if label.kind == "arm":
            return next((arm for arm in design.arms if arm.name == label.name), None)
        return next((metric for metric in design.metrics if metric.name == label.name), None)
    return None


def _written(experiment: Experiment, design: Design) -> Iterator[tuple[Kind, str, str | None]]:
    for name, arm in experiment.arms.items():
        yield "arm", name, arm.label
    for metric in experiment.metrics:
        yield "metric", metric.name, metric.label
    rows: Iterable[tuple[Level, ...]] = itertools.product(*experiment.matrix.values())
    for condition, row in zip(design.conditions, rows, strict=True):
        if any(level.label for level in row):
            parts = zip(experiment.matrix, row, strict=True)
            texts = (level.label or f"{key}={condition.values[key]}" for key, level in parts)
            yield "condition", condition.label, ", ".join(texts)
