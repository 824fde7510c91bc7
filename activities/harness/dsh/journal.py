"""Writes a runtime's events into the run's session, as the turns of an agent and its subagents.

So evidence, trajectories and the console read a rollout on DSH as they read any other.
"""

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic import JsonValue
from pydantic_ai import messages as m

from activities.agents.conversation import RESPONSE
from activities.agents.prompting import render
from activities.agents.subagents import SUBAGENT, Report
from activities.agents.terms import terms_of
from activities.agents.turns import AgentTurn
from activities.harness.dsh import notifications as n
from activities.harness.dsh.runtime import SESSION, DshRuntime
from domain.core.clipping import clipped
from domain.core.errors import Code
from domain.core.values import Blob, Problem, digest
from domain.sessions import events as e
from domain.sessions.agents import CANCELLED, Message, PendingToolCall
from domain.sessions.commands import AgentRequest, Settle, StartAgents

_EXIT = re.compile(r"\[exit code: (\d{1,3})\]\s*\Z")
_COMMANDS = ("bash", "run_script")


class RolloutJournal:
    def __init__(self, root: AgentTurn, runtime: DshRuntime, model: str) -> None:
        self._root, self._runtime, self._model = root, runtime, model
        self._lock = threading.Lock()
        self._tools: set[str] = set()
        self._calls: dict[tuple[str, str], PendingToolCall] = {}
        self._times: dict[str, float] = {}
        self._last_texts: dict[str, str] = {}
        self.heard_at = time.monotonic()
        self.ending: str | None = None
        """Why the rollout's last turn ended."""

    @property
    def answer(self) -> str:
        return self._last_texts.get(SESSION, "")

    def catch_up(self) -> None:
        with self._lock:
            self._runtime.hand_over(self._on_notice)

    def turn(self, session: str = SESSION) -> AgentTurn:
        """The turn of a session's agent, or the rollout's if unknown. Raises if it has ended."""
        self.catch_up()
        root = self._root
        turn = self._turn_of(session)
        if turn is None or turn.agent.status == "succeeded":
            turn = self._turn_of(SESSION) or root
        terms = terms_of(root.installation, root.terms.scope, root.terms.assignment)
        if terms is None or turn.agent.status != "running":
            raise (turn.agent.problem or CANCELLED).error()
        return replace(turn, terms=terms)

    def fail_subagent(self, session: str, problem: Problem) -> bool:
        """Records a subagent's failure. False if the session is not a subagent's."""
        turn = self._turn_of(session) if session != SESSION else None
        if turn:
            turn.record(turn.failure(problem.code, problem.message))
        return turn is not None

    def close_books(self) -> None:
        """Once the runtime is down, cancels its subagents and charges open requests in full."""
        root = self._root
        session = root.installation.session(root.terms.scope)
        crew = {id: a for id, a in session.agents.items() if root.id in (id, a.spec.parent)}
        for lost in session.reserved.values():
            if lost.agent in crew:
                root.tell(Settle(reservation=lost.id, turn=0, charge=lost.charge))
        for id, agent in crew.items():
            if id != root.id and agent.status == "running":
                ended = e.AgentEnded(agent=id, status="cancelled", problem=CANCELLED)
                replace(root, agent=agent).record(ended)

    def _id(self, session: str) -> str:
        return self._root.id + f"-sub-{digest(session)[:6]}" * (session != SESSION)

    def _turn_of(self, session: str) -> AgentTurn | None:
        root = self._root
        agent = root.installation.session(root.terms.scope).agents.get(self._id(session))
        return replace(root, agent=agent) if agent else None

    def _on_notice(self, method: str, payload: Mapping[str, JsonValue]) -> None:
        self.heard_at = time.monotonic()
        if method == "subagent.finished":
            self._finished(n.SubagentFinished.model_validate(payload))
        if method != "session.event":
            return
        notice = n.SessionEvent.model_validate(payload)
        session, event = notice.session_id, notice.event
        seconds = max(0, event.time - self._times.get(session, event.time)) / 1000
        match event.type:
            case "step/start" | "tool/call":
                self._times[session] = event.time
            case "request/header":
                self._tools |= {
                    t.name for t in n.RequestHeaderEvent.model_validate(event.data).header.tools
                }
            case "user/message" if session != SESSION:
                self._start_subagent(session, n.MessageContent.model_validate(event.data).text)
            case "assistant/message":
                self._replied(session, n.MessageEvent.model_validate(event.data).message, seconds)
            case "tool/result":
                self._answered(session, n.MessageEvent.model_validate(event.data).message, seconds)
            case "turn/end" if session == SESSION:
                self.ending = n.TurnEnded.model_validate(event.data).reason.kind

    def _start_subagent(self, session: str, task: str) -> None:
        root, turn = self._root, self._turn_of(session)
        agent = turn.agent if turn else None
        if (agent and agent.status == "running") or not root.is_wanted():
            return
        spec = root.agent.spec.but(
            id=self._id(session),
            parent=root.id,
            label=f"{root.agent.spec.label}, subagent",
            instructions=self._put(render("dsh-subagent-note")),
        )
        message = Message(kind=SUBAGENT.name, prompt=self._put(task))
        request = AgentRequest(
            spec=spec, message=message, number=len(agent.outputs) if agent else 0
        )
        root.tell(StartAgents(requests=(request,), generation=root.terms.generation))

    def _replied(self, session: str, said: n.MessageContent, seconds: float) -> None:
        if (turn := self._turn_of(session)) is None:
            return
        calls = {
            (session, block.id): PendingToolCall(
                index=index, tool=block.name if block.name in self._tools else "unknown"
            )
            for index, block in enumerate(b for b in said.content if b.type == "tool-call")
        }
        self._calls |= calls
        self._last_texts[session] = _encodable(said.text)
        reply = RESPONSE.dump_json(m.ModelResponse(list(_parts(said))))
        turn.record(
            e.ReplyReceived(
                agent=turn.id,
                reply=turn.installation.blobs.put(reply),
                model=self._model,
                calls=tuple(calls.values()),
                is_answer=False,
                seconds=seconds,
            )
        )

    def _answered(self, session: str, said: n.MessageContent, seconds: float) -> None:
        """Records a tool's result, with errors and exit statuses as our own tools write them."""
        turn, call = self._turn_of(session), self._calls.pop((session, said.tool_call_id), None)
        if turn is None or call is None:
            return
        text = clipped(_encodable(said.text), turn.installation.settings.agents.max_tool_result)
        outcome = Code.INVALID_REQUEST if said.is_error else "ok"
        if said.is_error:
            text = f"error[{outcome}]: {text}"
        elif call.tool in _COMMANDS:
            status = int(found[1]) if (found := _EXIT.search(text)) else 0
            ran = {"status": status, "output": text}
            text = json.dumps(ran, ensure_ascii=False, separators=(",", ":"))
        turn.record(
            e.ToolAnswered(
                agent=turn.id, call=call, result=self._put(text), outcome=outcome, seconds=seconds
            )
        )

    def _finished(self, notice: n.SubagentFinished) -> None:
        if (turn := self._turn_of(notice.child_session_id)) is None:
            return
        if notice.status == "ok":
            report = Report(report=self._last_texts.get(notice.child_session_id, ""))
            output = turn.installation.blobs.put_value(report)
            turn.record(e.AnswerAccepted(agent=turn.id, output=output))
        else:
            turn.record(e.AgentEnded(agent=turn.id, status="cancelled", problem=CANCELLED))

    def _put(self, text: str) -> Blob:
        return self._root.installation.blobs.put(text.encode(errors="replace"))


def _parts(said: n.MessageContent) -> Iterator[m.ModelResponsePart]:
    for block in said.content:
        if block.type == "tool-call":
            yield m.ToolCallPart(
                _encodable(block.name), _encodable(block.arguments), _encodable(block.id)
            )
        elif block.type in ("text", "reasoning"):
            yield (m.TextPart if block.type == "text" else m.ThinkingPart)(_encodable(block.text))


def _encodable(text: str) -> str:
    """Text with any half of a surrogate pair replaced, as JavaScript can leave one."""
    return text.encode(errors="replace").decode()
