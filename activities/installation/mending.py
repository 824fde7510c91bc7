"""Finds the blobs that a project needs, and files outside the store that may be copies of them.

A copy is never trusted: the store takes it only if it has the blob's hash.
"""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from activities.portable.home import Home
from domain.bundles import layout
from domain.core.errors import ScholarError
from domain.core.values import Blob, Tree
from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.study.sites import Site
from outbox.blobs import Blobs
from outbox.record import Record


def projects_in(record: Record) -> Iterator[Project]:
    """Every project whose events are intact."""
    for id in filter(None, map(PROJECTS.id_in, record.revisions(PROJECTS.prefix))):
        with suppress(ScholarError):
            yield record.load(PROJECTS, id).state


def needed_blobs(project: Project, blobs: Blobs) -> dict[Blob, str]:
    """What the project's jobs, paper and bundle are made from, each with a name for people."""

    def read(_: str, blob: Blob) -> bytes | None:
        return blobs.read(blob) if blobs.has(blob) else None

    named = {blob: path for path, blob in layout.recorded_files(project, read).items()}
    for code, site in _snapshots(project):
        named |= {site: "the list of its paths", code: "the list of its code"}
        if tree := read("", code):
            named |= {file.blob: file.path for file in Tree.model_validate_json(tree).files}
    return named | ({project.bundle.file: "the bundle"} if project.bundle else {})


def copies_of(blob: Blob, home: Home, record: Record, blobs: Blobs) -> Iterator[IO[bytes]]:
    """Files of the blob's size in study folders, jobs' folders, `papers/` and bundles.

    `blobs` must be a store that does not mend, since this reads from it.
    """
    for project in projects_in(record):
        for path in _plain_files(project, blob, home, blobs):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size == blob.size:
                    yield path.open("rb")
        yield from members_like(blob, home.papers / project.id / "bundle.zip")
        if project.bundle and blobs.has(project.bundle.file):
            with blobs.open(project.bundle.file) as bundle:
                yield from members_like(blob, bundle)


def members_like(blob: Blob, bundle: Path | IO[bytes]) -> Iterator[IO[bytes]]:
    """The files of a zip that have the blob's size. A zip that cannot be opened has none."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(bundle) as packed:
        yield from (packed.open(one) for one in packed.infolist() if one.file_size == blob.size)


def _plain_files(project: Project, blob: Blob, home: Home, blobs: Blobs) -> Iterator[Path]:
    yield from (home.papers / project.id).glob("*")
    for name in ("log", "output/metrics.json"):
        yield from (home.jobs / project.id).glob(f"*/attempt-*/{name}")
    for tree, site in _snapshots(project):
        with suppress(ScholarError):
            folder = Path(blobs.read_value(site, Site).folder)
            files = blobs.read_value(tree, Tree).files
            yield from (folder / file.path for file in files if file.sha256 == blob.sha256)


def _snapshots(project: Project) -> Iterable[tuple[Blob, Blob]]:
    """Each tree of code that jobs may run from, with the `Site` that says where it was taken."""
    found = [(contract.plan.code, contract.site) for contract in project.contracts]
    for job in project.jobs.values():
        plan, site = project.origin(job.spec)
        found.append((plan.code, site))
    if project.draft and project.study.plan and project.study.site:
        found.append((project.study.plan.code, project.study.site))
    return dict.fromkeys(found)
