"""Reads series from JSON Lines and JSON, such as Hugging Face's `trainer_state.json`."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from activities.execution.series.points import Series, Table, Wanted, unreadable

_DECODER = json.JSONDecoder(parse_int=float)


def read_json(lines: Iterator[str], wanted: Wanted) -> dict[str, Series]:
    """The series by key, with dots between nested keys. The content tells which form it is.

    JSON Lines are read one at a time, and a last line that is cut off is left out.
    """
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    try:
        if (first := next(filled, None)) is None:
            return {}
        try:
            document = _DECODER.decode(first[1])
        except json.JSONDecodeError:
            return _document(_whole("\n" * (first[0] - 1) + first[1] + "".join(lines)), wanted)
        if (second := next(filled, None)) is None:
            return _document(document, wanted)
        return _rows(_lines(chain([first, second], filled)), wanted, "line")
    except RecursionError:
        raise unreadable("it is nested too deeply") from None


def _whole(text: str) -> object:
    """One document, or a list of those that follow each other, as indented dumps do."""
    documents, place, end = [], 0, len(text.rstrip())
    while place < end:
        while text[place].isspace():
            place += 1
        try:
            document, place = _DECODER.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise unreadable(f"line {error.lineno} is not JSON ({error.msg})") from None
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _lines(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, object]]:
    for number, line in lines:
        try:
            yield number, _DECODER.decode(line)
        except json.JSONDecodeError as error:
            if line.endswith(("\n", "\r")) or error.msg == "Extra data":
                raise unreadable(f"line {number} is not JSON ({error.msg})") from None


def _rows(records: Iterable[tuple[int, object]], wanted: Wanted, unit: str) -> dict[str, Series]:
    table = Table(wanted)
    for number, record in records:
        if isinstance(record, dict):
            table.add([cell for cell in _cells(record) if table.needs(cell[0])], number, unit)
    return table.series()


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _document(document: object, wanted: Wanted) -> dict[str, Series]:
    """A list of records, or an object of numbers, lists of numbers and lists of records."""
    if not isinstance(document, dict):
        return _rows(enumerate(document if isinstance(document, list) else (), 1), wanted, "entry")
    histories: dict[str, list[object]] = {}
    by_length: dict[int, dict[str, list[object]]] = {}
    for key, value in _cells(document):
        entries = value if isinstance(value, list) else [value]
        if entries and isinstance(entries[0], dict):
            histories[key] = entries
        else:
            by_length.setdefault(len(entries), {})[key] = entries
    found: dict[str, Series] = {}
    for columns in by_length.values():  # Lists of one length share their steps, as in Keras.
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        found |= _rows(enumerate(rows, 1), wanted, "entry")
    for name, entries in histories.items():
        # The keys of the only history need no prefix: `eval_loss`, not `log_history.eval_loss`.
        is_only = len(histories) == 1
        inner = wanted and {
            key.removeprefix(f"{name}.") for key in wanted if is_only or key.startswith(f"{name}.")
        }
        for key, series in _rows(enumerate(entries, 1), inner, "entry").items():
            short = is_only and key not in found
            if f"{name}.{key}" in wanted if wanted is not None else not short:
                found[f"{name}.{key}"] = series
            if short and (wanted is None or key in wanted):
                found[key] = series
    return found
