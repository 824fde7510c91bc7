"""A series of points, and the table that the readers of files fill row by row."""

import math
import re
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.core.errors import Code, ScholarError

Numbers = NDArray[np.float64]
Wanted = Collection[str] | None
"""The keys to read. None asks for every key that holds numbers."""

COUNTED = "entry"
"""The axis of a series whose source names no steps. Its points are numbered from 1."""
STEP_KEYS = (
    *("step", "global_step", "_step", "trainer/global_step", "steps", "iteration", "iter"),
    *("timestep", "timesteps", "total_timesteps", "time/total_timesteps", "epoch", "episode"),
)
"""The keys that may hold a row's step, in order of preference and in any case."""

_ABSENT = {"", "na", "n/a", "#n/a", "none", "null", "-"}
_WRAPPED = re.compile(r"(?:[\w.]+\()?\[*\s*([^\s,()\[\]]+)\s*\]*(?:, \w+=.*)?\)?")


@dataclass(frozen=True, eq=False)
class Series:
    """One quantity's values, in the order in which they were logged. Steps may repeat."""

    steps: Numbers
    values: Numbers
    axis: str = "step"
    """What the steps count."""

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def counted(cls, values: Iterable[float]) -> "Series":
        numbers = np.fromiter(values, np.float64)
        return cls(np.arange(1.0, len(numbers) + 1), numbers, COUNTED)


def unreadable(why: str) -> ScholarError:
    return ScholarError(Code.METRIC_INVALID, f"{why}.")


def number_in(cell: object) -> float | None:
    """The number in a cell, which may be written as `tensor(0.5)` or `[27.]`.

    None if the cell is empty. Raises ValueError if it holds something else.
    """
    if isinstance(cell, list) and len(cell) == 1:
        return number_in(cell[0])
    if cell is None or isinstance(cell, float):
        return cell
    if not isinstance(cell, str):
        raise ValueError(cell)
    try:
        return float(cell)
    except ValueError:
        if (text := cell.strip()).lower() in _ABSENT:
            return None
        wrapped = _WRAPPED.fullmatch(text)
        return float((wrapped[1] if wrapped else text).replace("−", "-"))


class Table:
    """Gathers rows in which any key may be absent, at 16 bytes for a point that is wanted."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._rows = 0
        self._columns: dict[str, tuple[array[int], array[float]]] = {}
        self._spoilt: set[str] = set()
        """The keys that nobody asked for and that hold text somewhere, so have no whole series."""

    def needs(self, key: str) -> bool:
        return self._wanted is None or key in self._wanted or key.lower() in STEP_KEYS

    def add(self, cells: Iterable[tuple[str, object]], line: int, unit: str = "line") -> None:
        """Adds a row of the cells that it `needs`."""
        for key, cell in cells:
            try:
                number = number_in(cell)
            except ValueError:
                if key not in (self._wanted or ()):
                    self._spoilt.add(key)
                    continue
                raise unreadable(
                    f"`{key}` in {unit} {line} is {str(cell)[:40]!r}. Write one plain number, "
                    "with a point for decimals"
                ) from None
            if number is not None:
                if (column := self._columns.get(key)) is None:
                    column = self._columns[key] = array("q"), array("d")
                column[0].append(self._rows)
                column[1].append(number)
        self._rows += 1

    def series(self) -> dict[str, Series]:
        """Each wanted key's series, over the first step key that it has in all of its rows.

        A key that ever falls, as a step within the epoch does, is passed over.
        """
        axes = {}
        for key in sorted(
            (key for key in self._columns if key.lower() in STEP_KEYS),
            key=lambda key: STEP_KEYS.index(key.lower()),
        ):
            rows, steps = map(np.asarray, self._columns[key])
            if np.isfinite(steps).all() and (steps[1:] >= steps[:-1]).all():
                axes[key] = steps
                if len(rows) < self._rows:
                    axes[key] = np.full(self._rows, math.nan)
                    axes[key][rows] = steps
        found = {}
        for key, column in self._columns.items():
            if key not in self._spoilt and (self._wanted is None or key in self._wanted):
                rows, values = map(np.asarray, column)
                fitting = (name for name in axes if not np.isnan(axes[name][rows]).any())
                if axis := next(fitting, None):
                    found[key] = Series(axes[axis][rows], values, axis.lower())
                else:
                    found[key] = Series(rows + 1.0, values, COUNTED)
        return found
