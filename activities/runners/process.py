"""The `process` runner: a copy of the code, and no isolation."""

import os
from collections.abc import Sequence
from pathlib import Path

from activities.runners.launches import Command, Launch, View, grants
from activities.runners.settings import Gpu
from activities.runners.surroundings import Surroundings
from domain.places import HOME


class Process:
    def view(self, launch: Launch) -> View:
        return View(
            copy=launch.copy,
            output=launch.folder / "output",
            checkpoint=launch.checkpoint,
            hook=launch.work / "hook",
            home=Path(launch.surroundings.site.places[HOME]),
        )

    def enforces(self, surroundings: Surroundings) -> tuple[str, ...]:
        return ()

    def prove(self) -> None:
        """It needs nothing of the machine."""

    def wrap(self, launch: Launch, command: Command, gpus: Sequence[Gpu]) -> Command:
        root = launch.work / "root"
        for grant in sorted(grants(launch.surroundings)):
            if grant.relative:
                _link(root / grant.place.relative_to("/"), grant.source, launch)
        return Command(command.argv, {**command.env, **launch.secret_values()}, command.cwd)


def _link(place: Path, source: Path, launch: Launch) -> None:
    if not Path(os.path.realpath(place)).is_relative_to(launch.work.resolve()):
        return  # A link above it already leads there.
    if not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(source)
    elif place in launch.copy.parents:  # Data such as `..`, which holds the study folder.
        for child in source.iterdir():
            _link(place / child.name, child, launch)
