"""Compares what jobs use in place with what was approved, on the machine where it is."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from activities.portable.home import Home
from activities.portable.inspection import pythons
from activities.portable.inspection.data import DataSource
from activities.portable.inspection.experiments import no_part_of_data
from activities.portable.inspection.installs import (
    differences,
    install_stamps,
    inventory,
    python_files,
)
from activities.portable.inspection.json_types import BlobJson, BlobStore, PinJson, ToolchainJson
from activities.portable.inspection.stamps import cache_file, fingerprint
from domain.core.errors import Code, ScholarError
from outbox.disk import write_atomically

_WAY_OUT = "Restore it and run `scholar retry`, or plan anew with `scholar run --amend`."
_MOST_NAMED = 8
_FEW_FILES = 1000
_MOST_CACHED_SECONDS = 10
"""The most seconds for which a fingerprint of the installed code is reused."""


class ApprovedInputs(TypedDict):
    """The data and environment that were approved, from an experiment's `Design` and `Site`."""

    folder: str
    search_path: str
    sources: dict[str, str]
    mounts: list[str]
    data: list[PinJson]
    editable: list[PinJson]
    program: str
    description: BlobJson
    tools: ToolchainJson | None
    """The toolchain, or None for a container image, which cannot change."""
    timeout: float
    pins_edits: bool
    """False for a plan from before files edited in `site-packages` were pinned."""


@dataclass(frozen=True)
class InputCheck:
    approved: ApprovedInputs
    home: Home
    blobs: BlobStore
    variables: Mapping[str, str] | None = None

    def check_unchanged(self) -> None:
        """Raises if the data or the environment has changed. If not, it reads no content."""
        self.check_data()
        approved, tools = self.approved, self.approved["tools"]
        if tools is None:
            return
        changes = [change for pin in approved["editable"] for change in self._changes(pin)]
        key = f"{approved['description']['sha256']} {tools['python']} {tools['binary']}"
        cached = cache_file(self.home, "environments-1", key)
        stamps = list(install_stamps(tools))
        now = f"{fingerprint(stamps)} {self._code_stamp(tools)} {approved['pins_edits']}".encode()
        with suppress(OSError):
            if not changes and cached.read_bytes() == now:
                return
        for _, stamp in stamps:
            stamp.settle()
        if changes := changes + environment_changes(approved, self.blobs, self.variables):
            raise ScholarError(
                Code.ENVIRONMENT_CHANGED,
                f"the environment is not the one in the plan: {_listed(changes)}.",
                _WAY_OUT,
            )
        write_atomically(cached, now)

    def check_data(self) -> None:
        if changes := [change for pin in self.approved["data"] for change in self._changes(pin)]:
            raise ScholarError(
                Code.DATA_CHANGED, f"the data is not as in the plan: {_listed(changes)}.", _WAY_OUT
            )

    def _code_stamp(self, tools: ToolchainJson) -> str:
        """A fingerprint of the installed Python files.

        Where they are many it stays good for a few seconds, so that it does not slow short jobs.
        """
        cached = cache_file(self.home, "installed-code-1", " ".join(tools["watched"]))
        with suppress(OSError):
            if 0 < cached.stat().st_mtime - time.time() <= _MOST_CACHED_SECONDS:
                return cached.read_text("ascii")
        began = time.monotonic()
        stamps = list(python_files(tools))
        took = time.monotonic() - began
        if stamps:
            max((stamp for _, stamp in stamps), key=lambda stamp: stamp.changed).settle()
        found = fingerprint(stamps)
        if len(stamps) > _FEW_FILES:
            write_atomically(cached, found.encode())
            until = time.time() + min(30 * took, _MOST_CACHED_SECONDS)
            os.utime(cached, (until, until))
        return found

    def _changes(self, pin: PinJson) -> list[str]:
        approved, path, sources = self.approved, pin["path"], self.approved["sources"]
        if path not in sources:
            return [f"{path} is missing"]
        apart = no_part_of_data(approved["folder"], sources, approved["mounts"], self.home)
        data = DataSource(path, Path(sources[path]), apart)
        try:
            now = data.pin(self.home, self.blobs)
        except ScholarError as error:
            if error.code is Code.DATA_MISSING and not data.source.exists():
                return [f"{path} is missing"]
            if error.code in (Code.DATA_MISSING, Code.FILE_UNUSABLE):
                return [error.cause.rstrip(".")]
            raise
        if now["sha256"] == pin["sha256"]:
            return []
        if not (pin["listing"] and now["listing"] and self.blobs.has(pin["listing"])):
            return [f"{path} has changed"]
        before, after = (
            {file["path"]: file["sha256"] for file in json.loads(self.blobs.read(tree))["files"]}
            for tree in (pin["listing"], now["listing"])
        )
        return [
            f"{path}/{n} "
            + ("is missing" if n not in after else "has changed" if n in before else "was added")
            for n in sorted(before.keys() | after.keys())
            if before.get(n) != after.get(n)
        ]


def environment_changes(
    approved: ApprovedInputs, blobs: BlobStore, variables: Mapping[str, str] | None = None
) -> list[str]:
    """How the environment differs from the approved one, as a phrase for each package."""
    if (tools := approved["tools"]) is None:
        return []
    pinned = json.loads(blobs.read(approved["description"]))["installed"]
    try:
        python = None
        if tools["python"]:
            how = (approved["search_path"], approved["timeout"], variables)
            python = pythons.inspect_python(Path(tools["python"]), Path("/"), *how)
        now = inventory(Path(tools["binary"]) if tools["binary"] else None, python)
    except ScholarError:
        return [f"{approved['program']} is gone or no longer starts"]
    editable = python.editable_outside(Path(approved["folder"])) if python else ()
    moved = [Path(place).name for place in editable if place not in tools["editable"]]
    return [
        *differences(pinned, now, approved["pins_edits"]),
        *(f"an editable install now leads to {n}" for n in moved),
    ]


def _listed(changes: Sequence[str]) -> str:
    more = f", and {len(changes) - _MOST_NAMED:,} more" if len(changes) > _MOST_NAMED else ""
    return ", ".join(changes[:_MOST_NAMED]) + more
