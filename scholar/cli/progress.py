"""Shows progress on standard error: redrawn on a terminal, else a line for each change."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scholar.cli import render
from scholar.cli.client import Document
from scholar.cli.output import note, printable

_COLOURS = {"done": "green", "current": "bold cyan", "blocked": "bold red", "upcoming": "dim"}


@contextmanager
def showing_progress() -> Iterator[Callable[[Document], None]]:
    if not sys.stderr.isatty():
        yield _Lines().show
        return

    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    spinner = Spinner("dots", style="cyan")

    def show(status: Document) -> None:
        marks = render.stages(status).split("  ")
        colours = (_COLOURS[stage["state"]] for stage in status["stages"])
        line = Text("  ").join(map(Text, marks, colours))
        spinner.update(text=Text(printable(status["next_action"]["reason"])))
        bar = Table.grid(padding=(0, 2))
        if agents := render.agent_counts(status):
            bar.add_row(Text(agents))
        elif total := sum(status["jobs"].values()):
            done = ProgressBar(total, status["jobs"]["succeeded"], width=24)
            bar.add_row(done, Text(render.job_counts(status)))
        live.update(Group(line, bar, spinner))

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=4) as live:
        yield show


class _Lines:
    def __init__(self) -> None:
        self._last: object = None

    def show(self, status: Document) -> None:
        counts, action = status["jobs"], status["next_action"]
        total = sum(counts.values())
        # A thousand jobs make twenty lines.
        moment = action["reason"], 20 * counts["succeeded"] // (total or 1)
        if moment != self._last:
            self._last = moment
            busy = counts["queued"] or counts["running"]
            note(f"{action['reason']} {render.job_counts(status) if busy else ''}".rstrip())
