"""Checks that what jobs use in place is as it was approved, or finds it on another machine.

What is on a cluster is checked there, by each job.
"""

from typing import Any

from activities.files.blob_store import HomeBlobStore, blob_json
from activities.files.environments import EnvironmentDescription
from activities.files.relocation import relocate
from activities.portable.home import Home
from activities.portable.inspection.changes import ApprovedInputs, InputCheck, environment_changes
from activities.settings.snapshots import SnapshotSettings
from domain.core.values import Value
from domain.study.plans import Design
from domain.study.sites import Site
from outbox.blobs import Blobs

__all__ = [
    "approved_inputs",
    "check_data",
    "check_unchanged",
    "environment_differences",
    "relocate",
]

_TIMEOUT = SnapshotSettings().program_timeout


def check_unchanged(design: Design, site: Site, home: Home, blobs: Blobs) -> None:
    """Raises DATA_CHANGED or ENVIRONMENT_CHANGED if a job's inputs are not as approved."""
    if not design.within:
        InputCheck(approved_inputs(design, site), home, HomeBlobStore(blobs)).check_unchanged()


def check_data(design: Design, site: Site, home: Home, blobs: Blobs) -> None:
    if not design.within:
        InputCheck(approved_inputs(design, site), home, HomeBlobStore(blobs)).check_data()


def environment_differences(design: Design, site: Site, blobs: Blobs) -> list[str]:
    """How the site's environment differs from the plan's, a phrase for each package."""
    described = blobs.read_value(design.environment.description, EnvironmentDescription)
    if described.image and not site.toolchains[design.name].images:
        return [f"they used {design.environment.summary}"]
    return environment_changes(approved_inputs(design, site), HomeBlobStore(blobs))


def approved_inputs(design: Design, site: Site) -> ApprovedInputs:
    toolchain = site.toolchains[design.name]
    return ApprovedInputs(
        folder=site.folder,
        search_path=site.search_path,
        sources=site.sources,
        mounts=list(design.mounts),
        data=list(map(_as_json, design.data)),
        editable=list(map(_as_json, design.environment.editable)),
        program=design.environment.program,
        description=blob_json(design.environment.description),
        tools=None if toolchain.images else _as_json(toolchain),
        timeout=_TIMEOUT,
        pins_edits=site.facts is not None,
    )


def _as_json(value: Value) -> Any:
    return value.model_dump(mode="json")
