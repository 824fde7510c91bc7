"""What one plan changes in another, in words, for the contract gate and the manuscript."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from domain.study.labels import Labels
from domain.study.measures import rule_in_words
from domain.study.metrics import Metric
from domain.study.plans import Design, Plan

T = TypeVar("T")
_MOST_NAMED = 8
_SETTINGS = {
    "control_arm": "The control arm",
    "alpha": "Alpha",
    "runner_label": "The runner",
    "network": "Network access",
    "timeout": "The timeout in seconds",
    "parallel": "The number of parallel jobs",
    "gpus": "The number of GPUs",
    "memory": "The memory limit in bytes",
    "shared_memory": "The shared memory in bytes",
}


def plan_changes(before: Plan, after: Plan, labels: Labels | None = None) -> list[str]:
    """A short sentence for each difference between two plans. Empty only if they are equal.

    With `labels`, it names arms, conditions and metrics as a paper does.
    """
    changes = []
    if before.hypothesis != after.hypothesis:
        changes.append(f"The hypothesis changed from “{before.hypothesis}” to “{after.hypothesis}”")
    if before.code != after.code:
        changes.append("The code changed")
    old, new = ({design.name: design for design in plan.experiments} for plan in (before, after))
    changes += _set_change("Experiment", list(old), list(new))
    for name in (name for name in new if name in old):
        for change in _design_changes(old[name], new[name], labels or Labels()):
            alone = len(old) == len(new) == 1
            changes.append(change if alone else f"{change} (experiment {name})")
    for key, was in before.budget:
        changes += _change(
            f"The budget of {key.replace('_', ' ')}", was, getattr(after.budget, key)
        )
    changes += _original_changes(before, after)
    changes += _change("The choice of seeds to rerun", before.rerun, after.rerun)
    changes += _change("The rerun tolerance", before.rerun_tolerance, after.rerun_tolerance)
    if not changes and before != after:
        changes.append("Only the order of entries changed")
    return [f"{change}." for change in changes]


def join_words(items: Sequence[str], most: int | None = None) -> str:
    """Joins items in words, such as "a, b and c", or "a, b and 7 more"."""
    if most and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    separator = "; " if any("," in item for item in items) else ", "
    return " and ".join(filter(None, [separator.join(items[:-1]), *items[-1:]]))


def _original_changes(before: Plan, after: Plan) -> Iterator[str]:
    def numbers(plan: Plan) -> dict[str, str]:
        several = len(before.experiments) > 1 or len(after.experiments) > 1
        return {
            t.label + f" in {t.experiment}" * several: f"{t.value:.12g} ± {t.tolerance:.12g}"
            for t in (plan.original.targets if plan.original else ())
        }

    papers = (plan.original and plan.original.paper for plan in (before, after))
    yield from _change("The paper to reproduce", *papers)
    both = numbers(before), numbers(after)
    yield from _by_key("Reported number", *both, lambda n, a, b: _change(f"The reported {n}", a, b))


def _design_changes(old: Design, new: Design, labels: Labels) -> Iterator[str]:
    def both(read: Callable[[Design], T]) -> tuple[T, T]:
        return read(old), read(new)

    arm, condition, metric = (
        partial(kind, new.name) for kind in (labels.arm, labels.condition, labels.metric)
    )
    yield from _change("The command", *both(lambda d: d.command))
    arms = both(lambda d: {a.name: a.arguments for a in d.arms})
    yield from _by_key(
        "Arm", *arms, lambda n, a, b: _change(f"The arguments of arm {n}", a, b), arm
    )
    yield from _set_change(
        "Condition", *both(lambda d: [condition(c.label) for c in d.conditions if c.label])
    )
    yield from _set_change("Seed", *both(lambda d: [str(seed) for seed in d.seeds]))
    yield from _by_key(
        "Metric", *both(lambda d: {m.name: m for m in d.metrics}), _metric_changes, metric
    )
    # That an arm comes or goes with its comparison against the control needs no sentence.
    implied = {
        (name, d.control_arm) for d in (old, new) for name in arms[0].keys() ^ arms[1].keys()
    }
    pairs = both(
        lambda d: [" against ".join(map(arm, pair)) for pair in d.compare if pair not in implied]
    )
    yield from _set_change("Comparison", *pairs)
    data = both(lambda d: {pin.path: pin for pin in d.data})
    yield from _by_key("Data path", *data, lambda path, *_: [f"The data in {path} changed"])
    if old.environment.but(editable=()) != new.environment.but(editable=()):
        yield f"The environment changed, and is now {new.environment.summary}"
    editable = both(lambda d: {pin.path: pin for pin in d.environment.editable})
    yield from _by_key("Editable install", *editable, lambda p, *_: [f"The package in {p} changed"])
    yield from _by_key("Variable", old.env, new.env, lambda n, a, b: _change(f"Variable {n}", a, b))
    yield from _set_change("Mount", old.mounts, new.mounts)
    yield from _set_change("Secret", old.secrets, new.secrets)
    for key, subject in _SETTINGS.items():
        yield from _change(subject, getattr(old, key), getattr(new, key))


def _metric_changes(name: str, old: Metric, new: Metric) -> list[str]:
    subjects = {"better": "better direction", "expected": "expected value"}
    changes = [
        change
        for key, was in old
        if key not in ("reduce", "select_by", "test")
        for change in _change(f"The {subjects.get(key, key)} of {name}", was, getattr(new, key))
    ]
    if old.is_tested != new.is_tested:
        changes.append(f"The metric {name} became {'tested' if new.is_tested else 'descriptive'}")
    rules = (rule_in_words(metric, ()) for metric in (old, new))
    return changes + _change(f"The measure of {name}", *rules)


def _by_key(
    noun: str,
    old: Mapping[str, T],
    new: Mapping[str, T],
    describe: Callable[[str, T, T], list[str]],
    shown: Callable[[str], str] = str,
) -> Iterator[str]:
    removed, added = (
        [shown(key) for key in a if key not in b] for a, b in ((old, new), (new, old))
    )
    yield from _set_change(noun, [], added)
    yield from _set_change(noun, removed, [])
    for key, value in new.items():
        if key in old and old[key] != value:
            yield from describe(shown(key), old[key], value)


def _set_change(noun: str, old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for verb, items, others in (("added", new, set(old)), ("removed", old, set(new))):
        if names := [item for item in items if item not in others]:
            plural, was = ("s", "were") if len(names) > 1 else ("", "was")
            yield f"{noun}{plural} {join_words(names, _MOST_NAMED)} {was} {verb}"


def _change(subject: str, old: object, new: object) -> list[str]:
    return [] if old == new else [f"{subject} changed from {_shown(old)} to {_shown(new)}"]


def _shown(value: object) -> str:
    match value:
        case None | "" | ():
            return "none"
        case bool():
            return "on" if value else "off"
        case float():
            return repr(value).removesuffix(".0")
        case tuple():
            return f"“{' '.join(value)}”"
    return str(value)
