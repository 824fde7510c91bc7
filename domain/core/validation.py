"""Turns a file that a person wrote into a model, or into a message that names the key."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from domain.core.errors import Code, ScholarError

M = TypeVar("M", bound=BaseModel)
Location = Sequence[int | str]

_EXPECTED = {
    "tuple_type": 'should be a list in square brackets, such as ["a", "b"]',
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "string_type": "should be text in quotes",
    "missing": "is required",
    "too_short": "is empty",
    "string_too_short": "is empty",
}
# What a line that does not parse may hold, and what to do about it.
_TOML_ADVICE = {
    r"\r": "Its lines end in a bare carriage return. Save it with LF or CRLF line endings.",
    r"^```": "Remove the lines of backticks, which belong to Markdown.",
    r"[“”‘’]": 'That line has curly quotes, and TOML needs straight ones (").',
    r"[^\S \t]|[\u200b\ufeff]": "That line has an unusual space. Type it again with plain ones.",
    r"\\": r"Put text with backslashes in single quotes: 'loss=(\S+)'.",
    r"=\s*[^\s\"'\[{]": "Put text in quotes, and write true and false in lower case.",
}


def decode(content: bytes, source: str, code: Code) -> str:
    """The text of a user's file: UTF-8, with or without a byte-order mark."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScholarError(
            code, f"{source}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None


def parse_toml(content: bytes, source: str, code: Code) -> dict[str, Any]:
    text = decode(content, source, code)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].removesuffix("\r") if number else ""
        advice = next((said for sign, said in _TOML_ADVICE.items() if re.search(sign, line)), "")
        raise ScholarError(code, f"{source} is not valid TOML: {error}. {advice}".strip()) from None


def validate(model: type[M], data: object, source: str, code: Code) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ScholarError(code, f"{source}: {explain(error, model)}") from None


def explain(error: ValidationError, model: type[BaseModel], most: int = 5) -> str:
    """A validation error in words. Unknown keys come alone, as a misspelling causes the rest."""
    faults = error.errors()
    unknown = [fault for fault in faults if fault["type"] == "extra_forbidden"]
    # A list whose only item is at fault is also reported as empty, which would mislead.
    real = [f for f in faults if f["type"] != "too_short" or not f["input"]]
    return " ".join(_sentence(fault, model) for fault in (unknown or real or faults)[:most])


def nearest(word: str, known: Sequence[str]) -> str:
    return difflib.get_close_matches(word.lower(), known, n=1, cutoff=0)[0]


def _sentence(fault: ErrorDetails, model: type[BaseModel]) -> str:
    key = _dotted(fault["loc"])
    if fault["type"] == "extra_forbidden":
        *parents, word = fault["loc"]
        fields = _table_at(model, parents).model_fields
        closest = nearest(str(word), [field.alias or name for name, field in fields.items()])
        return f"unknown key `{key}`. The nearest valid key is `{_dotted([*parents, closest])}`."
    if fault["type"] == "value_error":
        text = fault["msg"].removeprefix("Value error, ")
        return f"`{key}`: {text}" if key else text
    expected = _EXPECTED.get(fault["type"])
    if expected is None:
        said = fault["msg"].removeprefix("Input ")
        expected = f"{said[0].lower()}{said[1:]}, not {fault['input']!r:.60}"
    return f"`{key}` {expected}."


def _dotted(location: Location) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".").removesuffix(".[key]")


def _table_at(model: type[BaseModel], location: Location) -> type[BaseModel]:
    """The model of the table at a location. List positions and row ids are passed over."""
    is_row_id = False
    for part in location:
        if isinstance(part, int) or is_row_id:
            is_row_id = False
        elif field := model.model_fields.get(part):
            model = next(_models_in(field.annotation), model)
            is_row_id = get_origin(field.annotation) is dict
    return model


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
