"""Reads the columns of a CSV file, such as Lightning's `metrics.csv` with its empty cells."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from activities.execution.series.points import Series, Table, Wanted, number_in, unreadable

_DELIMITERS = ",\t;|"
_HEAD_LINES = 100


def read_delimited(lines: Iterator[str], wanted: Wanted) -> dict[str, Series]:
    """The series by column. Titles and comments above the header are passed over."""
    head = list(islice(lines, _HEAD_LINES))
    try:
        if (layout := _layout(head, wanted)) is None:
            return {}
        return _read(chain(head[layout[1] :], lines), *layout, wanted)
    except csv.Error as error:
        raise unreadable(f"it is not CSV ({error})") from None


def _read(lines: Iterator[str], delimiter: str, skipped: int, wanted: Wanted) -> dict[str, Series]:
    last = ""
    rows = csv.reader((last := line for line in lines), delimiter=delimiter, skipinitialspace=True)
    header, table = next(rows), Table(wanted)
    names = _names(header)
    if twice := [key for key in wanted or () if names.count(key) > 1]:
        raise unreadable(f"it has two columns named `{twice[0]}`")
    columns = [(name, place) for place, name in enumerate(names) if name and table.needs(name)]
    width = max((place + 1 for place, name in enumerate(names) if name), default=0)
    for row in rows:
        if not row or row == header or row[0].startswith("#"):
            continue  # A run that resumes often writes its header again.
        line = skipped + rows.line_num
        if len(row) != len(header):
            if not "".join(row).strip() or (len(row) < width and not last.endswith(("\n", "\r"))):
                continue  # Blank, or cut off.
            if len(row) < width or "".join(row[len(header) :]).strip():
                raise unreadable(
                    f"line {line} has {len(row)} cells and the header has {len(header)}, so its "
                    "columns cannot be told. Write every column in every row"
                )
        table.add([(name, row[place]) for name, place in columns], line)
    return table.series()


def _layout(head: Sequence[str], wanted: Wanted) -> tuple[str, int] | None:
    """The delimiter, and the index of the header: the widest line of names above a line of numbers.

    A line that names a wanted key is preferred.
    """
    found = []
    for delimiter in _DELIMITERS:
        rows = [
            _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            for line in head
        ]
        numeric = [any(map(_is_number, row)) for row in rows]
        for place, row in enumerate(rows):
            is_named = any(key in row for key in wanted or ())
            if is_named or (any(row) and not numeric[place] and any(numeric[place:])):
                is_comment = head[place].startswith("#")
                rank = is_named, not is_comment, sum(map(bool, row)), -place
                found.append((rank, delimiter, place))
    return max(found, key=lambda entry: entry[0])[1:] if found else None


def _names(row: Sequence[str]) -> list[str]:
    """A header's names. `numpy.savetxt` writes a `#` before the first."""
    return [(cell if place else cell.removeprefix("# ")).strip() for place, cell in enumerate(row)]


def _is_number(cell: str) -> bool:
    try:
        return number_in(cell) is not None
    except ValueError:
        return False
