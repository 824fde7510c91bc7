"""A metric in study.toml: where its values are, and the rule that takes one of them."""

import re
from typing import Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from domain.core.fields import (
    Name,
    PathText,
    Prose,
)
from domain.core.values import Value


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
