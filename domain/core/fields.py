"""The kinds of value that people type into files and commands, each with its checks."""

import re
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, StringConstraints


def _as_argument(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a NUL character cannot be passed to a program. Remove it.")
    return text


def _refusing_controls(controls: str) -> AfterValidator:
    """A validator that refuses control characters, as TOML makes of the `\\b` in "\\beta"."""

    def check(text: str) -> str:
        if re.search(controls, text):
            raise ValueError(
                f"{text!r:.80} holds a control character. If you typed a backslash, put the text "
                "in single quotes."
            )
        return text

    return AfterValidator(check)


def distinct_keys(table: object) -> object:
    """Refuses a table with two keys that are equal once their outer spaces are stripped."""
    if isinstance(table, dict) and (twice := first_duplicate(str(key).strip() for key in table)):
        raise ValueError(f"`{twice}` is given twice.")
    return table


def _is_a_variable(name: str) -> str:
    # The message leaves out what was written, which may be a secret's value.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("names of variables hold only letters, digits and underscores.")
    return name


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _split(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("write a number, not true or false.")
    return value


def first_duplicate(items: Iterable[Hashable]) -> Hashable | None:
    return next((item for item, count in Counter(items).items() if count > 1), None)


_ONE_LINE = _refusing_controls(r"[\x00-\x1f\x7f]")
_PRINTABLE = _refusing_controls(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)")

Prose = Annotated[str, StringConstraints(strip_whitespace=True), _PRINTABLE]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), _PRINTABLE]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300), _ONE_LINE
]
PathText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), _ONE_LINE]
Argument = Annotated[str, BeforeValidator(_as_argument), AfterValidator(_without_nul)]
Variable = Annotated[str, AfterValidator(_is_a_variable)]
Seed = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_a_flag)]
Size = Annotated[ByteSize, Field(gt=0, lt=2**53)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
CommandWords = Annotated[tuple[Argument, ...], BeforeValidator(_split)]
"""A command's words, given as a list or as one text that is split as a shell would."""
Paths = Annotated[tuple[PathText, ...], BeforeValidator(as_list)]
