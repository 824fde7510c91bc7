"""Whether the numbers in a model's text occur in what it was given to read."""

import re
from collections.abc import Iterable

from domain.core.quantities import Quantity, quantities

_COMMON_NAME = re.compile(r"(?:[fhlr]|rq|top|ℓ)[0-5]|[1-4]d|fp(?:8|16|32|64)|bf16|int[48]")


class KnownNumbers:
    """The quantities that sources state. "5 seeds" does not back "5%", nor "CIFAR-10" "10"."""

    def __init__(self, sources: Iterable[str]) -> None:
        found = [quantity for source in sources for quantity in quantities(source)]
        self._names = {name for q in found for name in (q.name, q.spaced_name) if name}
        # In "10ms" or "7B" the number leads, and stands by itself too.
        free = [q for q in found if not q.name or q.name[0].isdigit()]
        self._measures = {(q.value, q.unit) for q in free}
        self._measures |= {(q.value, "") for q in free if q.unit != "level"}

    def hold(self, quantity: Quantity) -> bool:
        return (
            quantity.is_small_count
            or bool(_COMMON_NAME.fullmatch(quantity.name))
            or bool({quantity.name, quantity.spaced_name} & self._names)
            or (quantity.value, quantity.unit) in self._measures
        )


def ungrounded_numbers(text: str, sources: Iterable[str]) -> list[str]:
    """Each quantity of plain text that no source has, once, as it is written.

    Small counts in words, list markers and the customary 95% interval need no source.
    """
    grounds = KnownNumbers([*sources, "95% interval"])
    return list(dict.fromkeys(q.written for q in quantities(text) if not grounds.hold(q)))
