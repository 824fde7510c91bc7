"""Times and sizes in words. Imports nothing heavy: the command line loads it."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:,.1f} h"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 or not usd else f"${usd:.4f}"


def format_spending(tokens: int, usd: float | None) -> str:
    return f"{tokens:,} tokens, {'cost unknown' if usd is None else dollars(usd)}"


def format_limits(tokens: int | None, usd: float | None) -> str:
    limit = "the profile's token limit" if tokens is None else f"{tokens:,} tokens"
    return limit if usd is None else f"{limit} and {dollars(usd)}"
