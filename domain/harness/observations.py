"""One scored run of one method on one task, and the file that holds many."""

import json
import unicodedata
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from domain.core.errors import Code, ScholarError
from domain.core.fields import Name
from domain.core.validation import decode, validate
from domain.core.values import Value

Method = Literal["base", "best-of-n", "harness2"]
Count = Annotated[int, Field(ge=0, lt=2**53)]


def _as_label(value: object) -> object:
    """Normalises a task's or seed's label, so 1 pairs with 1.0 and an accent has one spelling."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


Label = Annotated[Name, BeforeValidator(_as_label)]


class Observation(Value):
    task: Label
    seed: Label
    method: Method
    score: Annotated[float, Field(strict=True, ge=-1e100, le=1e100)] | None
    """The run's score, or None if grading failed, which does not count as zero."""
    delivered: StrictBool
    tool_calls: Count | None = None
    tool_errors: Count | None = None
    tokens: Count | None = None
    cost: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _errors_are_calls(self) -> Self:
        if self.tool_calls is not None and (self.tool_errors or 0) > self.tool_calls:
            raise ValueError("`tool_errors` is more than `tool_calls`.")
        return self


def parse_observations(content: bytes, source: str) -> list[Observation]:
    code, found = Code.INVALID_OBSERVATIONS, dict[object, tuple[int, Observation]]()
    for number, line in enumerate(decode(content, source, code).split("\n"), start=1):
        if not line.strip():
            continue
        where = f"{source}, line {number}"
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise ScholarError(code, f"{where}: this is not one whole JSON object.")
        one = validate(Observation, data, where, code)
        first, _ = found.setdefault((one.task, one.seed, one.method), (number, one))
        if first != number:
            raise ScholarError(code, f"{where}: line {first} has the same task, seed and method.")
    if not found:
        raise ScholarError(code, f"{source} holds no observation.")
    return [one for _, one in found.values()]
