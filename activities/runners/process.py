"""The `process` runner: a copy of the code, and no isolation."""

import os
from collections.abc import Sequence
from pathlib import Path

from activities.runners.jobs import Attempt, Command, View, grants
from activities.runners.settings import Gpu
from domain.places import HOME
from domain.plans import Design


class Process:
    def view(self, attempt: Attempt) -> View:
        return View(
            copy=attempt.copy,
            output=attempt.folder / "output",
            checkpoint=attempt.checkpoint,
            hook=attempt.work / "hook",
            home=Path(attempt.site.places[HOME]),
        )

    def enforces(self, design: Design) -> tuple[str, ...]:
        return ()

    def prove(self) -> None:
        """It needs nothing of the machine."""

    def wrap(self, attempt: Attempt, command: Command, gpus: Sequence[Gpu]) -> Command:
        root = attempt.work / "root"
        for grant in sorted(grants(attempt)):
            if grant.relative:
                _link(root / grant.place.relative_to("/"), grant.source, attempt)
        return Command(command.argv, {**command.env, **attempt.secret_values()}, command.cwd)


def _link(place: Path, source: Path, attempt: Attempt) -> None:
    if not Path(os.path.realpath(place)).is_relative_to(attempt.work.resolve()):
        return  # A link above it already leads there.
    if not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(source)
    elif place in attempt.copy.parents:  # Data such as `..`, which holds the study folder.
        for child in source.iterdir():
            _link(place / child.name, child, attempt)
