"""What follows a model's reply: its tool calls are run, and its answer is judged."""

import time
from dataclasses import replace

from pydantic_ai.messages import ModelResponse

from activities.agents.answers import InvalidAnswer, arguments_of, validate_answer
from activities.agents.conversation import RESPONSE
from activities.agents.prompt_specs import ANSWER_TOOL
from activities.agents.subagents import SubagentHeld
from activities.agents.turns import AgentTurn
from activities.execution.folders import remove_tree
from domain.core.clipping import clipped
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.sessions import events as e
from domain.sessions.agents import PendingToolCall


def reply_event(
    turn: AgentTurn, reply: ModelResponse, model: str, seconds: float
) -> e.ReplyReceived:
    names = {tool.name for tool in turn.tools}
    calls = [
        PendingToolCall(index=index, tool=call.tool_name if call.tool_name in names else "unknown")
        for index, call in enumerate(reply.tool_calls)
        if call.tool_name != ANSWER_TOOL
    ]
    return e.ReplyReceived(
        agent=turn.id,
        reply=turn.installation.blobs.put(RESPONSE.dump_json(reply)),
        model=model,
        calls=tuple(calls[: turn.installation.settings.agents.max_calls]),
        is_answer=not calls or len(calls) < len(reply.tool_calls),
        seconds=seconds,
    )


def use_tool(turn: AgentTurn) -> None:
    """Runs the agent's next tool call and records its result. A refusal is a result too."""
    call, began = turn.agent.calls[0], time.monotonic()
    tools, kept = {tool.name: tool for tool in turn.tools}, list[Blob]()
    try:
        if call.tool not in tools:
            offered = ", ".join([*tools, ANSWER_TOOL])
            raise ScholarError(Code.FORBIDDEN, f"you have no such tool. Yours are: {offered}.")
        arguments = arguments_of(_last_reply(turn).tool_calls[call.index])
        answer = tools[call.tool].call(replace(turn.context, keep=kept.append), arguments)
        result, outcome = answer.model_dump_json(exclude_none=True), "ok"
    except ScholarError as error:
        if not error.code.refuses_input:
            raise
        result, outcome = str(error), error.code
    except SubagentHeld as held:
        turn.record(turn.failure(held.problem.code, held.problem.message))
        return
    except InvalidAnswer:
        outcome = Code.INVALID_REQUEST
        result = f"error[{outcome}]: the arguments are not valid JSON."
    most = turn.installation.settings.agents.max_tool_result
    turn.record(
        e.ToolAnswered(
            agent=turn.id,
            call=call,
            result=turn.installation.blobs.put(clipped(result, most).encode()),
            outcome=outcome,
            seconds=time.monotonic() - began,
            files=kept[-1] if kept and outcome == "ok" else None,
        )
    )
    if (step := turn.context.step) and turn.agent.spec.workspace:
        remove_tree(step)


def judge_answer(turn: AgentTurn) -> None:
    blobs = turn.installation.blobs
    try:
        answer = validate_answer(
            _last_reply(turn), turn.kind, turn.context, turn.agent.spec.max_output
        )
    except InvalidAnswer as refusal:
        faults = blobs.put(refusal.faults.encode(errors="replace"))
        turn.record(e.AnswerRefused(agent=turn.id, faults=faults, cause=refusal.cause))
    else:
        turn.record(e.AnswerAccepted(agent=turn.id, output=blobs.put_value(answer)))


def _last_reply(turn: AgentTurn) -> ModelResponse:
    reply = next(entry for entry in reversed(turn.agent.turns) if entry.type == "reply")
    return RESPONSE.validate_json(turn.installation.blobs.read(reply.content))
