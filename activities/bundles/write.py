"""Writes a project's bundle: a zip that is also an RO-Crate."""

import hashlib
import io
import json
import stat
import zipfile
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from activities.bundles import guide
from activities.bundles.data import BundledData, choose_data
from activities.bundles.extending import files_to_extend, how_to_extend
from activities.bundles.unread import unread_binaries
from activities.bundles.withholding import check_prose, stand_ins
from activities.files.credentials.events import check_log
from activities.files.credentials.files import CredentialScreen
from activities.files.credentials.logs import LogMask
from activities.files.ignoring import BUNDLE_COMMENT
from activities.settings.bundles import BundleSettings
from domain.bundles import layout
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.core.signatures import fingerprint, sign
from domain.core.values import Blob, canonical_json
from domain.process.project import Project
from domain.process.reruns import replications
from domain.study.sites import Site
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk

_CHUNK = 1 << 20


def write_bundle(
    target: Path,
    project: Project,
    entries: Sequence[Entry],
    *,
    blobs: Blobs,
    key: Ed25519PrivateKey,
    site: Site,
    settings: BundleSettings,
    secrets: Collection[str] = (),
    anonymous: bool = False,
) -> None:
    """Writes and signs a project's bundle.

    `project` is the fold of `entries`. Data that holds one of `secrets` is listed by hash.
    """
    public = key.public_key()
    screen, mask = CredentialScreen(project.study.not_secret or ()), LogMask.of(site)
    check_log(entries)
    check_prose(project, blobs, screen)
    known = [*secrets, *(value.decode() for value in mask.values)]
    data = choose_data(project, blobs, site, settings, known)
    recorded = layout.recorded_files(project, lambda _, blob: blobs.read(blob))
    unread = unread_binaries(project, blobs.read, settings.max_unread_size)
    recorded = {path: blob for path, blob in recorded.items() if path not in unread}
    replaced = stand_ins(recorded, blobs, screen, mask)
    withheld = {
        path: layout.WithheldFile(file=recorded[path], reason=stand_in.reason)
        for path, stand_in in replaced.items()
    }
    with reporting_full_disk(), zipfile.ZipFile(target, "w") as archive:
        archive.comment = b"%s, format %d" % (BUNDLE_COMMENT, layout.FORMAT)
        bundle = _Packer(archive, blobs, datetime.fromisoformat(entries[-1].time))
        readme = guide.readme(project, fingerprint(public), data, anonymous)
        extras = files_to_extend(project, site.origin, blobs)
        readme += how_to_extend(project, site.origin, extras) + guide.withheld(withheld)
        bundle.add(layout.README, (readme + guide.unread(unread)).encode())
        for path, content in extras.items():
            bundle.add(path, mask.apply(content))
        bundle.add(layout.KEY, public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
        bundle.add(layout.EVENTS, b"".join(canonical_json(entry) + b"\n" for entry in entries))
        bundle.add_json(
            layout.REPLICATIONS, layout.Replications(replications=replications(project))
        )
        for path, copy in layout.readable_copies(entries).items():
            bundle.add_json(path, copy)
        for version, plan in enumerate(layout.stored_plans(entries), start=1):
            bundle.add(layout.plan_path(version), canonical_json(plan))
        for path, blob in recorded.items():
            if path not in replaced:
                bundle.add_blob(path, blob)
            elif (masked := replaced[path].copy) is not None:
                bundle.add(path, masked)
        for cargo in data:
            bundle.add_data(cargo, settings)
        bundle.add_json(layout.CRATE, guide.crate(project, bundle.files, entries[-1].time))
        listing = layout.BundleListing(
            project=project.id,
            head=entries[-1].hash,
            files=bundle.files,
            withheld=withheld or None,
            unread=unread or None,
            anonymous=anonymous or None,
            data_left_out={c.pin.path: c.left_out for c in data if c.left_out} or None,
        )
        bundle.add_json(layout.LISTING, sign("bundle", listing, key))


class _Packer:
    """Streams files into a zip. Every date is the last event's, so one record gives one zip."""

    def __init__(self, archive: zipfile.ZipFile, blobs: Blobs, date: datetime) -> None:
        self._archive, self._blobs, self._date = archive, blobs, date
        self.files: dict[str, Blob] = {}

    def add(self, path: str, content: bytes) -> None:
        self._copy(path, io.BytesIO(content), len(content))

    def add_json(self, path: str, value: object) -> None:
        text = json.dumps(json.loads(canonical_json(value)), indent=2, ensure_ascii=False)
        self.add(path, f"{text}\n".encode())

    def add_blob(self, path: str, blob: Blob) -> None:
        with self._blobs.open(blob) as source:
            if self._copy(path, source, blob.size) != blob:
                raise ScholarError(
                    Code.RECORD_CORRUPT,
                    f"blob {blob.sha256}, the bundle's {path}, has changed. Restore the `blobs` "
                    "folder from a copy.",
                )

    def add_data(self, cargo: BundledData, settings: BundleSettings) -> None:
        listing, listing_path = cargo.pin.listing, layout.data_listing_path(cargo.pin)
        if listing and listing.size <= settings.max_data_size and listing_path not in self.files:
            self.add_blob(listing_path, listing)
        for path, (file, blob) in cargo.files.items():
            with file.open("rb") as source:
                if self._copy(path, source, blob.size) != blob:
                    raise ScholarError(
                        Code.DATA_CHANGED,
                        f"the data {cargo.pin.path} changed while it was being bundled. Restore "
                        "it and run `scholar retry`.",
                    )

    def _copy(self, path: str, source: IO[bytes], size: int) -> Blob:
        member = zipfile.ZipInfo(path, self._date.timetuple()[:6])
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
        member.external_attr = (stat.S_IFREG | 0o644) << 16
        content = hashlib.sha256()
        with self._archive.open(member, "w") as packed:
            while chunk := source.read(_CHUNK):
                content.update(chunk)
                packed.write(chunk)
        self.files[path] = Blob(sha256=content.hexdigest(), size=member.file_size)
        return self.files[path]
