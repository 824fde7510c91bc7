"""Withdraws a bundle into which an earlier release sealed credentials, so that it is made again."""

import json
import zipfile
from contextlib import suppress

from activities.files.credentials.files import CredentialScreen
from activities.files.credentials.logs import LogMask
from activities.installation.installation import Installation
from domain.bundles import layout
from domain.core.errors import ScholarError
from domain.process.commands import WithdrawBundle
from domain.process.project import Project
from domain.study.sites import Site

_FIRST_SCREENED_FORMAT = 3


def withdraw_if_unsafe(installation: Installation, p: Project) -> None:
    """Withdraws a project's stored bundle if it holds a credential.

    Called before a project's bundle is offered to anybody. A safe one is searched only once.
    """
    if p.bundle is None or p.contract is None or p.ending:
        return
    file, blobs = p.bundle.file, installation.blobs
    known_safe = installation.home.cache / "screened" / file.sha256
    if known_safe.exists():
        return
    try:
        with blobs.open(file) as source, zipfile.ZipFile(source) as archive:
            is_unsafe = _holds_credentials(archive, blobs.read_value(p.contract.site, Site))
    except ScholarError:
        return  # It is damaged, which whoever fetches it is told.
    if is_unsafe:
        installation.report(p.id, WithdrawBundle(file=file), f"withdraw/{file.sha256}")
    else:
        with suppress(OSError):
            known_safe.parent.mkdir(parents=True, exist_ok=True)
            known_safe.touch()


def _holds_credentials(archive: zipfile.ZipFile, site: Site) -> bool:
    if json.loads(archive.read(layout.LISTING))["body"].get("format", 1) >= _FIRST_SCREENED_FORMAT:
        return False
    screen, mask = CredentialScreen(), LogMask.of(site)
    for path in archive.namelist():
        content = archive.read(path)
        if path.startswith("runs/") and not path.endswith("/manifest.json"):
            if mask.apply(content) != content:
                return True
        elif path != layout.KEY and screen.objection(path, content):
            return True
    return False
