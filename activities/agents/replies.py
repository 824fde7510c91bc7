"""What follows a model's reply: its tool calls are run, and its answer is judged."""

import time
from dataclasses import replace

from pydantic_ai.messages import ModelResponse

from activities.agents.answers import Unacceptable, arguments_of, judge
from activities.agents.conversation import RESPONSE
from activities.agents.kinds import ANSWER_TOOL
from activities.agents.seat import Seat
from activities.agents.subagents import Held
from activities.runners.folders import remove_tree
from domain.clipping import clipped
from domain.errors import Code, ScholarError
from domain.sessions import events as e
from domain.sessions.agents import Call
from domain.values import Blob


def received(seat: Seat, reply: ModelResponse, model: str, seconds: float) -> e.ReplyReceived:
    names = {tool.name for tool in seat.tools}
    calls = [
        Call(index=index, tool=call.tool_name if call.tool_name in names else "unknown")
        for index, call in enumerate(reply.tool_calls)
        if call.tool_name != ANSWER_TOOL
    ]
    return e.ReplyReceived(
        agent=seat.id,
        reply=seat.installation.blobs.put(RESPONSE.dump_json(reply)),
        model=model,
        calls=tuple(calls[: seat.installation.settings.agents.max_calls]),
        is_answer=not calls or len(calls) < len(reply.tool_calls),
        seconds=seconds,
    )


def use_tool(seat: Seat) -> None:
    """A refusal is the call's result, from which the model can learn."""
    call, began = seat.agent.calls[0], time.monotonic()
    tools, kept = {tool.name: tool for tool in seat.tools}, list[Blob]()
    try:
        if call.tool not in tools:
            offered = ", ".join([*tools, ANSWER_TOOL])
            raise ScholarError(Code.FORBIDDEN, f"you have no such tool. Yours are: {offered}.")
        arguments = arguments_of(_last_reply(seat).tool_calls[call.index])
        answer = tools[call.tool].call(replace(seat.scene, keep=kept.append), arguments)
        result, outcome = answer.model_dump_json(exclude_none=True), "ok"
    except ScholarError as error:
        if not error.code.refuses_input:
            raise
        result, outcome = str(error), error.code
    except Held as held:
        seat.record(seat.failure(held.problem.code, held.problem.message))
        return
    except Unacceptable:
        outcome = Code.INVALID_REQUEST
        result = f"error[{outcome}]: the arguments are not valid JSON."
    most = seat.installation.settings.agents.max_tool_result
    seat.record(
        e.ToolAnswered(
            agent=seat.id,
            call=call,
            result=seat.installation.blobs.put(clipped(result, most).encode()),
            outcome=outcome,
            seconds=time.monotonic() - began,
            files=kept[-1] if kept and outcome == "ok" else None,
        )
    )
    if (step := seat.scene.step) and seat.agent.spec.workspace:
        remove_tree(step)


def judge_answer(seat: Seat) -> None:
    blobs = seat.installation.blobs
    try:
        answer = judge(_last_reply(seat), seat.kind, seat.scene, seat.agent.spec.max_output)
    except Unacceptable as refusal:
        faults = blobs.put(refusal.faults.encode(errors="replace"))
        seat.record(e.AnswerRefused(agent=seat.id, faults=faults, cause=refusal.cause))
    else:
        seat.record(e.AnswerAccepted(agent=seat.id, output=blobs.put_value(answer)))


def _last_reply(seat: Seat) -> ModelResponse:
    turn = next(turn for turn in reversed(seat.agent.turns) if turn.type == "reply")
    return RESPONSE.validate_json(seat.installation.blobs.read(turn.content))
