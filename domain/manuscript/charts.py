"""What each figure of results shows: every seed's value, and the paired differences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from domain.manuscript.document import Figure, joined, printable, say
from domain.manuscript.results import Results
from domain.manuscript.tables import condition_name, file_name, level, metric_name, portions
from domain.study.claims import Claim, ReproducedNumber
from domain.study.metrics import Metric
from domain.study.plans import Condition, Design

_MOST_PANELS = 3


@dataclass(frozen=True)
class Panel:
    """The part of a chart that shows one condition."""

    title: str
    seeds: tuple[tuple[float | None, ...], ...]
    """For each seed, each arm's value. A dropped run has none."""
    means: tuple[float | None, ...]
    claims: tuple[Claim, ...]
    reported: tuple[ReproducedNumber, ...]


@dataclass(frozen=True)
class Chart:
    figure: Figure
    experiment: str
    metric: str
    arms: tuple[str, ...]
    panels: tuple[Panel, ...]


def has_one_control(claims: Sequence[Claim]) -> bool:
    """Whether all comparisons are against one arm, so that each can share its arm's row."""
    return len({claim.against for claim in claims}) == 1


def charts_of(results: Results) -> Iterator[Chart]:
    for design in results.designs:
        for metric in design.metrics:
            for part, conditions in enumerate(portions(design.conditions, _MOST_PANELS), start=1):
                name = file_name(design.name, metric.name) + (f"--{part}" if part > 1 else "")
                panels = tuple(_panel(results, design, metric, c) for c in conditions)
                is_beside = has_one_control(panels[0].claims)
                first, second = ("Left", "Right") if is_beside else ("Above", "Below")
                shown = results.labels.metric(design.name, metric.name)
                caption = [
                    () if results.only_experiment else say("Experiment {}.", design.name),
                    say("{}: {} in each run ({} is better).", first, shown, metric.better),
                    say("A line joins the runs of one seed, and a bar marks the mean."),
                    say("{}: the paired differences, with their mean", second),
                    say("and its {} confidence interval.", level(design.alpha)),
                    say("The band is the margin of equivalence.") if metric.margin else (),
                ]
                if results.reproduction:
                    caption[1:] = [
                        say("The {} of each run ({} is better).", shown, metric.better),
                        say("A bar marks the mean, and a band the reported number’s tolerance."),
                    ]
                elif not metric.is_tested:
                    caption[1:] = [
                        say("The {} of each run ({} is better).", shown, metric.better),
                        say("A bar marks the mean. This metric is not tested."),
                    ]
                figure = Figure(f"figures/{name}.pdf", joined(caption), f"{name}.seeds")
                arms = tuple(results.labels.arm(design.name, arm.name) for arm in design.arms)
                quantity = metric_name(results, design, metric)
                yield printable(Chart(figure, design.name, quantity, arms, panels))


def _panel(results: Results, design: Design, metric: Metric, condition: Condition) -> Panel:
    place = design.name, condition.label
    cells = [results.contract.cell(*place, arm.name) for arm in design.arms]
    jobs = results.project.jobs
    return Panel(
        title=condition_name(results, design, condition),
        seeds=tuple(
            tuple(jobs[id].values.get(metric.name) for id in ids)
            for ids in zip(*(cell.jobs for cell in cells), strict=True)
        ),
        means=tuple(results.summary(*place, arm.name, metric.name).mean for arm in design.arms),
        claims=tuple(
            results.shown(c)
            for c in results.claims
            if (c.experiment, c.condition, c.metric) == (*place, metric.name)
        ),
        reported=tuple(
            results.shown(n)
            for n in results.reproduced
            if (n.experiment, n.condition, n.metric) == (*place, metric.name)
        ),
    )
