"""Draws learning curves at the width of one column of a two-column paper."""

import math
import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from domain.manuscript.curves import Curves

_WIDTH, _HEIGHT, _LINE = 3.4, 2.15, 0.17
"""In inches: the figure, its axes with their labels, and a line of the legend."""
_LEGEND_LETTERS = 52
# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes do that in grey print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))


def curves_drawing(curves: Curves, visible: Callable[[str], str]) -> Figure:
    def label(text: str, width: int) -> str:
        return textwrap.fill(visible(" ".join(text.split())), width, break_on_hyphens=False)

    names = [label(arm.label, _LEGEND_LETTERS - 6) for arm in curves.arms]
    columns = max(1, min(len(names), _LEGEND_LETTERS // (max(map(len, names)) + 7)))
    rows = math.ceil(sum(name.count("\n") + 1 for name in names) / columns)
    figure = Figure((_WIDTH, _HEIGHT + _LINE * rows), layout="constrained")
    axes, lines = figure.subplots(), []
    for arm in curves.arms:
        colour, dashes = _COLOURS[arm.place % len(_COLOURS)], _DASHES[arm.place % len(_DASHES)]
        mean, sd = np.array(arm.mean), np.array(arm.sd)
        axes.fill_between(arm.steps, mean - sd, mean + sd, color=colour, alpha=0.18, lw=0)
        lines += axes.plot(arm.steps, mean, color=colour, linestyle=dashes, lw=1.2)
    axes.set_xlabel(label(curves.axis, 50))
    axes.set_ylabel(label(curves.quantity, 28))
    axes.margins(x=0)
    axes.spines.left.set_visible(True)
    axes.tick_params(labelsize=8, length=2.5, width=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    if axes.get_xlim()[1] >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not 1e-3 <= max(map(abs, axes.get_ylim())) < 1e6:
        axes.yaxis.set_major_formatter("{x:.3g}")
    axes.grid(color="#e6e9ec", lw=0.5)
    axes.set_axisbelow(True)
    figure.legend(
        lines,
        names,
        loc="outside upper center",
        ncols=columns,
        fontsize=8,
        frameon=False,
        columnspacing=1.2,
        borderpad=0,
    )
    return figure
