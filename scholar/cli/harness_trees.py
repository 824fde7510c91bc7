"""Draws a harness run's tree, and follows it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from domain.core.amounts import format_limits, format_spending
from scholar.cli import render
from scholar.cli.client import Api, Document
from scholar.cli.output import note, printable, table

_MARKS = {"pending": "·", "running": "●", "stopped": "■", "skipped": "–"}
_BAD = ("failed", "empty", "fell back")


def tree(run: Document) -> str:
    """A run as a text tree: each edit below the harness it changes, each rollout below its own."""
    nodes, won = run["nodes"], run["winner"] and run["winner"]["rollout"]

    def branches(parent: str | None, indent: str) -> Iterator[list[str]]:
        below = [n for n in nodes if n["edit"] == parent and n["kind"] not in _CLOSING]
        for node in below:
            is_last = node is below[-1]
            yield _row(node, indent + ("└─ " if is_last else "├─ "), node["name"] == won)
            yield from branches(node["name"], indent + ("   " if is_last else "│  "))

    closing = (_row(node, "", False) for node in nodes if node["kind"] in _CLOSING)
    rows = [["base harness", "", "", ""], *branches(None, ""), *closing]
    return table(["NODE", "STATUS", "TOKENS", ""], rows)


_CLOSING = ("selector", "reflector")


def _row(node: Document, prefix: str, has_won: bool) -> list[str]:
    mark = _MARKS.get(node["status"], "✗" if node["status"] in _BAD else "✓")
    files = node["changed"]
    notes = [
        "WINNER" * has_won,
        node["problem"] and node["problem"]["code"],
        ", ".join(files[:2]) + f" and {len(files) - 2} more" * (len(files) > 2),
        "copies a deliverable" * node["copied"],
    ]
    tokens = f"{node['tokens']:,}" if node["tokens"] else ""
    return [
        prefix + node["name"],
        f"{mark} {node['status']}",
        tokens,
        "; ".join(filter(None, notes)),
    ]


def summary(run: Document) -> str:
    won, problem, lesson = run["winner"], run["problem"], run["lesson"]
    rows: list[tuple[str, str | None]] = [
        ("Run", f"{run['id']} ({run['status']}), {run['mode']}, k = {run['k']}"),
        (
            "Spent",
            f"{format_spending(run['tokens'], run['usd'])}, of {format_limits(**run['limits'])}",
        ),
        ("Why", problem and f"{problem['code']}: {problem['message']}"),
        ("Winner", won and f"{won['rollout']}. {won['reason']}"),
        ("Harness", won and (", ".join(won["harness_files"]) or "empty")),
        ("Copied", won and "\n".join(won["copied"])),
        ("Files", won and ", ".join(won["files"])),
        ("Answer", won and won["answer"]),
        ("Lesson", lesson and f"{lesson['cue']}: {lesson['lesson']}"),
        ("Export", won and f"scholar harness export {run['id']} --out DIR [--deliverable]"),
    ]
    return f"{tree(run)}\n\n{render.labelled(rows)}"


def follow_run(api: Api, run: Document) -> Document:
    with _drawing() as draw:
        while run["status"] == "running":
            draw(run)
            time.sleep(0.2)
            run = api.get("harness", "runs", run["id"], wait=5)
    return run


@contextmanager
def _drawing() -> Iterator[Callable[[Document], None]]:
    """Yields a function that shows a run: redrawn on a terminal, else a line for each change."""
    said: dict[str, str] = {}

    def tell(run: Document) -> None:
        for node in run["nodes"]:
            if said.get(node["name"], "pending") != node["status"]:
                note(f"{node['label']} ({node['status']})")
            said[node["name"]] = node["status"]

    if not sys.stderr.isatty():
        yield tell
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def draw(run: Document) -> None:
        drawn = f"{tree(run)}\n\n{format_spending(run['tokens'], run['usd'])}"
        text = Text(printable(drawn), no_wrap=True, overflow="ellipsis")
        for sign, style in (
            ("✓", "green"),
            ("● running", "cyan"),
            ("✗", "red"),
            ("· pending", "dim"),
        ):
            text.highlight_words([sign], style)
        live.update(text)

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=4) as live:
        yield draw
