"""Shortening text for a model, always with a visible marker."""

from collections.abc import Sequence

SHORTEST = 600


def clipped(text: str, most: int) -> str:
    """Cuts the middle from a text to fit `most` bytes. The end is kept: a log's cause is there."""
    content = text.encode(errors="replace")
    if len(content) <= most:
        return content.decode()
    kept = max(most - 60, 0)
    head, tail = content[: kept * 2 // 3], content[len(content) - kept // 3 :]
    marker = f"\n[… {len(content) - len(head) - len(tail):,} bytes clipped …]\n"
    return head.decode(errors="ignore") + marker + tail.decode(errors="ignore")


def size_cap(sizes: Sequence[int], room: int) -> int:
    """The largest size limit at which all the texts fit in `room`. Short ones stay whole."""
    for taken, size in enumerate(ordered := sorted(sizes)):
        if size > (share := room // (len(ordered) - taken)):
            return max(share, SHORTEST)
        room -= size
    return max(sizes, default=0)
