"""The outer checks: that a bundle is what its key signed, with an unbroken event log."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from activities.bundles.archive import Archive, DamagedBundle
from domain.bundles import layout
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry, first_break
from domain.core.signatures import Signed, fingerprint, is_authentic
from domain.core.values import Blob
from domain.process.decide import PROJECTS


@dataclass(frozen=True)
class Seal:
    key: Ed25519PublicKey
    is_authentic: bool
    listing: layout.BundleListing


def read_seal(archive: Archive) -> Seal:
    try:
        key = load_pem_public_key(archive.read(layout.KEY))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise DamagedBundle(f"{layout.KEY} is not an Ed25519 public key.")
    try:
        signed = Signed.model_validate_json(archive.read(layout.LISTING))
        authentic, format = is_authentic(signed, "bundle", key), signed.body.get("format")
        if authentic and isinstance(format, int) and format > layout.FORMAT:
            raise ScholarError(
                Code.RECORD_TOO_NEW,
                f"this bundle has format {format}, from a newer version of Durable Scholar. "
                "Upgrade to check it.",
            )
        return Seal(key, authentic, layout.BundleListing.model_validate(signed.body))
    except ValueError:
        raise DamagedBundle(f"{layout.LISTING} is not a signed listing of files.") from None


def signature_faults(seal: Seal, pinned: str | None) -> Iterator[str]:
    if not seal.is_authentic:
        yield f"The signature of {layout.LISTING} is not valid for the key in {layout.KEY}."
    if pinned is not None and _digits(pinned) != _digits(fingerprint(seal.key)):
        yield (
            f"The bundle's key is {fingerprint(seal.key)}, and `--key` asks for "
            f"{pinned.strip() or 'an empty one'}."
        )


def changed_files(archive: Archive, listing: layout.BundleListing) -> dict[str, str]:
    """What is wrong with each file that is not as it was signed."""
    faults = {path: f"{path} is in the zip more than once." for path in archive.repeated}
    for path, blob in listing.files.items():
        try:
            if not archive.holds(path, blob):
                faults[path] = f"{path} has changed since the bundle was signed."
        except DamagedBundle as damage:
            faults[path] = str(damage)
    for path in archive.others([*listing.files, layout.LISTING]):
        faults[path] = f"{path} was added after the bundle was signed."
    return faults


def read_entries(archive: Archive, listing: layout.BundleListing) -> Sequence[Entry]:
    """The event log, if its chain runs whole from the first event to the signed head."""
    entries = []
    for number, line in enumerate(archive.lines(layout.EVENTS), start=1):
        try:
            entries.append(Entry.model_validate(json.loads(line)))
        except (ValueError, RecursionError):
            raise DamagedBundle(f"{layout.EVENTS}: line {number} is not an event.") from None
    if broken := first_break(entries):
        raise DamagedBundle(f"{layout.EVENTS}: {broken}.")
    if not entries or entries[-1].hash != listing.head:
        raise DamagedBundle(
            f"{layout.EVENTS} does not end with the event that was signed as its last."
        )
    if entries[0].stream != PROJECTS.stream(listing.project):
        raise DamagedBundle(f"{layout.EVENTS} is not the log of the project {listing.project}.")
    return entries


def unrecorded(listed: Mapping[str, Blob], recorded: Mapping[str, Blob]) -> Iterator[str]:
    """Faults for files that differ from the event log's hashes, even in a listing signed anew."""
    for path, blob in recorded.items():
        if path not in listed:
            yield f"{path} is missing."
        elif listed[path] != blob:
            yield f"{path} is not the file that the event log recorded."


def _digits(key: str) -> str:
    return key.strip().lower().removeprefix("sha256:")
