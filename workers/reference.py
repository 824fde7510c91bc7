"""Writes settings out for people. `python -m workers.reference` prints the reference page."""

import json
from functools import reduce
from itertools import groupby
from typing import Literal, get_args, get_origin

from pydantic import ByteSize
from pydantic.fields import FieldInfo

from domain.units import Seconds
from workers.settings import Profile, every_setting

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
of bytes, or text such as `"50MiB"` or `"2GB"`.
"""
_TIME_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_SIZE_UNITS = {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10}


def reference_page() -> str:
    lines = [_INTRODUCTION]
    for table, settings in groupby(every_setting(), lambda setting: setting[0][:-1]):
        lines += [f"## `[{'.'.join(table)}]`\n", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in settings:
            # A default that depends on the machine is given in words, in the description.
            fixed = field.default_factory is None and field.default is not None
            default = f"`{_written(field.default, field)}`" if fixed else ""
            lines.append(f"| `{key[-1]}` | {default} | {_meaning(field)} |")
        lines.append("")
    return "\n".join(lines)


def as_toml(profile: Profile) -> str:
    lines = []
    for table, settings in groupby(every_setting(), lambda setting: setting[0][:-1]):
        lines.append(f"\n[{'.'.join(table)}]")
        for key, field in settings:
            value = reduce(getattr, key, profile)
            unset = f"# {key[-1]} is not set"
            lines.append(unset if value is None else f"{key[-1]} = {_written(value, field)}")
    return "\n".join(lines)


def _written(value: object, field: FieldInfo) -> str:
    """A value as one would type it: in the largest unit that it is a whole number of."""
    units = _SIZE_UNITS if isinstance(value, ByteSize) else {}
    if get_args(Seconds)[-1] in field.metadata:
        units = _TIME_UNITS
    for unit, size in units.items():
        if isinstance(value, int | float) and value and value % size == 0:
            return f'"{value // size:.0f}{unit}"'
    return json.dumps(value, default=str, ensure_ascii=False)


def _meaning(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split()).replace("|", "\\|")
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            text += f" One of {', '.join(f'`{choice}`' for choice in get_args(kind))}."
    return text


if __name__ == "__main__":
    print(reference_page(), end="")
