"""Pins one experiment's program, environment and data, on the machine where they are."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TypedDict

from activities.portable.home import Home
from activities.portable.inspection.commands import PYTHON, ProgramLookup, ResolvedProgram
from activities.portable.inspection.data import DataSource
from activities.portable.inspection.installs import editables, inventory, summary, toolchain_json
from activities.portable.inspection.json_types import BlobStore, PinJson
from activities.portable.inspection.unfetched import check_fetched, check_no_pointer
from activities.portable.isolation.containers import Container
from domain.core.errors import Code, ScholarError


class PinRequest(TypedDict):
    folder: str
    search_path: str
    code: list[str]
    """The snapshot's files."""
    commands: list[list[str]]
    image: str | None
    data: dict[str, str]
    """Each data path as the researcher typed it, by its name in the plan."""
    mounts: list[str]
    sources: dict[str, str]
    max_files: int
    max_links: int
    timeout: float


class PinnedInputs(TypedDict):
    description: dict[str, object]
    """An `EnvironmentDescription` as JSON."""
    toolchain: dict[str, object]
    """A `Toolchain` as JSON."""
    summary: str
    data: dict[str, PinJson]
    """The pin of each data path, by its name in the plan."""
    editable: dict[str, PinJson]
    """The pin of each editable install's file or folder, by its path on disk."""
    links: dict[str, list[str]]
    """The links that lead out of each pinned folder, by the folder's path on disk."""


@dataclass
class InputPinner:
    request: PinRequest
    home: Home
    blobs: BlobStore
    container: Container
    copy: Path | None = None
    """Where the snapshot's files are, if not in the study folder."""
    variables: Mapping[str, str] | None = None
    _links: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        request, self._folder = self.request, Path(self.request["folder"])
        self._given = {
            real_path(request["sources"][n]) for n in (*request["data"], *request["mounts"])
        }
        frozen = {self._folder / file for file in request["code"]}

        def reaches_jobs(path: Path) -> bool:
            return path.resolve() in frozen or any(map(path.resolve().is_relative_to, self._given))

        how = (reaches_jobs, request["timeout"], self.copy, self.variables)
        self._lookup = ProgramLookup(self._folder, request["search_path"], *how)

    def take(self) -> PinnedInputs:
        image, sources = self.request["image"], self.request["sources"]
        found = self._of_image(image) if image else self._of_program(self._program())
        found["data"] = {
            n: self._pin_data(t, Path(sources[n])) for n, t in self.request["data"].items()
        }
        return found

    def _of_image(self, image: str) -> PinnedInputs:
        for argv in self.request["commands"]:
            self._lookup.check_script([argv[0], *takewhile(self._is_not_in_image, argv[1:])])
        digests = self.container.digests(image)
        name = Path(self.request["commands"][0][0]).name
        return PinnedInputs(
            description={
                "program": name,
                "start": "python" if PYTHON.fullmatch(name) else "program",
                "in_study": self.request["commands"][0][0].startswith("./"),
                "installed": {},
                "image": digests[0],
            },
            toolchain={"images": digests},
            summary=f"the image {image.partition('@')[0]} ({digests[0][:19]})",
            data={},
            editable={},
            links=self._links,
        )

    def _is_not_in_image(self, word: str) -> bool:
        return not word.startswith("/") or Path(word).is_relative_to(self._folder)

    def _of_program(self, program: ResolvedProgram) -> PinnedInputs:
        folder, python = self._folder, program.python
        own, others = editables(python, folder, self.request["code"])
        installed, local = inventory(program.binary, python), None
        if python and program.start == "program" and python.prefix.is_relative_to(folder):
            local = str(python.prefix.relative_to(folder))
        interpreter = program.binary.name if program.binary and not program.launch else None
        return PinnedInputs(
            description={
                "program": program.name,
                "start": program.start,
                "in_study": program.launch is None,
                "interpreter": interpreter,
                "installed": installed,
                "own": own,
                "local_environment": local,
            },
            toolchain={**toolchain_json(program, folder), "own": own},
            summary=summary(program, installed),
            data={},
            editable={str(path): self._pin(self._data(path.name, path)) for path in others},
            links=self._links,
        )

    def _program(self) -> ResolvedProgram:
        commands = self.request["commands"]
        programs = [self._lookup.program(argv) for argv in {a[0]: a for a in commands}.values()]
        if len({(program.launch, program.binary) for program in programs}) > 1:
            raise ScholarError(
                Code.INVALID_STUDY,
                "`command` starts different programs for different jobs, and an experiment has "
                "one environment. Start them from one script, or make an experiment for each.",
            )
        for argv in commands:
            self._lookup.check_script(argv)
        return programs[0]

    def _pin_data(self, typed: str, source: Path) -> PinJson:
        data = self._data(typed, source)
        try:
            pin = self._pin(data)
        except ScholarError as error:
            if error.code is Code.DATA_MISSING:
                check_no_pointer(data)
            raise
        check_fetched(data, pin, self.home)
        return pin

    def _data(self, typed: str, source: Path) -> DataSource:
        request = self.request
        apart = no_part_of_data(request["folder"], request["sources"], request["mounts"], self.home)
        return DataSource(typed, source, apart, request["max_files"])

    def _pin(self, data: DataSource) -> PinJson:
        request, typed, source = self.request, data.name, data.source
        pin = data.pin(self.home, self.blobs)
        reachable = {source.resolve(), *self._given}
        leaving = [
            link for link, to in data.links.items() if not any(map(to.is_relative_to, reachable))
        ]
        if len(leaving) > request["max_links"]:
            raise ScholarError(
                Code.LIMIT_EXCEEDED,
                f"the data {typed} has {len(leaving):,} links to other places, more than "
                "`snapshot.max_data_links`. List the folder that they lead to under `data` too.",
            )
        check_places(leaving, self._folder, self.home)
        if leaving:
            self._links[str(source)] = list(map(str, leaving))
        return pin


def no_part_of_data(
    folder: str, sources: Mapping[str, str], mounts: Collection[str], home: Home
) -> set[Path]:
    """Folders that change while a study runs, so that data which holds them is pinned without."""
    return {
        real_path(folder),
        real_path(home.root),
        *(real_path(sources[m]) for m in mounts if m in sources),
    }


def real_path(path: str | Path) -> Path:
    """The path with links followed. Unlike `Path.resolve`, it survives a loop of links."""
    return Path(os.path.realpath(path))


def check_places(paths: Iterable[Path], folder: Path, home: Home) -> None:
    private = real_path(home.root)
    for path in paths:
        if (place := real_path(path)) in (folder, Path("/")):
            raise ScholarError(
                Code.INVALID_STUDY,
                "`data` and `mounts` cannot be the whole study folder or the whole disk. Name the "
                "files or folders that jobs need.",
            )
        is_the_studys = private in folder.parents and folder in place.parents
        if place.is_relative_to(private) and not is_the_studys:
            raise ScholarError(
                Code.INVALID_STUDY,
                f"{path.name} is in SCHOLAR_HOME, which no job may see. Copy it to another place.",
            )
