"""Where the marks of a paired plot go. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

_START, _LENGTH = 16, 288


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def over(cls, values: Sequence[float | None]) -> "Axis":
        known = [value for value in values if value is not None] or [0]
        return cls(min(known), max(known))

    def __call__(self, value: float) -> float:
        """A value's position. It works in halves, as the difference of two floats can overflow."""
        span = self.high / 2 - self.low / 2
        return round(_START + _LENGTH * ((value / 2 - self.low / 2) / span if span else 0.5), 1)
