"""The `process` runner: a copy of the code, and no isolation."""

import os
from collections.abc import Sequence
from pathlib import Path

from activities.portable.isolation.layouts import AttemptLayout, JobPaths, ProcessCommand
from activities.portable.machine import GpuCard


class NoIsolation:
    def view(self, layout: AttemptLayout) -> JobPaths:
        return JobPaths(
            copy=layout.copy,
            output=layout.folder / "output",
            checkpoint=layout.checkpoint,
            hook=layout.work / "hook",
            home=layout.home,
        )

    def enforces(self, layout: AttemptLayout) -> tuple[str, ...]:
        return ()

    def prove(self) -> None:
        """Does nothing, since a plain process needs nothing of the machine."""

    def wrap(
        self, layout: AttemptLayout, command: ProcessCommand, gpus: Sequence[GpuCard]
    ) -> ProcessCommand:
        root = layout.work / "root"
        for grant in sorted(layout.grants):
            if grant.relative:
                _link(root / grant.place.relative_to("/"), grant.source, layout)
        return command


def _link(place: Path, source: Path, layout: AttemptLayout) -> None:
    if not Path(os.path.realpath(place)).is_relative_to(layout.work.resolve()):
        return  # A link above it already leads there.
    if not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(source)
    elif place in layout.copy.parents:  # Data such as `..`, which holds the study folder.
        for child in source.iterdir():
            _link(place / child.name, child, layout)
