"""Decides which of a study's data travels in its bundle."""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from activities.bundles import layout
from activities.bundles.settings import BundleSettings
from domain.places import HOME, Site
from domain.plans import DataPin
from domain.project import Project
from domain.values import Blob
from outbox.blobs import Blobs

_CREDENTIALS = re.compile(
    r"(^|/)(\.env(rc|\..*)?|.*\.env|\.netrc|\.pgpass|\.git-credentials|kaggle\.json"
    r"|\.(ssh|aws|gnupg)/.*)$"
)
_PRIVATE_KEY = b"PRIVATE KEY-----"
_CHANGED = "it had changed or gone by the time the bundle was made"
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Cargo:
    """One data file or folder. It travels whole or not at all."""

    pin: DataPin
    files: dict[str, tuple[Path, Blob]] = field(default_factory=dict)
    """By path in the bundle, where each file is and what it must hold."""
    left_out: str | None = None
    """Why it is only listed by hash."""


def choose_data(
    project: Project, blobs: Blobs, site: Site, settings: BundleSettings, secrets: Collection[str]
) -> list[Cargo]:
    private = [_PRIVATE_KEY, *(os.fsencode(secret) for secret in secrets if secret)]
    # A home such as `/root` is also a piece of ordinary text, unless a path goes on below it.
    homes = [one.places.get(HOME, "").rstrip("/") for one in (site, *_on_clusters(site))]
    private += [os.fsencode(f"{home}/") for home in homes if home]
    room = int(settings.max_data_size)
    chosen: dict[str, Cargo] = {}
    for pin in layout.data_pins(project):
        if layout.data_path(pin) in chosen:
            continue
        if pin.size + (pin.listing.size if pin.listing else 0) > room:
            cargo = Cargo(pin, left_out="it is too large")
        else:
            cargo = _inspected(pin, blobs, site, private)
            room -= 0 if cargo.left_out else pin.size
        chosen[layout.data_path(pin)] = cargo
    return list(chosen.values())


def _inspected(pin: DataPin, blobs: Blobs, site: Site, private: Collection[bytes]) -> Cargo:
    # A cluster's data travels if this machine has the same, at the same path or in the study.
    there = next((one for one in _on_clusters(site) if pin.path in one.sources), None)
    source = site.sources.get(pin.path) or str(Path(site.folder, (there or site).reveal(pin.path)))
    files = {
        path: (Path(source + path.removeprefix(layout.data_path(pin))), blob)
        for path, blob in layout.data_files(pin, lambda _, blob: blobs.read(blob)).items()
    }
    for file, blob in files.values():
        if objection := _objection(file, blob, private):
            is_away = there and objection == _CHANGED
            return Cargo(pin, left_out="it is on a cluster" if is_away else objection)
    return Cargo(pin, files)


def _on_clusters(site: Site) -> list[Site]:
    return list((site.on_clusters or {}).values())


def _objection(file: Path, blob: Blob, private: Collection[bytes]) -> str | None:
    if _CREDENTIALS.search(file.as_posix()):
        return "it may hold credentials"
    content, tail, overlap = hashlib.sha256(), b"", max(map(len, private))
    try:
        if not file.is_file() or file.stat().st_size != blob.size:
            return _CHANGED
        with file.open("rb") as source:
            while chunk := source.read(_CHUNK):
                content.update(chunk)
                tail = tail[-overlap:] + chunk
                if any(text in tail for text in private):
                    return "it holds a secret or a path in a home folder"
    except OSError:
        return _CHANGED
    return None if content.hexdigest() == blob.sha256 else _CHANGED
