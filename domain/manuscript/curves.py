"""What each learning curve shows: every arm's mean over the steps, with a band over seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from domain.manuscript.document import Block, Figure, Pointer, joined, paragraph, say
from domain.manuscript.results import Results
from domain.manuscript.tables import condition_name, file_name, metric_name
from domain.study.metrics import Metric
from domain.study.plans import Condition, Design


@dataclass(frozen=True)
class ArmCurve:
    arm: str
    label: str
    place: int
    """The arm's position in its experiment, which gives it one colour in every figure."""
    seeds: int
    steps: tuple[float, ...]
    mean: tuple[float, ...]
    sd: tuple[float, ...]


@dataclass(frozen=True)
class Curves:
    """One figure: a metric under one condition."""

    figure: Figure
    quantity: str
    axis: str
    arms: tuple[ArmCurve, ...]


@dataclass(frozen=True)
class Smoothing:
    """How the drawn curves differ from the points that were logged."""

    windows: int | None = None
    """The number of windows in which a long series was averaged."""
    is_aligned: bool = True
    """Whether all runs of an arm logged at the same steps."""
    is_finite: bool = True


def curves_figure(
    results: Results,
    design: Design,
    metric: Metric,
    condition: Condition,
    axis: str,
    arms: Sequence[ArmCurve],
    smoothing: Smoothing,
) -> Curves:
    name = file_name(design.name, metric.name)
    name += f"--{design.conditions.index(condition) + 1}" if condition.label else ""
    where = f" ({condition_name(results, design, condition)})" if condition.label else ""
    sizes = sorted({arm.seeds for arm in arms})
    seeds = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else str(sizes[0])
    caption = [
        () if results.only_experiment else say("Experiment {}.", design.name),
        say("The course of {}{}.", results.labels.metric(design.name, metric.name), where),
        say("Lines are means over {} seeds, and bands one standard deviation either way.", seeds),
        say("Each run is averaged within {} equal windows.", smoothing.windows)
        if smoothing.windows
        else (),
        ()
        if smoothing.is_aligned
        else say("Runs are interpolated, over the steps that all of an arm’s runs reached."),
        () if smoothing.is_finite else say("Values that are not finite are left out."),
    ]
    figure = Figure(f"figures/{name}--curves.pdf", joined(caption), f"{name}.curves")
    return Curves(figure, metric_name(results, design, metric), axis, tuple(arms))


def curves_section(curves: Sequence[Curves]) -> Iterator[Block]:
    if curves:
        first, last = (Pointer(each.figure.label) for each in (curves[0], curves[-1]))
        link = "and" if len(curves) == 2 else "to"
        yield paragraph(
            say("Figure\u00a0{} shows the learning curves.", first)
            if len(curves) == 1
            else say("Figures\u00a0{} {}\u00a0{} show the learning curves.", first, link, last)
        )
        yield from (each.figure for each in curves)
