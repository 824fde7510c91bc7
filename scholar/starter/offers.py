"""A number that a trial showed, as a metric that the researcher may choose."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from domain.core.errors import Code, ScholarError

Direction = Literal["higher", "lower"]

_RETURNS = {"reward", "rew", "return", "returns"}
_HIGHER = {"accuracy", "acc", "f1", "auc", "auroc", "bleu", "rouge", "r2", "success", *_RETURNS}
_HIGHER |= {"score", "precision", "recall", "map", "iou", "miou", "dice", "psnr", "top1"}
_LOWER = {"loss", "error", "err", "mse", "rmse", "mae", "perplexity", "ppl", "wer", "fid", "nll"}
_SPLITS = {"test": 2, "final": 2, "val": 1, "valid": 1, "validation": 1, "eval": 1, "train": -1}
_COUNTER = re.compile(
    r"(\w+_)?(step|epoch|iter|iteration|episode|batch|update|seed|rank|pid|cuda)|v_num"
)
_EPISODES = 10


@dataclass(frozen=True)
class Offer:
    name: str
    value: float
    """What the metric came to in the trial."""
    count: int
    """How many values the trial gave."""
    seen: str
    """The last line that gave one, or the file."""
    pattern: str | None = None
    file: str | None = None
    key: str | None = None
    reduce: str | None = None
    unit: str = ""
    better: Direction | None = None
    """None if its name does not say."""


def offers_of(
    label: str,
    values: Sequence[float],
    seen: str,
    *,
    pattern: str | None = None,
    file: str | None = None,
    unit: str = "",
) -> list[Offer]:
    """The ways to make a metric of a series. A counter, such as the epoch, has none."""
    words = re.findall(r"[^\W_]+", label.lower())
    name = "_".join(words)[-80:] if pattern or file else label
    better: Direction | None = (
        "lower" if _LOWER & {*words} else "higher" if _HIGHER & {*words} else None
    )
    if not (words and values) or (better is None and _COUNTER.fullmatch(name)):
        return []
    key = label if file else None
    last = Offer(name, values[-1], len(values), seen, pattern, file, key, None, unit, better)
    if not _RETURNS & {*words} or len(values) < _EPISODES:
        return [last]
    # The return of one episode is mostly noise.
    mean = sum(values[-_EPISODES:]) / _EPISODES
    return [replace(last, name=f"{name}_mean", value=mean, reduce=f"mean_last:{_EPISODES}"), last]


def in_order(offers: Iterable[Offer]) -> list[Offer]:
    """The offers under names that differ. Scores come first, and held-out ones before others."""

    def rank(offer: Offer) -> tuple[bool, int, bool]:
        words = re.findall(r"[^\W_]+", offer.name.lower())
        return offer.better is None, -sum(_SPLITS.get(w, 0) for w in words), "loss" in words

    named: dict[str, Offer] = {}
    # A metric with neither a pattern nor a file is found by its name, so it must keep that.
    # A file comes before a pattern, since what is printed is often rounded.
    for offer in sorted(offers, key=lambda offer: (bool(offer.pattern), bool(offer.file))):
        name, number = offer.name, 1
        while name in named:
            number += 1
            name = f"{offer.name}_{number}"
        named[name] = replace(offer, name=name)
    return sorted(named.values(), key=rank)


def chosen_offer(offers: Sequence[Offer], typed: str) -> Offer:
    """The offer that `NAME`, `NAME:higher` or `NAME:lower` asks for."""
    name, _, direction = typed.rpartition(":")
    if direction not in ("higher", "lower"):
        name, direction = typed, ""
    if (offer := next((offer for offer in offers if offer.name == name), None)) is None:
        known = ", ".join(offer.name for offer in offers[:40]) or "none"
        raise ScholarError(
            Code.INVALID_REQUEST, f"the trial showed no metric `{name}`. It showed: {known}."
        )
    if direction:
        return replace(offer, better="higher" if direction == "higher" else "lower")
    return offer
