"""Checks every event and blob of a home against its hash, and changes nothing."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from activities.installation.mending import needed_blobs, projects_in
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from outbox.blobs import Blobs
from outbox.record import Record


def record_faults(record: Record) -> Iterator[ScholarError]:
    """One error for a damaged database, or one for each damaged stream in it."""
    try:
        record.database.check_structure()
        streams = sorted(record.streams())
    except ScholarError as error:
        yield _if_damage(error)
        return
    for stream in streams:
        try:
            record.entries(stream)
        except ScholarError as error:
            yield _if_damage(error)


def stored_or_needed(blobs: Blobs, record: Record | None) -> dict[Blob, str]:
    """Every blob in the store, and every one that a project needs, with its name for people."""
    known = {blob.sha256: (blob, f"blob {blob.sha256}") for blob in blobs.listed()}
    for project in projects_in(record) if record else ():
        for blob, name in needed_blobs(project, blobs).items():
            known[blob.sha256] = blob, f"{name} of {project.id} (blob {blob.sha256[:12]})"
    return dict(known.values())


def damaged_blobs(blobs: Blobs, record: Record | None) -> dict[Blob, str]:
    """The blobs of `stored_or_needed` that have changed or are missing."""
    names = stored_or_needed(blobs, record)
    with ThreadPoolExecutor(8) as pool:
        sound = pool.map(blobs.is_sound, names)
        return {blob: names[blob] for blob, ok in zip(names, sound, strict=True) if not ok}


def _if_damage(error: ScholarError) -> ScholarError:
    if error.code is not Code.RECORD_CORRUPT:
        raise error
    return error
