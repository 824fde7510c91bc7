"""Draws the figures of results. matplotlib lays them out, and Typst sets their text."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from activities.manuscript.curve_figures import curves_drawing
from activities.manuscript.fonts import FIGURE_FONT, FontCoverage
from activities.manuscript.typesetting import picture_as_pdf
from domain.core.numbers import magnitude
from domain.manuscript.charts import Chart, Panel, has_one_control
from domain.manuscript.curves import Curves
from domain.study.claims import Claim

_INK, _GREY = "#1f4e79", "#9aa3ab"
_STYLE = {
    "font.family": FIGURE_FONT,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-12, 12),
    "xtick.labelsize": 8.5,
    "xtick.major.width": 0.6,
    "ytick.major.size": 0,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "scholar",
}
_WIDTH, _ROW, _FRAME = 3.8, 0.16, 0.3
"""In inches: the figure, one line of a label, and what surrounds a panel. At this width, text is
still about 7 points high in one column of a two-column paper."""
# matplotlib's style, like Python's warning filter, belongs to the whole process.
_drawing = threading.Lock()


def draw(chart: Chart | Curves, lettering: FontCoverage) -> bytes:
    svg = io.StringIO()
    with _drawing, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        if isinstance(chart, Curves):
            figure = curves_drawing(chart, lettering.visible)
        else:
            figure = _figure(chart, lettering.visible)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    drawing = re.sub(
        rf"font-family: '{FIGURE_FONT}'([^<>]*>([^<]*))",
        lambda text: f"font-family: '{lettering.family_for(text[2])}'{text[1]}",
        svg.getvalue(),
    )
    return picture_as_pdf(drawing.encode(), ".svg", lettering, chart.figure.path)


def _figure(chart: Chart, visible: Callable[[str], str]) -> Figure:
    """Stacks the conditions. Differences from one control stand beside the values, others below."""

    def label(text: str, width: int = 18) -> str:
        return textwrap.fill(visible(" ".join(text.split())), width, break_on_hyphens=False)

    claims = chart.panels[0].claims
    is_beside = has_one_control(claims)
    arms = [label(arm) for arm in chart.arms]
    pairs = arms if is_beside else [label(f"{c.arm} vs {c.against}", 24) for c in claims]
    difference = f"Difference from {claims[0].against}" if is_beside else "Difference"
    quantities = [label(text, 22 if is_beside else 40) for text in (chart.metric, difference)]
    titles = [label(panel.title, 56) for panel in chart.panels]
    heights = [_height(rows) + _ROW * _lines(quantities) for rows in (arms, pairs)]
    heights = heights if claims and not is_beside else heights[:1]
    height = len(chart.panels) * (sum(heights) + _ROW * _lines(titles))
    figure = Figure((_WIDTH, height))
    figure.set_layout_engine("constrained", hspace=0.04)
    parts = figure.subfigures(len(chart.panels), 1, squeeze=False)[:, 0]
    for panel, title, part in zip(chart.panels, titles, parts, strict=True):
        if title:
            part.suptitle(title, fontsize="medium", fontweight="bold")
        if is_beside:
            axes = part.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
        else:
            axes = part.subplots(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
        _frame(axes[0], arms, quantities[0], _values(axes[0], panel, chart.arms))
        if claims:
            rows = [chart.arms.index(c.arm) for c in claims] if is_beside else range(len(claims))
            _frame(axes[1], pairs, quantities[1], _differences(axes[1], panel.claims, rows))
    return figure


def _values(axes: Axes, panel: Panel, arms: Sequence[str]) -> int:
    reported = [end for number in panel.reported for end in (number.value, number.tolerance)]
    power, scaled = _scaling([*reported, *(value for seed in panel.seeds for value in seed)])
    for number in panel.reported:
        middle, reach, row = scaled(number.value), scaled(number.tolerance), arms.index(number.arm)
        axes.fill_between([middle - reach, middle + reach], row - 0.3, row + 0.3, color="#dde5ee")
    lines = [
        [(scaled(value), row) for row, value in enumerate(seed) if value is not None]
        for seed in panel.seeds
    ]
    faint = min(0.8, 4 / len(lines) ** 0.75)
    paired = [line for line in lines if line and panel.claims]
    axes.add_collection(LineCollection(paired, color=_GREY, lw=0.6, alpha=faint))
    _dots(axes, [point for line in lines for point in line], faint)
    for row, mean in enumerate(panel.means):
        if mean is not None:
            axes.plot(scaled(mean), row, "|", color=_INK, markersize=11, markeredgewidth=1.8)
    return power


def _differences(axes: Axes, claims: Sequence[Claim], rows: Sequence[int]) -> int:
    # Halves, since the difference of two floats can overflow.
    halves = [[pair.value / 2 - pair.against_value / 2 for pair in c.pairs] for c in claims]
    ends = [end for claim in claims for end in (claim.ci_low, claim.ci_high, claim.margin)]
    power, scaled = _scaling([*ends, *(half for row in halves for half in row)])
    axes.axvline(0, color="black", lw=0.6, dashes=(3, 2))
    if margin := claims[0].margin:
        axes.axvspan(-scaled(margin), scaled(margin), color=_INK, alpha=0.08, lw=0)
    for row, claim, points in zip(rows, claims, halves, strict=True):
        _dots(axes, [(2 * scaled(half), row + 0.24) for half in points], 0.8)
        if claim.ci_low is not None and claim.ci_high is not None:
            axes.plot([scaled(claim.ci_low), scaled(claim.ci_high)], [row, row], color=_INK, lw=1.4)
        if claim.effect is not None:
            axes.plot(scaled(claim.effect), row, "o", color=_INK, markersize=4.5)
    return power


def _dots(axes: Axes, points: Sequence[tuple[float, float]], alpha: float) -> None:
    xs, ys = [x for x, _ in points], [y for _, y in points]
    axes.plot(xs, ys, "o", color="#5f6b76", markersize=3, markeredgewidth=0, alpha=max(alpha, 0.3))


def _frame(axes: Axes, rows: Sequence[str], quantity: str, power: int) -> None:
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.45, -0.55)
    axes.set_xlabel(quantity + (f" (× 1e{power})".replace("-", "−") if power else ""))
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="#e6e9ec", lw=0.5)
    axes.set_axisbelow(True)


def _scaling(values: Sequence[float | None]) -> tuple[int, Callable[[float], float]]:
    """A power of ten for the axis's label, if its ticks would be long, and the division by it."""
    power = magnitude(max((abs(value) for value in values if value), default=1))
    power = 0 if -3 <= power <= 4 else power
    return power, lambda value: value / 10.0 ** (power // 2) / 10.0 ** (power - power // 2)


def _lines(labels: Sequence[str]) -> int:
    return max((label.count("\n") + bool(label) for label in labels), default=0)


def _height(labels: Sequence[str]) -> float:
    return _FRAME + max(len(labels) * _ROW * (_lines(labels) + 0.35), 0.7)
