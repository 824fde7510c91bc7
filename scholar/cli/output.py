"""What a command prints: its result on standard output, and the rest on standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_json_wanted = False


def choose_json(wanted: bool) -> bool:
    global _json_wanted
    _json_wanted |= wanted
    return wanted


JsonFlag = Annotated[
    bool,
    typer.Option("--json", callback=choose_json, is_eager=True, help="Print one JSON document."),
]


def json_wanted() -> bool:
    return _json_wanted


def printable(text: str) -> str:
    """The text without control characters, so that no file or job can drive the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def emit(document: object, as_text: Callable[[], str] | str) -> None:
    """Prints a command's result on standard output, as JSON or as text."""
    if _json_wanted:
        print(json.dumps(document, indent=2))
    elif text := as_text if isinstance(as_text, str) else as_text():
        print(printable(text))


def note(text: str) -> None:
    """Prints progress or advice on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def shortened(text: str, most: int) -> str:
    """The text on one line of at most `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that are never cut or wrapped, so that ids can be copied."""
    from rich.cells import cell_len

    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]
    return "\n".join(
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
