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

from activities.manuscript.fonts import FIGURE_FONT, FontCoverage
from activities.manuscript.typesetting import picture_as_pdf
from domain.core.numbers import magnitude
from domain.manuscript.charts import Chart, Panel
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
    "xtick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.size": 0,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "scholar",
}
_WIDTH, _ROW, _FRAME = 6.1, 0.17, 0.55
"""In inches: the figure, one line of a label, and what surrounds a panel."""
# matplotlib's style, like Python's warning filter, belongs to the whole process.
_drawing = threading.Lock()


def draw(chart: Chart, lettering: FontCoverage) -> bytes:
    svg = io.StringIO()
    with _drawing, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        _figure(chart, lettering.visible).savefig(svg, format="svg", metadata={"Date": None})
    drawing = re.sub(
        rf"font-family: '{FIGURE_FONT}'([^<>]*>([^<]*))",
        lambda text: f"font-family: '{lettering.family_for(text[2])}'{text[1]}",
        svg.getvalue(),
    )
    return picture_as_pdf(drawing.encode(), ".svg", lettering, chart.figure.path)


def _figure(chart: Chart, visible: Callable[[str], str]) -> Figure:
    def label(text: str, width: int = 22) -> str:
        return textwrap.fill(visible(" ".join(text.split())), width, break_on_hyphens=False)

    claims, columns = chart.panels[0].claims, len(chart.panels)
    others = {claim.against for claim in claims}
    arms = [label(arm) for arm in chart.arms]
    titles = [label(panel.title, 84 // columns) for panel in chart.panels]
    wide = 40 if columns < 3 else 26
    if not claims:
        figure = Figure((_WIDTH, _height(arms) + _ROW * (_lines(titles) + 1)), layout="constrained")
        row = figure.subplots(1, columns, sharey=True, squeeze=False)[0]
        for panel, title, axes in zip(chart.panels, titles, row, strict=True):
            axes.set_title(title)
            _frame(axes, arms, label(chart.metric, wide), _values(axes, panel, chart.arms))
        return figure
    pairs = [label(c.arm if len(others) == 1 else f"{c.arm} vs {c.against}") for c in claims]
    difference = f"difference from {min(others)}" if len(others) == 1 else "difference"
    heights = [_height(arms), _height(pairs)]
    extra = _ROW * (_lines(titles) + _lines([label(chart.metric, wide), label(difference, wide)]))
    if columns == 1:
        figure = Figure((_WIDTH, max(heights) + extra))
        top, bottom = figure.subplots(1, 2, squeeze=False).T
    else:
        figure = Figure((_WIDTH, sum(heights) + extra))
        top, bottom = figure.subplots(2, columns, sharey="row", height_ratios=heights)
    figure.set_layout_engine("constrained", wspace=0.07, hspace=0.06)
    for panel, title, above, below in zip(chart.panels, titles, top, bottom, strict=True):
        above.set_title(title)
        _frame(above, arms, label(chart.metric, wide), _values(above, panel, chart.arms))
        _frame(below, pairs, label(difference, wide), _differences(below, panel.claims))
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


def _differences(axes: Axes, claims: Sequence[Claim]) -> int:
    # Halves, since the difference of two floats can overflow.
    halves = [[pair.value / 2 - pair.against_value / 2 for pair in c.pairs] for c in claims]
    ends = [end for claim in claims for end in (claim.ci_low, claim.ci_high, claim.margin)]
    power, scaled = _scaling([*ends, *(half for row in halves for half in row)])
    axes.axvline(0, color="black", lw=0.6, dashes=(3, 2))
    if margin := claims[0].margin:
        axes.axvspan(-scaled(margin), scaled(margin), color=_INK, alpha=0.08, lw=0)
    for row, (claim, points) in enumerate(zip(claims, halves, strict=True)):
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
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="#e6e9ec", lw=0.5)
    axes.set_axisbelow(True)


def _scaling(values: Sequence[float | None]) -> tuple[int, Callable[[float], float]]:
    """A power of ten for the axis's label, if its ticks would be long, and the division by it."""
    power = magnitude(max((abs(value) for value in values if value), default=1))
    power = 0 if -3 <= power <= 4 else power
    return power, lambda value: value / 10.0 ** (power // 2) / 10.0 ** (power - power // 2)


def _lines(labels: Sequence[str]) -> int:
    return max(label.count("\n") + bool(label) for label in labels)


def _height(labels: Sequence[str]) -> float:
    return _FRAME + max(len(labels) * _ROW * (_lines(labels) + 0.35), 0.7)
