"""Makes a project's anonymous bundle, in the side process, and keeps it until it is fetched."""

import hashlib
import tempfile
from pathlib import Path

from activities.installation.folder_notes import current_site
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from activities.study.origins import local_accounts
from domain.bundles.anonymous import AnonymousBundle
from domain.process.decide import PROJECTS
from outbox.disk import reporting_full_disk


def anonymous_bundle_path(home: Home, project: str, copy: str) -> Path:
    return home.cache / "anonymous" / project / f"{copy}.zip"


def make_anonymous_bundle(home: Home, settings: WorkSettings, project: str) -> AnonymousBundle:
    """Writes a new copy, which replaces the project's earlier ones."""
    from activities.bundles.anonymous import write_anonymous_bundle

    installation = Installation(home, settings)
    p = installation.project(project)
    assert p.contract is not None, "a bundle was sealed"
    names = [name for c in p.contracts for d in c.plan.experiments for name in d.secrets]
    logins = (word for runner in settings.runners.values() for word in runner.ssh[-1:])
    accounts = [*local_accounts(), *(host.name for host in installation.registry.hosts.values())]
    accounts += [name for login in logins for name in login.split("@")]
    folder = anonymous_bundle_path(home, project, "any").parent
    folder.mkdir(parents=True, exist_ok=True)
    with reporting_full_disk(), tempfile.TemporaryDirectory(dir=home.cache) as scratch:
        draft = Path(scratch, "bundle.zip")
        remaining = write_anonymous_bundle(
            draft,
            project,
            installation.record.entries(PROJECTS.stream(project)),
            blobs=installation.blobs,
            site=current_site(installation, project, p.contract.site),
            scratch=Path(scratch),
            settings=settings,
            accounts=accounts,
            secrets=installation.secrets(project, names).values(),
        )
        with draft.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        for earlier in folder.iterdir():
            earlier.unlink(missing_ok=True)
        draft.replace(anonymous_bundle_path(home, project, sha256))
    return AnonymousBundle(sha256=sha256, remaining=tuple(remaining))
