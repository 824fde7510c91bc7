"""Reads from the blob store what a gate's briefing needs."""

import json
import zipfile
from functools import partial

from activities.bundles import layout
from activities.history import history_of
from domain.briefings import Detail, Estimate, brief
from domain.briefings.publication import Contents
from domain.gates import Gate
from domain.literature import Corpus
from domain.project import Project
from domain.values import Blob
from outbox.blobs import Blobs
from outbox.record import Record


def briefing(
    p: Project, gate: Gate, corpus: Corpus, blobs: Blobs, record: Record
) -> tuple[tuple[Detail, ...], Estimate | None]:
    """For the pending gate."""
    contents = _contents(p.bundle.file, blobs) if gate.kind == "release" and p.bundle else None
    return brief(p, gate, corpus, blobs.read, contents, partial(history_of, record, blobs))


def _contents(bundle: Blob, blobs: Blobs) -> Contents:
    """From the zip itself, so that the gate shows what is there and not what should be."""
    with blobs.open(bundle) as file, zipfile.ZipFile(file) as archive:
        files = {member.filename: member.file_size for member in archive.infolist()}
        listing = layout.Listing.model_validate(json.loads(archive.read(layout.LISTING))["body"])
    withheld = {path: entry.reason for path, entry in (listing.withheld or {}).items()}
    return Contents(files=files, left_out=withheld | (listing.data_left_out or {}))
