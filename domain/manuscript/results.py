"""Every number of an analysis under its key, such as `main/iris/shifted/accuracy/effect`.

Papers and bundles hold these keys, so a released key keeps its meaning.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from domain.core import numbers
from domain.core.values import digest, slug
from domain.manuscript.document import ResultReference
from domain.process.project import Project
from domain.study.claims import ArmSummary, Claim, ReproducedNumber
from domain.study.experiments import BASELINE
from domain.study.labels import R
from domain.study.plans import Condition

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.+=()-]+( [A-Za-z0-9_.+=()-]+)*")
_PROBABILITIES = ("p", "p_adjusted", "p_exact", "p_equivalence", "p_equivalence_adjusted")
REPRODUCTION = "reproduction"
_Subject = ArmSummary | Claim | ReproducedNumber


def key_part(name: str) -> str:
    """A name as it stands in a key. It depends on no other name, so an amendment moves no key."""
    return name if _PLAIN_NAME.fullmatch(name) else f"{slug(name, 'x')}-{digest(name)[:6]}"


def factors(condition: Condition) -> list[tuple[str, str]]:
    """A condition's factors in the matrix's order, which the record keeps in the label alone."""
    label = f", {condition.label}"
    return sorted(condition.values.items(), key=lambda item: label.find(f", {item[0]}="))


class Results:
    """The analysis of a project, as it is printed."""

    def __init__(self, project: Project) -> None:
        assert project.analysis is not None, "only an analysed project has results"
        self.project, self.analysis = project, project.analysis
        self.contract = project.contracts[self.analysis.contract - 1]
        self.designs = self.contract.plan.experiments
        self._labels = {c.version: project.labels_in(c.version) for c in project.contracts}
        self.labels = self._labels[self.contract.version]
        self.claims = [c for c in self.analysis.claims if c.contract == self.contract.version]
        self.values: dict[str, float | str | None] = {}
        self.printed: dict[str, str] = {}
        self._conditions = {
            (contract.version, design.name, condition.label): ",".join(
                key_part(value) for _, value in factors(condition)
            )
            for contract in project.contracts
            for design in contract.plan.experiments
            for condition in design.conditions
        }
        self._arms = {(a.experiment, a.condition, a.arm, a.metric): a for a in self.analysis.arms}
        self._scales = dict(self._scales_by_condition())
        self._rounded: dict[str, numbers.Rounded] = {}
        self._compared: defaultdict[Hashable, list[numbers.Rounded]] = defaultdict(list)
        """The numbers that a reader compares: a column's means or effects, an interval's ends."""
        for arm in self.analysis.arms:
            self._add_arm(arm)
        for claim in self.analysis.all_claims:
            self._add_claim(claim)
        self.reproduction = self.analysis.reproduction
        self.reproduced = self.reproduction.numbers if self.reproduction else ()
        for number in self.reproduced:
            self._add_reproduced(number)
        if self.reproduction:
            self.values[REPRODUCTION] = self.printed[REPRODUCTION] = self.reproduction.verdict
        numbers.keep_apart(self._compared.values())
        self.printed |= {key: number.text for key, number in self._rounded.items()}

    @property
    def only_experiment(self) -> str | None:
        """The first part of every key, when there is one experiment: it may be left out."""
        return key_part(self.designs[0].name) if len(self.designs) == 1 else None

    def summary(self, experiment: str, condition: str, arm: str, metric: str) -> ArmSummary:
        return self._arms[experiment, condition, arm, metric]

    def shown(self, result: R) -> R:
        """A copy of a result with labels in place of names. It is for printing, not for keys."""
        if isinstance(result, Claim):
            return result if result.project else self._labels[result.contract].applied(result)
        return self.labels.applied(result)

    def of(self, subject: _Subject, statistic: str) -> ResultReference:
        key = self._key(subject, statistic)
        return ResultReference(key, self.printed[key])

    def texts(self, subject: _Subject) -> dict[str, str]:
        """Each measured number of a claim, an arm or a reported number as printed, by its field."""
        if isinstance(subject, ReproducedNumber):
            names = {"mean": "mean", "ci_low": "mean_low", "ci_high": "mean_high"}
        elif isinstance(subject, Claim):
            names = {name: name for name in ("effect", "ci_low", "ci_high", *_PROBABILITIES)}
        else:
            names = {"mean": "mean", "sd": "sd"}
        keys = {field: self._key(subject, statistic) for field, statistic in names.items()}
        return {field: self.printed[key] for field, key in keys.items() if key in self.printed}

    def lookup(self, written: str) -> ResultReference | None:
        keys = (written, f"{self.only_experiment}/{written}") if self.only_experiment else [written]
        return next(
            (ResultReference(key, self.printed[key]) for key in keys if key in self.printed), None
        )

    def _key(self, subject: _Subject, statistic: str) -> str:
        version = subject.contract if isinstance(subject, Claim) else self.contract.version
        names = [subject.arm, subject.metric]
        if isinstance(subject, Claim) and subject.against != self._control_of(subject):
            names[1:1] = ["vs", subject.against]
        project = subject.project if isinstance(subject, Claim) else None
        if project:
            condition = subject.condition and key_part(subject.condition)
        else:
            condition = self._conditions[version, subject.experiment, subject.condition]
        parts = [key_part(subject.experiment), condition, *map(key_part, names), statistic]
        earlier = f"contract{version}:" if project or version != self.contract.version else ""
        return (f"{project}." if project else "") + earlier + "/".join(filter(None, parts))

    def _control_of(self, claim: Claim) -> str:
        """The arm that a claim's key need not name."""
        if claim.project:
            return BASELINE
        return self.project.contracts[claim.contract - 1].plan.design(claim.experiment).control_arm

    def _add(self, subject: _Subject, statistic: str, value: float | str | None, text: str) -> None:
        key = self._key(subject, statistic)
        self.values[key], self.printed[key] = value, text

    def _measure(
        self,
        subject: _Subject,
        statistic: str,
        value: float | None,
        scale: tuple[int, bool],
        thresholds: Sequence[float] = (),
    ) -> list[numbers.Rounded]:
        """Adds a number whose digits are settled once all are known. Gives it, if it exists."""
        self._add(subject, statistic, value, numbers.MISSING)
        if value is None:
            return []
        number = numbers.Rounded(value, *scale, thresholds)
        self._rounded[self._key(subject, statistic)] = number
        return [number]

    def _add_arm(self, arm: ArmSummary) -> None:
        column = arm.experiment, arm.condition, arm.metric
        scale = self._scales[column]
        mean = self._measure(arm, "mean", arm.mean, scale, numbers.PERFECT_SCORES)
        self._compared["means", *column] += mean
        self._compared[self._key(arm, "mean")] += mean
        self._measure(arm, "sd", arm.sd, scale)
        self._add(arm, "n", arm.n, str(arm.n))

    def _add_claim(self, claim: Claim) -> None:
        scale = self._scale_of(claim)
        margins = (-claim.margin, claim.margin) if claim.margin else ()
        column = claim.project, claim.contract, claim.experiment, claim.condition, claim.metric
        for statistic in ("effect", "ci_low", "ci_high"):
            number = self._measure(claim, statistic, getattr(claim, statistic), scale, margins)
            self._compared[self._key(claim, "effect")] += number
            self._compared["effects", *column] += number if statistic == "effect" else ()
        for statistic in _PROBABILITIES:
            if claim.margin or "equivalence" not in statistic:
                p = getattr(claim, statistic)
                # The sign-flip test gives fractions such as 0.0625, which two digits would blur.
                digits = 3 if statistic == "p_exact" else 2
                self._add(claim, statistic, p, numbers.format_p_value(p, claim.alpha, digits))
        self._add(claim, "pairs", claim.n, str(claim.n))
        self._add(claim, "verdict", claim.verdict, claim.verdict)

    def _add_reproduced(self, number: ReproducedNumber) -> None:
        scale = self._scales[number.experiment, number.condition, number.metric]
        limits = (number.value - number.tolerance, number.value + number.tolerance)
        key = self._key(number, "mean")
        for statistic, end in (("mean_low", number.ci_low), ("mean_high", number.ci_high)):
            self._compared[key] += self._measure(number, statistic, end, scale, limits)
        self._add(number, REPRODUCTION, number.verdict, number.verdict)

    def _scale_of(self, claim: Claim) -> tuple[int, bool]:
        """A claim's rounding: the means', or finer if its effect or interval would vanish."""
        effect = claim.effect or 0
        width = abs(effect / 2 - claim.ci_low / 2) * 2 if claim.ci_low is not None else 0
        place, scientific = numbers.last_place([effect], [width]), False
        if claim.contract == self.contract.version and not claim.project:
            place, scientific = self._scales[claim.experiment, claim.condition, claim.metric]
        if size := min(width or abs(effect), 1e308):
            place = min(place, numbers.magnitude(size))
        largest = max(abs(effect), width)
        return place, scientific or numbers.needs_exponent(largest, place)

    def _scales_by_condition(self) -> Iterator[tuple[tuple[str, str, str], tuple[int, bool]]]:
        """Each condition's rounding. They share it, unless their values differ much in size."""
        tables: defaultdict[tuple[str, str], defaultdict[str, list[ArmSummary]]]
        tables = defaultdict(lambda: defaultdict(list))
        for arm in self.analysis.arms:
            tables[arm.experiment, arm.metric][arm.condition].append(arm)
        for (experiment, metric), columns in tables.items():
            sizes = [numbers.magnitude(_largest(arms) or 1) for arms in columns.values()]
            shared = _scale([arm for arms in columns.values() for arm in arms])
            alike = max(sizes) - min(sizes) <= 1
            for condition, arms in columns.items():
                yield (experiment, condition, metric), shared if alike else _scale(arms)


def _largest(arms: list[ArmSummary]) -> float:
    return max(max(abs(arm.mean or 0), arm.sd or 0) for arm in arms)


def _scale(arms: list[ArmSummary]) -> tuple[int, bool]:
    place = numbers.last_place([a.mean or 0 for a in arms], [a.sd or 0 for a in arms])
    return place, numbers.needs_exponent(_largest(arms), place)
