"""Finds a plan's data and programs on another machine.

The plan may be a stranger's. So nothing that it names is opened to its jobs unless the caller
gave the path, and nothing that came with it is run here.
"""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from activities.files.environments import EnvironmentDescription, toolchain_of
from activities.portable.inspection import pythons
from activities.portable.inspection.commands import ResolvedProgram
from activities.portable.inspection.installs import editables
from activities.portable.inspection.paths import normal_path
from activities.settings.snapshots import SnapshotSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree, canonical_json, digest
from domain.snapshots.file_times import stand_in_times
from domain.study.experiments import IMAGE
from domain.study.plans import Design, Plan
from domain.study.sites import HOME, STUDY, SYSTEM_PLACES, TOKEN, FolderFacts, Site, Toolchain
from outbox.blobs import Blobs


def relocate(
    plan: Plan,
    blobs: Blobs,
    *,
    folder: Path,
    search_path: str,
    python: Path | None,
    data: Mapping[str, Path],
) -> Site:
    """A plan's `Site` here, in the scratch `folder`. `data` is keyed by data path, mount or token.

    The home folder, mounts and any other place that `data` leaves open are empty scratch folders.
    """
    folder = folder.resolve()
    scratch = folder.with_name(f"{folder.name}.places")
    given = {name: str(normal_path(path.expanduser().absolute())) for name, path in data.items()}
    places = {**SYSTEM_PLACES, STUDY: str(folder), HOME: str(scratch / "home")}
    places |= {name: path for name, path in given.items() if TOKEN.fullmatch(name)}
    for token in TOKEN.findall(canonical_json(plan.experiments).decode()):
        below, up, steps = token.partition("/..")
        if up and f"{below}}}" in given:
            places.setdefault(token, str(normal_path(given[f"{below}}}"] + up + steps[:-1])))
        places.setdefault(token, str(scratch / digest(token)[:16]))
    site = Site(folder=str(folder), search_path=search_path, places=places)

    sources = dict(given)
    pinned = {pin.path for d in plan.experiments for pin in (*d.data, *d.environment.editable)}
    if both := given.keys() & pinned & {mount for d in plan.experiments for mount in d.mounts}:
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"{min(both)} is data to one experiment and a writable mount to another, so a rerun "
            "could change your copy of it.",
        )
    for design in plan.experiments:
        for pin in design.data:
            travelled = normal_path(folder / pin.path)
            if folder in travelled.parents and os.path.lexists(travelled):
                sources.setdefault(pin.path, str(travelled))
            if pin.path not in sources:
                raise ScholarError(
                    Code.DATA_MISSING,
                    f"the data {pin.path} is not in the bundle. Say where it is with `--data`.",
                )
        for mount in design.mounts:
            place = normal_path(folder / site.reveal(mount))
            is_scratch = folder in place.parents or scratch in place.parents
            sources.setdefault(mount, str(place if is_scratch else scratch / digest(mount)[:16]))
    Path(places[HOME]).mkdir(parents=True, exist_ok=True)
    toolchains = {
        d.name: _toolchain(d, blobs, folder, search_path, python) for d in plan.experiments
    }
    facts = FolderFacts(modified=stand_in_times(blobs.read_value(plan.code, Tree)))
    return site.but(sources=sources, toolchains=toolchains, facts=facts)


def _toolchain(
    design: Design, blobs: Blobs, folder: Path, search_path: str, chosen: Path | None
) -> Toolchain:
    described = blobs.read_value(design.environment.description, EnvironmentDescription)
    if described.image and design.runner == "container":
        named = re.fullmatch(rf"{IMAGE}@sha256:[0-9a-f]{{64}}", design.image or "")
        return Toolchain(images=(described.image, *([named[0]] if named else [])))
    name = Path(described.program).name
    python, launch = None, None
    if described.installed.python or described.start == "python":
        executable = chosen.absolute() if chosen else _which(["python3", "python"], search_path)
        python = pythons.inspect_python(
            executable, Path("/"), search_path, SnapshotSettings().program_timeout
        )
        search_path = f"{python.executable.parent}{os.pathsep}{search_path}"
    if python and described.start == "python":
        launch = python.executable
    elif not described.in_study:
        launch = _which([name], search_path)
    binary = launch if described.installed.binary else None
    if described.interpreter:
        binary = _which([Path(described.interpreter).name], search_path)
    program = ResolvedProgram(name, described.start, launch, binary, python)
    toolchain = toolchain_of(program, folder, described.own)
    if python is None:
        return toolchain
    if described.start == "python-script":  # Its first line may name the author's Python.
        toolchain = toolchain.but(interpret=True)
    _, in_place = editables(replace(python, opaque=()), Path("/"), ())
    local = {described.local_environment: str(python.prefix)} if described.local_environment else {}
    return toolchain.but(roots=(*toolchain.roots, *map(str, in_place)), local=local)


def _which(names: list[str], search_path: str) -> Path:
    for entry in search_path.split(os.pathsep):
        for name in names:
            if found := shutil.which(name, path=entry):
                return Path(found).absolute()
    raise ScholarError(
        Code.PROGRAM_MISSING,
        f"`{names[0]}` is not on your PATH. Install it, or name an environment with `--python`.",
    )
