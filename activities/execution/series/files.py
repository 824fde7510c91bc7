"""Reads the series in one file: TensorBoard events, CSV, JSON Lines or JSON."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

from activities.execution.series.delimited import read_delimited
from activities.execution.series.events import read_events
from activities.execution.series.points import Series, Wanted
from activities.execution.series.records import read_json
from domain.core.errors import ScholarError

_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv")


def is_series_file(path: str) -> bool:
    """Whether a file's name is that of a format which is read."""
    file = PurePosixPath(path)
    return "tfevents" in file.name or file.suffix.lower() in (*_JSON, *_DELIMITED)


def series_in(path: Path) -> dict[str, Series]:
    """Every key of a file that holds numbers, with its series. Raises METRIC_INVALID."""
    with path.open("rb") as stream:
        return read_file(path.name, stream, None)


def keys_in(path: Path) -> list[str]:
    """The keys of a file that a metric's `key` can name. Raises METRIC_INVALID."""
    return list(series_in(path))


def read_file(
    name: str, stream: IO[bytes], wanted: Wanted, is_growing: bool = False
) -> dict[str, Series]:
    """The wanted series that a file has. Text under another name, such as `log.txt`, is read too.

    Of a file that `is_growing`, a last line without its end is left out.
    """
    file = PurePosixPath(name)
    try:
        if "tfevents" in file.name:
            return read_events(stream, wanted)
        lines: Iterator[str] = io.TextIOWrapper(stream, "utf-8-sig", "replace", newline="")
        first = next(lines, "")
        lines = chain([first], lines)
        if (suffix := file.suffix.lower()) == ".json":
            return read_json(lines, wanted)
        if is_growing:
            lines = (line for line in lines if line.endswith(("\n", "\r")))
        if suffix in _JSON or (suffix not in _DELIMITED and first.lstrip().startswith("{")):
            return read_json(lines, wanted)
        return read_delimited(lines, wanted)
    except ScholarError as error:
        raise ScholarError(error.code, f"cannot read {name}: {error.message}") from None
