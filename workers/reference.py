"""Writes settings out for people. `python -m workers.reference` prints the reference page."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from domain.core.docstrings import docstrings
from domain.core.durations import Seconds
from workers.settings import Profile, every_setting, has_rows, table_in

_INTRODUCTION = """\
# Settings

<!-- Generated from the settings' schema by `make docs`. -->

Put a setting in `$SCHOLAR_HOME/profiles/local/profile.toml`, or in a variable such as
`SCHOLAR_JOBS__AT_ONCE=4`. `scholar config show` prints the values in force, and
[The local stack](stack.md#profiles) explains profiles.

```toml
[jobs]
at_once = 4
```

A duration is a number of seconds, or text such as `"90s"`, `"10m"` or `"1h30m"`. A size is a number
of bytes, or text such as `"50MiB"` or `"2GB"`. `[models.ID]` can be given many times, each with an
id of your choice: see [Models](models.md).
"""
_TIME_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_SIZE_UNITS = {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10}


def reference_page() -> str:
    lines, tables = [_INTRODUCTION], defaultdict(list)
    for key, field, model in every_setting():
        tables[key[:-1]].append((key, field, docstrings(model)[key[-1]]))
    for table, settings in tables.items():
        lines += [f"## `[{'.'.join(table)}]`\n", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field, said in settings:
            # A default that depends on the machine is given in words, in the description.
            fixed = field.default_factory is None and field.default is not None
            default = "required" if field.is_required() else ""
            if fixed and not default:
                default = f"`{_written(field.default, field)}`"
            lines.append(f"| `{key[-1]}` | {default} | {_meaning(field, said)} |")
        lines.append("")
    return "\n".join(lines)


def as_toml(profile: Profile) -> str:
    return "\n".join(_lines(profile, ""))


def _lines(table: BaseModel, name: str) -> Iterator[str]:
    """A table's own settings, then the tables within it."""
    fields = type(table).model_fields
    if name:
        yield f"\n[{name}]"
        for key, value in table:
            if value is None:
                yield f"# {key} is not set"
            elif not table_in(fields[key]):
                yield f"{key} = {_written(value, fields[key])}"
    for key, value in table:
        inner = f"{name}.{key}".removeprefix(".")
        if table_in(fields[key]) and has_rows(fields[key]):
            yield from [f"\n# [{inner}.ID] has no rows"] * (not value)
            for id, row in value.items():
                yield from _lines(row, f"{inner}.{id}")
        elif table_in(fields[key]):
            yield from _lines(value, inner)


def _written(value: object, field: FieldInfo) -> str:
    """A value as one would type it: in the largest unit that it is a whole number of."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        pairs = (f"{k} = {_written(v, fields[k])}" for k, v in value if v is not None)
        return f"{{{', '.join(pairs)}}}"
    units = _SIZE_UNITS if isinstance(value, ByteSize) else {}
    if get_args(Seconds)[-1] in field.metadata:
        units = _TIME_UNITS
    for unit, size in units.items():
        if isinstance(value, int | float) and value and value % size == 0:
            return f'"{value // size:.0f}{unit}"'
    return json.dumps(value, default=str, ensure_ascii=False)


def _meaning(field: FieldInfo, said: str) -> str:
    text = " ".join(said.split()).replace("|", "\\|")
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            text += f" One of {', '.join(f'`{choice}`' for choice in get_args(kind))}."
    return text


if __name__ == "__main__":
    print(reference_page(), end="")
