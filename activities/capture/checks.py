"""Checks that what jobs use in place is as it was approved, or finds it on another machine.

What is on a cluster is checked there, by each job.
"""

from typing import Any

from activities.capture.changes import Approved, Inspection, environment_changes
from activities.capture.environments import Description
from activities.capture.relocation import relocate
from activities.capture.settings import SnapshotSettings
from activities.capture.shelves import OurShelf, stored
from activities.home import Home
from domain.places import Site
from domain.plans import Design
from domain.values import Value
from outbox.blobs import Blobs

__all__ = ["approved", "check_data", "check_unchanged", "environment_differences", "relocate"]

_TIMEOUT = SnapshotSettings().program_timeout


def check_unchanged(design: Design, site: Site, home: Home, blobs: Blobs) -> None:
    """Raises DATA_CHANGED or ENVIRONMENT_CHANGED."""
    if not design.within:
        Inspection(approved(design, site), home, OurShelf(blobs)).check_unchanged()


def check_data(design: Design, site: Site, home: Home, blobs: Blobs) -> None:
    if not design.within:
        Inspection(approved(design, site), home, OurShelf(blobs)).check_data()


def environment_differences(design: Design, site: Site, blobs: Blobs) -> list[str]:
    """How the site's environment differs from the plan's, a phrase for each package."""
    described = blobs.read_value(design.environment.description, Description)
    if described.image and not site.toolchains[design.name].images:
        return [f"they used {design.environment.summary}"]
    return environment_changes(approved(design, site), OurShelf(blobs))


def approved(design: Design, site: Site) -> Approved:
    toolchain = site.toolchains[design.name]
    return Approved(
        folder=site.folder,
        search_path=site.search_path,
        sources=site.sources,
        mounts=list(design.mounts),
        data=list(map(_whole, design.data)),
        editable=list(map(_whole, design.environment.editable)),
        program=design.environment.program,
        description=stored(design.environment.description),
        tools=None if toolchain.images else _whole(toolchain),
        timeout=_TIMEOUT,
        pins_edits=site.facts is not None,
    )


def _whole(value: Value) -> Any:
    return value.model_dump(mode="json")
