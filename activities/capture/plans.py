"""Turns a study folder into a plan that can be published, and the site that says where it is."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from activities.capture.commands import Lookup, Program
from activities.capture.data import Data
from activities.capture.environments import describe, editables, summary, toolchain_of
from activities.capture.paths import Naming, normal
from activities.capture.settings import SnapshotSettings
from activities.capture.snapshots import Snapshot
from activities.home import Home
from domain.errors import Code, ScholarError
from domain.places import Site, Toolchain
from domain.plans import DataPin, Design, Environment, Plan, design_of, plan_of
from domain.study import STUDY_FILE, Experiment, Study
from domain.values import Blob, Tree
from outbox.blobs import Blobs

_UNPINNED = Environment(program="", summary="", description=Blob(sha256="0" * 64, size=0))


def capture_plan(
    folder: Path,
    study: Study,
    *,
    search_path: str,
    pinned_apart: Collection[Path],
    home: Home,
    blobs: Blobs,
    settings: SnapshotSettings,
) -> tuple[Plan, Site]:
    """Pins code, data and environments. The same folder gives the same plan, byte for byte."""
    folder = folder.resolve()
    naming = Naming(folder)
    entries = (normal(folder / entry) for entry in search_path.split(os.pathsep) if entry)
    search_path = os.pathsep.join(map(str, entries))
    experiments = study.all_experiments
    in_place = [naming.locate(p) for e in experiments.values() for p in (*e.data, *e.mounts)]
    for path in in_place:
        _check_place(path, folder, home)
    apart = {folder / STUDY_FILE, home.root, *(naming.locate(str(p)) for p in pinned_apart)}
    apart |= {*in_place, *map(_real, in_place), _real(home.root)}
    code = Snapshot(folder, apart, study.exclude, search_path, settings).take(blobs)
    capture = _Capture(naming, code, search_path, home, blobs, settings)
    designs = tuple(capture.design(name, experiment) for name, experiment in experiments.items())
    return plan_of(study, blobs.put_value(code), designs), capture.site


def no_part_of_data(site: Site, mounts: Collection[str], home: Home) -> set[Path]:
    """Folders that change while a study runs, so that data which holds them is pinned without."""
    folders = (site.folder, home.root, *(site.sources[m] for m in mounts if m in site.sources))
    return {_real(str(folder)) for folder in folders}


@dataclass
class _Capture:
    naming: Naming
    code: Tree
    search_path: str
    home: Home
    blobs: Blobs
    settings: SnapshotSettings
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)
    toolchains: dict[str, Toolchain] = field(default_factory=dict)

    @property
    def site(self) -> Site:
        return Site(
            folder=str(self.naming.folder),
            search_path=self.search_path,
            places=self.naming.places,
            sources=self.naming.sources,
            links=self.links,
            toolchains=self.toolchains,
        )

    def design(self, name: str, experiment: Experiment) -> Design:
        data = {self.naming.pinned(typed, "data"): typed for typed in experiment.data}
        mounts = tuple(dict.fromkeys(map(self.naming.mounted, experiment.mounts)))
        given = {_real(self.naming.sources[path]) for path in (*data, *mounts)}
        if both := set(map(self.naming.locate, experiment.data)) & set(
            map(self.naming.locate, experiment.mounts)
        ):
            raise ScholarError(
                Code.INVALID_STUDY,
                f"{min(both).name} is under `data`, which must not change, and under `mounts`, "
                "which may. Choose one.",
            )
        conceal = self.naming.concealer(data, mounts, _strings(experiment))
        draft = design_of(name, experiment, (), _UNPINNED, conceal).but(mounts=mounts)
        program = self._program(draft, given)
        own, others = editables(program.python, self.naming.folder, self.code)
        description = describe(program, self.naming.folder, own)
        self.toolchains[name] = toolchain_of(program, self.naming.folder, own)
        in_place = {self.naming.pinned(str(path), "editable"): path.name for path in others}
        return draft.but(
            data=tuple(self._pin(path, typed, mounts, given) for path, typed in data.items()),
            environment=Environment(
                program=program.name,
                summary=summary(program, description.installed),
                description=self.blobs.put_value(description),
                editable=tuple(self._pin(p, typed, mounts, given) for p, typed in in_place.items()),
            ),
        )

    def _program(self, design: Design, given: set[Path]) -> Program:
        frozen = {self.naming.folder / file.path for file in self.code.files}

        def reaches_jobs(path: Path) -> bool:
            return path.resolve() in frozen or any(map(path.resolve().is_relative_to, given))

        lookup = Lookup(
            self.naming.folder, self.search_path, reaches_jobs, self.settings.program_timeout
        )
        site = self.site
        commands = [
            [site.reveal(word) for word in design.invocation(c.label, a.name, design.seeds[0]).argv]
            for c in design.conditions
            for a in design.arms
        ]
        programs = [lookup.program(argv) for argv in {argv[0]: argv for argv in commands}.values()]
        if len({(program.launch, program.binary) for program in programs}) > 1:
            raise ScholarError(
                Code.INVALID_STUDY,
                "`command` starts different programs for different jobs, and an experiment has "
                "one environment. Start them from one script, or make an experiment for each.",
            )
        for argv in commands:
            lookup.check_script(argv)
        return programs[0]

    def _pin(self, path: str, typed: str, mounts: Collection[str], given: set[Path]) -> DataPin:
        source = Path(self.naming.sources[path])
        apart = no_part_of_data(self.site, mounts, self.home)
        data = Data(typed, source, apart, self.settings.max_data_files)
        pin = data.pin(self.home, self.blobs).but(path=path)
        reachable = {source.resolve(), *given}
        leaving = {
            link: real
            for link, real in data.links.items()
            if not any(map(real.is_relative_to, reachable))
        }
        if len(leaving) > self.settings.max_data_links:
            raise ScholarError(
                Code.LIMIT_EXCEEDED,
                f"the data {typed} has {len(leaving):,} links to other places, more than "
                "`snapshot.max_data_links`. List the folder that they lead to under `data` too.",
            )
        for link in leaving:
            _check_place(link, self.naming.folder, self.home)
        if leaving:
            self.links[path] = tuple(map(str, leaving))
        return pin


def _real(path: str | Path) -> Path:
    """Unlike `Path.resolve`, this survives a loop of links, which is then reported by name."""
    return Path(os.path.realpath(path))


def _strings(experiment: Experiment) -> Iterator[str]:
    yield from (*experiment.command, *experiment.env.values())
    for words in (*experiment.arms.values(), *experiment.matrix.values()):
        yield from words


def _check_place(path: Path, folder: Path, home: Home) -> None:
    real, private = _real(path), _real(home.root)
    if real in (folder, Path("/")):
        raise ScholarError(
            Code.INVALID_STUDY,
            "`data` and `mounts` cannot be the whole study folder or the whole disk. Name the "
            "files or folders that jobs need.",
        )
    if real.is_relative_to(private) and not (private in folder.parents and folder in real.parents):
        raise ScholarError(
            Code.INVALID_STUDY,
            f"{path.name} is in SCHOLAR_HOME, which no job may see. Copy it to another place.",
        )
