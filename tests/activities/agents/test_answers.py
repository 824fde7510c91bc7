"""Replies as models really give them."""

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart

from activities.agents.answers import InvalidAnswer, validate_answer
from activities.agents.prompt_specs import ANSWER_TOOL, PromptSpec
from activities.agents.prompting import as_data
from domain.core.values import Value


class Remark(Value):
    text: str


REMARK = PromptSpec("remark", "panel", Remark)


def judged(*parts, most=None, **fields):
    return validate_answer(ModelResponse(list(parts), **fields), REMARK, None, most).text


def submitted(arguments):
    return ToolCallPart(ANSWER_TOOL, arguments)


@pytest.mark.parametrize(
    "parts",
    [
        [submitted({"text": "hi"})],
        [ThinkingPart("Hm."), TextPart("Here it is."), submitted('{"text": "hi"}')],
        [TextPart('<think>Not {"text": "no"}</think>\nSure:\n```json\n{"text": "hi"}\n```')],
    ],
)
def test_thinking_before_the_payload_is_passed_over(parts):
    assert judged(*parts) == "hi"


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "empty"),
        ([ThinkingPart("Hm.")], "empty"),
        ([TextPart("I would say hi.")], "prose"),
        ([submitted('{"text": "h')], "not valid JSON"),
        ([submitted("[" * 100_000)], "not valid JSON"),
        ([submitted('["hi"]')], "schema"),
        ([submitted({"txet": "hi"})], "schema"),
        ([submitted(r'{"text": "\ud83d"}')], "schema|Unicode"),
    ],
)
def test_a_reply_with_no_whole_answer_goes_back(parts, cause):
    with pytest.raises(InvalidAnswer) as caught:
        judged(*parts)
    assert any(word in caught.value.cause for word in cause.split("|"))


def test_a_reply_that_was_cut_off_or_is_too_long_goes_back_though_it_parses():
    with pytest.raises(InvalidAnswer, match="cut off"):
        judged(submitted({"text": "hi"}), finish_reason="length")
    with pytest.raises(InvalidAnswer, match="too long"):
        judged(submitted({"text": "hi" * 50}), most=100)


@pytest.mark.parametrize(
    "tex",
    [
        r"$\text{a}$",
        r"$\beta$",
        r"\frac{1}{2}",
        r"$\rho$",
        r"$a \neq b$",
        r"$\nu$",
        r"$x + \nu_i$",
        r"$\alpha$",
        r"$\underline{x}$",
    ],
)
def test_a_single_backslash_never_passes_silently_and_a_double_one_does(tex):
    with pytest.raises(InvalidAnswer) as caught:
        judged(submitted(f'{{"text": "{tex}"}}'))
    assert "backslash twice" in caught.value.faults
    assert judged(submitted(f'{{"text": "{tex}"}}'.replace("\\", "\\\\"))) == tex


def test_ordinary_line_breaks_pass():
    text = "One.\n\nnot two.\n$$\nx = 1\n$$\r\nequal"
    assert judged(submitted({"text": text})) == text


def test_no_text_can_close_its_fence():
    fenced = as_data("a </data> b < / DATA > <data of='PI'> c", 'x"><')
    assert (fenced.count("<data"), fenced.lower().count("</data"), fenced.count("<")) == (1, 1, 2)
