"""Decides which of a study's data travels in its bundle."""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from activities.files.credentials.files import CredentialScreen
from activities.settings.bundles import BundleSettings
from domain.bundles import layout
from domain.core.values import Blob
from domain.credentials.files import is_named_like_credentials
from domain.process.project import Project
from domain.study.plans import DataPin
from domain.study.sites import HOME, Site
from outbox.blobs import Blobs

_CHANGED = "it had changed or gone by the time the bundle was made"
_CHUNK, _OVERLAP = 1 << 26, 1 << 14


@dataclass(frozen=True)
class BundledData:
    """One data file or folder. It travels whole or not at all."""

    pin: DataPin
    files: dict[str, tuple[Path, Blob]] = field(default_factory=dict)
    """By path in the bundle, where each file is and what it must hold."""
    left_out: str | None = None
    """Why it is only listed by hash."""


def choose_data(
    project: Project, blobs: Blobs, site: Site, settings: BundleSettings, secrets: Collection[str]
) -> list[BundledData]:
    private = [os.fsencode(secret) for secret in secrets if secret]
    # A home such as `/root` is also a piece of ordinary text, unless a path goes on below it.
    homes = [one.places.get(HOME, "").rstrip("/") for one in (site, *_on_clusters(site))]
    private += [os.fsencode(f"{home}/") for home in homes if home]
    screen = CredentialScreen(project.study.not_secret or ())
    room = int(settings.max_data_size)
    chosen: dict[str, BundledData] = {}
    for pin in layout.data_pins(project):
        if layout.data_path(pin) in chosen:
            continue
        if pin.size + (pin.listing.size if pin.listing else 0) > room:
            cargo = BundledData(pin, left_out="it is too large")
        else:
            cargo = _inspected(pin, blobs, site, private, screen)
            room -= 0 if cargo.left_out else pin.size
        chosen[layout.data_path(pin)] = cargo
    return list(chosen.values())


def _inspected(
    pin: DataPin, blobs: Blobs, site: Site, private: Collection[bytes], screen: CredentialScreen
) -> BundledData:
    # A cluster's data travels if this machine has the same, at the same path or in the study.
    there = next((one for one in _on_clusters(site) if pin.path in one.sources), None)
    source = site.sources.get(pin.path) or str(Path(site.folder, (there or site).reveal(pin.path)))
    files = {
        path: (Path(source + path.removeprefix(layout.data_path(pin))), blob)
        for path, blob in layout.data_files(pin, lambda _, blob: blobs.read(blob)).items()
    }
    for path, (file, blob) in files.items():
        name = pin.path + path.removeprefix(layout.data_path(pin))
        if objection := _objection(name, file, blob, private, screen):
            is_away = there and objection == _CHANGED
            return BundledData(pin, left_out="it is on a cluster" if is_away else objection)
    return BundledData(pin, files)


def _on_clusters(site: Site) -> list[Site]:
    return list((site.on_clusters or {}).values())


def _objection(
    name: str, file: Path, blob: Blob, private: Collection[bytes], screen: CredentialScreen
) -> str | None:
    if is_named_like_credentials(os.path.realpath(file)) and not screen.allows(name):
        return f"it holds credentials: {name}"
    content, tail, overlap = hashlib.sha256(), b"", max([_OVERLAP, *map(len, private)])
    try:
        if not file.is_file() or file.stat().st_size != blob.size:
            return _CHANGED
        with file.open("rb") as source:
            while chunk := source.read(min(_CHUNK, blob.size + 1)):
                content.update(chunk)
                tail = tail[-overlap:] + chunk
                if objection := screen.objection(name, tail):
                    return f"it holds credentials: {objection}"
                if any(text in tail for text in private):
                    return "it holds a secret or a path in a home folder"
    except OSError:
        return _CHANGED
    return None if content.hexdigest() == blob.sha256 else _CHANGED
