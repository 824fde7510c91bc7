"""Sets a verified bundle's code, data and environment up in a scratch folder."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from activities.bundles.audit import BundleAudit
from activities.files.checks import environment_differences, relocate
from activities.portable.trees import make_folders
from domain.bundles import layout
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree, canonical_json
from domain.study.plans import DataPin, Plan
from domain.study.sites import TOKEN, Site
from outbox.blobs import Blobs


def store_run_inputs(audit: BundleAudit, plan: Plan, blobs: Blobs) -> Plan:
    """Stores the blobs that a runner will ask for. The plan's code is then as the bundle has it,
    without the credentials that it withholds."""
    archive, code = audit.archive, layout.code_folder(audit.project, plan.code)
    tree = Tree.model_validate_json(archive.read(f"{code}.json"))
    files = [
        file.but(**dict(blobs.put(archive.read(f"{code}/{file.path}"))))
        for file in tree.files
        if f"{code}/{file.path}" in audit.seal.listing.files
    ]
    for design in plan.experiments:
        blobs.put(archive.read(layout.environment_path(design.environment.description)))
        for path in map(layout.data_listing_path, design.data):
            if path in audit.seal.listing.files:
                blobs.put(archive.read(path))
    return plan.but(code=blobs.put_value(tree.but(files=tuple(files))))


def place_data(
    audit: BundleAudit, plan: Plan, given: Sequence[str], scratch: Path
) -> dict[str, Path]:
    """Where each data path is: as given in NAME=PATH, or else unpacked from the bundle."""
    pins = {pin.path: pin for design in plan.experiments for pin in design.data}
    absent = [name for name, pin in pins.items() if not _travels(pin, audit)]
    mounts = (mount for design in plan.experiments for mount in design.mounts)
    tokens = TOKEN.findall(canonical_json(plan.experiments).decode())
    names = list(dict.fromkeys([*pins, *mounts, *tokens]))
    places = dict(_assignment(text, names, absent or list(pins)) for text in given)
    if lacking := [name for name in absent if name not in places]:
        flags = " ".join(f"--data '{name}=PATH'" for name in lacking)
        raise ScholarError(
            Code.DATA_MISSING,
            f"the bundle lists {', '.join(lacking)} by hash only. Say where your copy is: {flags}.",
        )
    return {n: _unpack(pin, audit, scratch) for n, pin in pins.items() if n not in places} | places


def find_site(
    plan: Plan, blobs: Blobs, folder: Path, python: Path | None, data: Mapping[str, Path]
) -> tuple[Site, list[str]]:
    """Inspects where the rerun will run, and says how its environment differs from the authors'.

    Unless a Python is named, it takes the closer to theirs of the one on PATH and our own.
    """
    folder.mkdir()
    search_path = os.environ.get("PATH", os.defpath)

    def attempt(python: Path | None) -> tuple[Site, list[str]]:
        site = relocate(
            plan, blobs, folder=folder, search_path=search_path, python=python, data=data
        )
        found = (
            d for design in plan.experiments for d in environment_differences(design, site, blobs)
        )
        return site, list(dict.fromkeys(found))

    if python:
        return attempt(_interpreter(python))
    candidates = []
    with suppress(ScholarError):
        candidates.append(attempt(None))
    if not candidates or candidates[0][1]:
        candidates.append(attempt(Path(sys.executable)))
    # A package that is missing stops a job. One that was added seldom does.
    return min(candidates, key=lambda c: (sum(d.endswith("is missing") for d in c[1]), len(c[1])))


def _interpreter(named: Path) -> Path:
    path = named.expanduser()
    if found := shutil.which(path / "bin/python" if path.is_dir() else path):
        return Path(found)
    raise ScholarError(
        Code.PROGRAM_MISSING, f"`--python {named}` is neither an interpreter nor an environment."
    )


def _assignment(text: str, names: Sequence[str], obvious: Sequence[str]) -> tuple[str, Path]:
    """Parses NAME=PATH.

    The name may be shortened to its last part, or left out when only one can be meant.
    """
    typed, equals, location = text.partition("=")
    if not equals or Path(text).exists():
        meant, location = obvious, text
    else:
        typed = os.path.normpath(typed)
        shortened = [name for name in names if PurePosixPath(name.strip("{@}")).name == typed]
        meant = [typed] if typed in names else shortened
    if len(meant) != 1:
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"`--data {text}` should be NAME=PATH, with a name from the plan: "
            f"{', '.join(names) or 'it has none'}.",
        )
    path = Path(location).expanduser()
    if not (location and path.exists()):
        raise ScholarError(Code.DATA_MISSING, f"`--data {text}` names a path that does not exist.")
    return meant[0], path


def _travels(pin: DataPin, audit: BundleAudit) -> bool:
    listed = audit.seal.listing.files
    is_described = pin.listing is None or layout.data_listing_path(pin) in listed
    return is_described and layout.data_files(pin, audit.read).keys() <= listed.keys()


def _unpack(pin: DataPin, audit: BundleAudit, scratch: Path) -> Path:
    """Writes a data path's files out of the bundle.

    Only paths that the archive holds are written, and it admits none that leads upward.
    """
    place = scratch / layout.data_path(pin)
    if pin.kind == "folder":
        place.mkdir(parents=True, exist_ok=True)
    for path in layout.data_files(pin, audit.read):
        make_folders((scratch / path).parent)
        with (scratch / path).open("wb") as copy:
            copy.writelines(audit.archive.chunks(path))
    return place
