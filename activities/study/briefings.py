"""Reads from the blob store what a gate's briefing needs."""

import json
import zipfile
from functools import partial

from activities.study.history import history_of
from domain.briefings import Detail, PilotEstimate, brief
from domain.briefings.publication import BundleContents
from domain.bundles import layout
from domain.core.values import Blob
from domain.literature.works import Corpus
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.gates import Gate
from outbox.blobs import Blobs
from outbox.record import Record


def briefing(
    p: Project, gate: Gate, corpus: Corpus, blobs: Blobs, record: Record
) -> tuple[tuple[Detail, ...], PilotEstimate | None]:
    """What the PI is shown at a pending gate: its details, and the pilot's estimate."""
    contents = _contents(p.bundle.file, blobs) if gate.kind == "release" and p.bundle else None
    return brief(p, gate, corpus, blobs.read, contents, partial(history_of, record, blobs))


def _contents(bundle: Blob, blobs: Blobs) -> BundleContents:
    """What a bundle holds, read from the zip, so that the gate shows what is really there."""
    with blobs.open(bundle) as file, zipfile.ZipFile(file) as archive:
        files = {member.filename: member.file_size for member in archive.infolist()}
        listing = layout.BundleListing.model_validate(
            json.loads(archive.read(layout.LISTING))["body"]
        )
    withheld = {path: entry.reason for path, entry in (listing.withheld or {}).items()}
    if unread := listing.unread:
        reason = "large, binary and read by no run, so listed by hash"
        withheld[join_words(sorted(unread), 4)] = reason
    return BundleContents(files=files, left_out=withheld | (listing.data_left_out or {}))
