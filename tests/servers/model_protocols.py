"""The three wire formats of `ModelServer`: what each accepts, and how each writes a reply."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


class Malformed(Exception):
    """What the real service would answer with 400."""


@dataclass
class Conversation:
    system: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    turn: int = 0
    tools: dict[str, str] = field(default_factory=dict)
    """Descriptions by name."""
    max_tokens: int | None = None
    unanswered: list[str] = field(default_factory=list)

    def hear(self, text: str) -> None:
        self.settle()
        self.prompts.append(text)

    def speak(self, text: str, calls: list[str]) -> None:
        self.settle()
        require(text.strip() or calls, "an assistant message must have content or tool calls")
        require(len(set(calls)) == len(calls), "tool call ids must be unique")
        self.turn, self.unanswered = self.turn + 1, calls

    def result(self, call: str, text: str) -> None:
        require(call in self.unanswered, "a tool result must follow its tool call")
        self.unanswered.remove(call)
        self.results.append(text)

    def settle(self) -> None:
        require(not self.unanswered, "each tool call must be followed by its result")


@dataclass(frozen=True)
class Said:
    text: str
    thinking: str
    calls: tuple[tuple[str, str], ...]
    cut_off: bool
    usage: tuple[int, int, int, int] | None
    """Input, cache read, cache write and output, which do not overlap."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Malformed(message)


def _text(content: str | list[Json] | None) -> str:
    return "".join(p["text"] for p in content) if isinstance(content, list) else content or ""


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def read_chat(body: Json) -> Conversation:
    seen = Conversation(max_tokens=body.get("max_tokens") or body.get("max_completion_tokens"))
    seen.tools = {
        t["function"]["name"]: t["function"]["description"] for t in body.get("tools", [])
    }
    for message in body["messages"]:
        role, text = message["role"], _text(message.get("content"))
        if role == "assistant":
            seen.speak(text, [call["id"] for call in message.get("tool_calls", [])])
        elif role == "tool":
            seen.result(message["tool_call_id"], text)
        elif role == "user":
            seen.hear(text)
        else:
            require(role in ("system", "developer"), "unknown role")
            seen.system.append(text)
    require(body["messages"][-1]["role"] != "assistant", "the last message must be a user's")
    return seen


def write_chat(said: Said, model: str) -> Json:
    message: Json = {"role": "assistant", "content": said.text or None}
    if said.thinking:
        message["reasoning_content"] = said.thinking
    if said.calls:
        message["tool_calls"] = [
            {"id": _id("call"), "type": "function", "function": {"name": name, "arguments": text}}
            for name, text in said.calls
        ]
    finish = "length" if said.cut_off else "tool_calls" if said.calls else "stop"
    reply = {"id": _id("chatcmpl"), "object": "chat.completion", "created": 1, "model": model}
    reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if said.usage:
        fresh, read, written, output = said.usage
        usage: Json = {"prompt_tokens": fresh + read + written, "completion_tokens": output}
        if model.startswith("deepseek"):
            usage |= {"prompt_cache_hit_tokens": read, "prompt_cache_miss_tokens": fresh + written}
        else:
            usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        reply["usage"] = {**usage, "total_tokens": sum(said.usage)}
    return reply


def read_responses(body: Json) -> Conversation:
    seen = Conversation(max_tokens=body.get("max_output_tokens"))
    seen.tools = {tool["name"]: tool["description"] for tool in body.get("tools", [])}
    seen.system += filter(None, [body.get("instructions")])
    is_speaking = False
    for item in body["input"]:
        kind = item.get("role") or item["type"]
        if kind == "reasoning":
            require(body.get("store", True) or item.get("encrypted_content"), "item not found")
            continue
        if kind in ("assistant", "function_call"):
            calls = [item["call_id"]] if kind == "function_call" else []
            if is_speaking:
                seen.unanswered += calls
            else:
                seen.speak(_text(item.get("content")), calls)
        elif kind == "function_call_output":
            seen.result(item["call_id"], _text(item["output"]))
        elif kind == "user":
            seen.hear(_text(item["content"]))
        else:
            require(kind in ("system", "developer"), "unknown item")
            seen.system.append(_text(item["content"]))
        is_speaking = kind in ("assistant", "function_call")
    return seen


def write_responses(said: Said, model: str) -> Json:
    output: list[Json] = []
    if said.thinking:
        summary = [{"type": "summary_text", "text": said.thinking}]
        output += [
            {"type": "reasoning", "id": _id("rs"), "summary": summary, "encrypted_content": "e30="}
        ]
    if said.text:
        content = [{"type": "output_text", "text": said.text, "annotations": []}]
        message = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed"}
        output += [{**message, "content": content}]
    for name, text in said.calls:
        ids = {"id": _id("fc"), "call_id": _id("call")}
        output += [{"type": "function_call", **ids, "name": name, "arguments": text}]
    reply: Json = {"id": _id("resp"), "object": "response", "created_at": 1, "model": model}
    reply |= {"output": output, "status": "incomplete" if said.cut_off else "completed"}
    reply |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    reply["incomplete_details"] = {"reason": "max_output_tokens"} if said.cut_off else None
    if said.usage:
        fresh, read, written, out = said.usage
        reply["usage"] = {
            "input_tokens": fresh + read + written,
            "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "output_tokens": out,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(said.usage),
        }
    return reply


def read_messages(body: Json) -> Conversation:
    seen = Conversation(max_tokens=body["max_tokens"])
    seen.tools = {tool["name"]: tool["description"] for tool in body.get("tools", [])}
    seen.system += filter(None, [_text(body.get("system"))])
    for message in body["messages"]:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        require(blocks and all(map(str.strip, texts)), "content blocks must be non-empty")
        if message["role"] == "assistant":
            calls = [block for block in blocks if block["type"] == "tool_use"]
            require(all(isinstance(c["input"], dict) for c in calls), "input must be an object")
            thoughts = [block for block in blocks if block["type"] == "thinking"]
            require(all(t["signature"] for t in thoughts), "invalid signature in thinking block")
            seen.speak("".join(texts), [call["id"] for call in calls])
            continue
        require(message["role"] == "user", "unknown role")
        for block in blocks:
            if block["type"] == "tool_result":
                seen.result(block["tool_use_id"], _text(block["content"]))
            else:
                seen.hear(block["text"])
    require(body["messages"][-1]["role"] == "user", "the last message must be a user's")
    return seen


def write_messages(said: Said, model: str) -> Json:
    content: list[Json] = []
    if said.thinking:
        content += [{"type": "thinking", "thinking": said.thinking, "signature": _id("sig")}]
    if said.text:
        content += [{"type": "text", "text": said.text}]
    for name, text in said.calls:
        try:
            given = json.loads(text)
        except ValueError:  # This protocol cannot carry broken JSON.
            given = {}
        content += [{"type": "tool_use", "id": _id("toolu"), "name": name, "input": given}]
    stop = "max_tokens" if said.cut_off else "tool_use" if said.calls else "end_turn"
    reply: Json = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model}
    reply |= {"content": content, "stop_reason": stop, "stop_sequence": None}
    if said.usage:
        names = ("input", "cache_read_input", "cache_creation_input", "output")
        reply["usage"] = {f"{n}_tokens": count for n, count in zip(names, said.usage, strict=True)}
    return reply


def stream_messages(reply: Json) -> str:
    """A reply of `write_messages` as server-sent events. The output is counted at the end."""
    usage = reply.get("usage", {})
    opening = {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": reply | opening}, {"type": "ping"}]
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            empty: Json = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty = {name: "" for name in block if name != "type"}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
        events += [{"type": "content_block_start", "index": index, "content_block": block | empty}]
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events += [{"type": "content_block_stop", "index": index}]
    closing = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    output = usage and {"output_tokens": usage["output_tokens"]}
    events += [{"type": "message_delta", "delta": closing, "usage": output}]
    events += [{"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
