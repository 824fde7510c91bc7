"""A labelled part of a briefing."""

from domain.core.values import Value

LISTED = 12


class Detail(Value):
    label: str
    lines: tuple[str, ...]
    verbatim: bool = False
    """Code, which is shown in a fixed width and never wrapped."""


def detail(label: str, *lines: str | None, most: int | None = None) -> Detail:
    kept = tuple(line for line in lines if line)
    if most and len(kept) > most:
        kept = (*kept[:most], f"and {len(kept) - most} more")
    return Detail(label=label, lines=kept)
