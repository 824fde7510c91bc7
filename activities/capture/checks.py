"""Checks that what jobs use in place is as it was approved, or finds it on another machine."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.capture import pythons
from activities.capture.data import Data
from activities.capture.environments import Description, Installed, traces
from activities.capture.plans import no_part_of_data
from activities.capture.relocation import relocate
from activities.capture.settings import SnapshotSettings
from activities.capture.stamps import cache_file, fingerprint
from activities.home import Home
from domain.errors import Code, ScholarError
from domain.places import Site
from domain.plans import DataPin, Design
from domain.values import Tree
from outbox.blobs import Blobs
from outbox.disk import write_atomically

__all__ = ["check_data", "check_unchanged", "environment_differences", "relocate"]

_WAY_OUT = "Restore it and run `scholar retry`, or plan anew with `scholar run --amend`."
_NAMED = 8
_TIMEOUT = SnapshotSettings().program_timeout


def check_unchanged(
    design: Design, site: Site, home: Home, blobs: Blobs, timeout: float = _TIMEOUT
) -> None:
    """Raises DATA_CHANGED or ENVIRONMENT_CHANGED. When nothing has changed it reads no content."""
    check_data(design, site, home, blobs)
    changes = [
        c for pin in design.environment.editable for c in _changes(pin, design, site, home, blobs)
    ]
    toolchain = site.toolchains[design.name]
    key = f"{design.environment.description.sha256} {toolchain.python} {toolchain.binary}"
    cached = cache_file(home, "environments-1", key)
    stamps = list(traces(toolchain))
    now = fingerprint(stamps).encode()
    with suppress(OSError):
        if not changes and cached.read_bytes() == now:
            return
    for _, stamp in stamps:
        stamp.settle()
    if changes := changes + environment_differences(design, site, blobs, timeout):
        raise ScholarError(
            Code.ENVIRONMENT_CHANGED,
            f"the environment is not the one in the plan: {_listed(changes)}. {_WAY_OUT}",
        )
    write_atomically(cached, now)


def check_data(design: Design, site: Site, home: Home, blobs: Blobs) -> None:
    if changes := [c for pin in design.data for c in _changes(pin, design, site, home, blobs)]:
        raise ScholarError(
            Code.DATA_CHANGED, f"the data is not as in the plan: {_listed(changes)}. {_WAY_OUT}"
        )


def environment_differences(
    design: Design, site: Site, blobs: Blobs, timeout: float = _TIMEOUT
) -> list[str]:
    """How the site's environment differs from the plan's, a phrase for each package."""
    pinned = blobs.read_value(design.environment.description, Description).installed
    toolchain = site.toolchains[design.name]
    try:
        python = None
        if toolchain.python:
            python = pythons.ask(Path(toolchain.python), Path("/"), site.search_path, timeout)
        now = Installed.now(Path(toolchain.binary) if toolchain.binary else None, python)
    except ScholarError:
        return [f"{design.environment.program} is gone or no longer starts"]
    editable = python.editable_outside(Path(site.folder)) if python else ()
    moved = [Path(place).name for place in editable if place not in toolchain.editable]
    return [*pinned.differences(now), *(f"an editable install now leads to {n}" for n in moved)]


def _changes(pin: DataPin, design: Design, site: Site, home: Home, blobs: Blobs) -> list[str]:
    if pin.path not in site.sources:
        return [f"{pin.path} is missing"]
    data = Data(pin.path, Path(site.sources[pin.path]), no_part_of_data(site, design.mounts, home))
    try:
        now = data.pin(home, blobs)
    except ScholarError as error:
        if error.code is Code.DATA_MISSING and not data.source.exists():
            return [f"{pin.path} is missing"]
        if error.code in (Code.DATA_MISSING, Code.FILE_UNUSABLE):
            return [error.message.partition(". ")[0].removeprefix("the data ").rstrip(".")]
        raise
    if now.sha256 == pin.sha256:
        return []
    if not (pin.listing and now.listing and blobs.has(pin.listing)):
        return [f"{pin.path} has changed"]
    before, after = (
        {file.path: file.sha256 for file in blobs.read_value(listing, Tree).files}
        for listing in (pin.listing, now.listing)
    )
    return [
        f"{pin.path}/{name} "
        + ("is missing" if name not in after else "has changed" if name in before else "was added")
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    ]


def _listed(changes: Sequence[str]) -> str:
    more = f", and {len(changes) - _NAMED:,} more" if len(changes) > _NAMED else ""
    return ", ".join(changes[:_NAMED]) + more
