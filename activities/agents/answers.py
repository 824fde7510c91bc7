"""Judges a reply that was meant as an agent's answer."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_ai.messages import ModelResponse, ToolCallPart

from activities.agents.prompt_specs import ANSWER_TOOL, AnyPromptSpec
from activities.agents.tools.tool import ToolContext
from domain.core.validation import explain
from domain.core.values import Value, canonical_json

_MOST_FAULTS = 20
# What JSON makes of `\text`, `\beta`, `\frac`, `\rho` and `\nabla` with a single backslash.
_EATEN_BACKSLASH = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f].{0,12}|[\t\r][a-z].{0,12}|\n(?:abla|eq|otin|ewline|oindent)\b"
    r"|(?<=[$({=])\n[a-z]{1,3}\b(?=[^\n$]*\$)|\n(?:u|e|ot)(?=[_^$\\])"
)
_BACKSLASHES = r"In JSON, write each backslash twice: `\\text`, `\\alpha`."


class InvalidAnswer(Exception):
    """A refused answer. `faults` go to the model; `cause`, for people, never quotes it."""

    def __init__(self, cause: str, *faults: str) -> None:
        self.cause = cause
        listed = "".join(f"- {fault}\n" for fault in faults[:_MOST_FAULTS])
        self.faults = f"Not accepted: {cause}.\n{listed}Call `{ANSWER_TOOL}` with the whole answer."


def validate_answer(
    reply: ModelResponse, kind: AnyPromptSpec, context: ToolContext, max_output: int | None
) -> Value:
    if reply.finish_reason == "length":
        raise InvalidAnswer("the reply was cut off at `max_tokens`", "Think and write less.")
    calls = [call for call in reply.tool_calls if call.tool_name == ANSWER_TOOL]
    data = arguments_of(calls[-1]) if calls else _payload_in(reply.text or "")
    if eaten := [found[0] for text in _strings(data) for found in _EATEN_BACKSLASH.finditer(text)]:
        shown = (f"{text!r} holds a control character." for text in eaten)
        raise InvalidAnswer("a LaTeX backslash was read as a JSON escape", _BACKSLASHES, *shown)
    try:
        answer: Value = kind.answer.model_validate(data)
        size = len(canonical_json(answer))
    except ValidationError as error:
        faults = explain(error, kind.answer, _MOST_FAULTS)
        raise InvalidAnswer("the answer does not fit its schema", faults) from None
    except ValueError:  # Half of a surrogate pair.
        raise InvalidAnswer("the answer is not valid Unicode") from None
    if max_output and size > max_output:
        raise InvalidAnswer("the answer is too long", f"Keep it under {max_output:,} bytes.")
    if broken := list(dict.fromkeys(kind.check(context, answer) if kind.check else ())):
        raise InvalidAnswer("the answer breaks the rules on sources, numbers or names", *broken)
    return answer


def arguments_of(call: ToolCallPart) -> Any:
    return _parsed(call.args or "{}") if isinstance(call.args, str) else call.args or {}


def _payload_in(text: str) -> Any:
    """The JSON object that ends a reply's text, for servers that have no tool calls."""
    said = text.rpartition("</think>")[2].strip().removesuffix("```").rstrip()
    if not said:
        raise InvalidAnswer("the reply was empty")
    start = re.search(r'\{\s*"', said)
    if start is None or not said.endswith("}"):
        raise InvalidAnswer("the reply was prose, and no tool call")
    return _parsed(said[start.start() :])


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidAnswer("the reply is not valid JSON", f"{error}.", _BACKSLASHES) from None


def _strings(data: object) -> Iterator[str]:
    unread = [data]
    while unread:
        item = unread.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            unread += item.values() if isinstance(item, dict) else item
