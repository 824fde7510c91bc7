"""Trajectories and the tree of agents as text."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from domain.core.amounts import duration
from scholar.cli.client import Document
from scholar.cli.output import shortened, table
from scholar.cli.render import labelled

_NO_AGENTS = "No agent has worked on it. `--research` shows what else has happened."
_NO_PROJECT = "It belongs to no project, so it has no research trajectory."
_LABEL_WIDTH = 40
_BUCKETS = {"input": "IN", "cache_read": "CACHE R", "cache_write": "CACHE W", "output": "OUT"}
_HEADINGS = {
    "instructions": "Instructions",
    "prompt": "Prompt",
    "thinking": "The model thinks",
    "text": "The model says",
    "call": "The model calls",
    "result": "Result of",
    "refusal": "Sent back",
    "answer": "Accepted answer",
}


def tree(nodes: list[Document], total: Document) -> str:
    """The agents as a table, without all-zero columns. `nodes` has each before its children."""
    if not nodes:
        return _NO_AGENTS
    buckets = [name for name in _BUCKETS if total["usage"][name] or "cache" not in name]

    def spend(of: Document) -> list[str]:
        return [
            str(of["requests"]),
            *(f"{of['usage'][name]:,}" for name in buckets),
            _cost(of["cost"]),
        ]

    rows = [
        [
            branch + (node["id"] if node["type"] == "assignment" else _name(node["id"])),
            shortened(node["label"], _LABEL_WIDTH),
            node["status"],
            _time(node),
            *(spend(node) if node["requests"] else [""] * (len(buckets) + 2)),
        ]
        for branch, node in _branches(nodes)
    ]
    rows.append(["Total", "", "", "", *spend(total)])
    header = ["NODE", "WORK", "STATUS", "TIME", "REQUESTS", *map(_BUCKETS.__getitem__, buckets)]
    header.append("COST")
    for column in range(3, len(header)):
        width = max(len(row[column]) for row in (header, *rows))
        for row in (header, *rows):
            row[column] = row[column].rjust(width)
    notes = list(_remarks(nodes, total))
    return "\n".join([table(header, rows), *[""] * bool(notes), *notes])


def _branches(nodes: list[Document]) -> Iterator[tuple[str, Document]]:
    left = Counter(node["parent"] for node in nodes)
    stems: dict[str, str] = {}
    for node in nodes:
        parent, stem = node["parent"], stems.get(node["parent"], "")
        left[parent] -= 1
        stems[node["id"]] = stem + ("│  " if left[parent] else "   ") if parent else ""
        yield (stem + ("├─ " if left[parent] else "└─ ") if parent else ""), node


def _remarks(nodes: list[Document], total: Document) -> Iterator[str]:
    troubled: dict[str, list[str]] = {}
    for node in nodes:
        if node["status"] in ("failed", "waiting") and node["problem"]:
            troubled.setdefault(_status(node), []).append(node["id"])
    for status, ids in troubled.items():
        yield f"{ids[0]}{f' and {len(ids) - 1} more' * (len(ids) > 1)}: {status}"
    if total["unknown_tokens"]:
        yield f"Also charged: {_unknown(total)}."
    if total["cost"] is None:
        yield "A model's price is unknown. Set its `price` in the profile."


def node(node: Document) -> str:
    usage, is_agent = node["usage"], node["type"] == "agent"
    tokens = ", ".join(f"{usage[name]:,} {name.replace('_', ' ')}" for name in _BUCKETS)
    refused = f", {node['refusals']} sent back" if node["refusals"] else ""
    rows: list[tuple[str, str | None]] = [
        ("Node", node["id"]),
        ("Role", f"{node['role']} ({node['mode']})" if is_agent else None),
        ("Status", _status(node)),
        ("Started", f"{_moment(node['started_at'])} UTC"),
        ("Time", _time(node)),
        ("Children", str(node["children"]) if node["children"] else None),
        ("Works on", ", ".join(node["references"])),
    ]
    if is_agent:
        rows += [
            ("Models", ", ".join(node["models"])),
            ("Requests", f"{node['requests']}{refused}"),
            ("Tokens", tokens),
            ("Charged too", _unknown(node) if node["unknown_tokens"] else None),
            ("Cost", _cost(node["cost"])),
            (
                "Tools",
                "\n".join(f"{t['tool']}: {t['calls']} {t['outcome']}" for t in node["tools"]),
            ),
        ]
    parts = [" › ".join(crumb["label"] for crumb in node["breadcrumbs"]), labelled(rows)]
    if "conversation" in node and not is_agent:
        parts.append("An assignment has no conversation. Name one of its agents.")
    for exchange in node.get("conversation", ()):
        parts += map(_part, exchange["parts"])
    return "\n\n".join(parts)


def _part(part: Document) -> str:
    """One part of a conversation, indented so that none of it can pass for a heading."""
    heading = " ".join(f"{_HEADINGS[part['type']]} {part['tool'] or ''}".split())
    return f"── {heading}\n{textwrap.indent(part['text'].strip(), '   ')}"


def lane(name: str, pages: Iterable[list[Document]]) -> Iterator[str]:
    """A line for each entry, as it comes. A column widens when a later page needs it to."""
    header, width = "BY" if name == "research" else "NODE", 0

    def line(number: object, time: str, who: str, text: str) -> str:
        return f"{number:>4}  {time:<19}  {who:<{width}}  {text}"

    for page in filter(None, pages):
        whos = [_who(entry["actor"]) if name == "research" else entry["node"] for entry in page]
        is_first, width = not width, max(width, len(header), *map(len, whos))
        if is_first:
            yield line("#", "TIME (UTC)", header, "WHAT")
        for entry, who in zip(page, whos, strict=True):
            yield line(entry["cursor"], _moment(entry["time"]), who, entry["text"])
    if not width:
        yield _NO_PROJECT if name == "research" else _NO_AGENTS


def _who(actor: Document) -> str:
    return f"agent of {actor['name']}" if actor["kind"] == "agent" else str(actor["name"])


def _name(id: str) -> str:
    return id.partition(".")[2]


def _status(node: Document) -> str:
    until, problem = node["waits_until"], node["problem"]
    when = f" until {_moment(until)} UTC" if until else ""
    why = f". error[{problem['code']}]: {problem['message']}" if problem else ""
    return f"{node['status']}{when}{why}"


def _time(node: Document) -> str:
    """An agent's time at work, or an assignment's from start to end."""
    if node["type"] == "agent":
        return duration(round(node["seconds"], 2)) if node["seconds"] else ""
    if not node["ended_at"]:
        return ""
    start, end = (datetime.fromisoformat(node[key]) for key in ("started_at", "ended_at"))
    return duration(round((end - start).total_seconds(), 2))


def _unknown(spend: Document) -> str:
    return f"{spend['unknown_tokens']:,} tokens, the worst case of requests whose usage is unknown"


def _cost(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return "<$0.0001" if 0 < dollars < 0.0001 else f"${dollars:,.4f}"


def _moment(time: str) -> str:
    return time[:19].replace("T", " ")
