"""Earlier releases stored credentials, and sealed them into bundles."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest

from activities.bundles.old_bundles import withdraw_if_unsafe
from activities.bundles.withholding import stand_ins, withholding_faults
from activities.files.credentials.files import CredentialScreen
from activities.files.credentials.logs import LogMask
from domain.bundles import layout
from domain.process.commands import FinishStep, WithdrawBundle
from domain.process.phases import due_step
from outbox.blobs import Blobs
from tests.activities.files.credentials import keys as k
from tests.activities.study.test_imports import installed
from workers.backups import restore

RELEASE = Path(__file__).parents[3] / "releases/format-2"
ID = json.loads((RELEASE / "expected.json").read_text())["id"]


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(RELEASE / "backup.zip", tmp_path / "backup")
    restore(installation := installed(tmp_path), tmp_path / "backup")
    return installation


def test_an_old_bundle_stands_unless_it_holds_a_credential(old):
    released = old.project(ID)
    withdraw_if_unsafe(old, released)
    assert old.project(ID) == released and released.state == "RELEASED"

    old.report(ID, WithdrawBundle(file=released.bundle.file), "begin")
    for path, content in {
        "code/1/id_rsa": k.PRIVATE,
        "runs/a/log.txt": f"DB_PASSWORD={k.PASSWORD}",
        "data/a/notes.txt": k.HUB,
    }.items():
        packed = io.BytesIO(old.blobs.read(released.bundle.file))
        with zipfile.ZipFile(packed, "a") as archive:
            archive.writestr(path, content)
        bundle = released.bundle.but(file=old.blobs.put(packed.getvalue()))
        sealed = FinishStep(step="bundle", epoch=old.project(ID).epoch, product=bundle)
        old.report(ID, sealed, f"step/bundle/{sealed.epoch}")
        assert old.project(ID).pending.kind == "release"

        withdraw_if_unsafe(old, old.project(ID))
        p = old.project(ID)
        assert (p.bundle, p.pending, due_step(p)) == (None, None, "bundle")


def test_stored_credentials_are_withheld_or_masked_in_a_new_bundle(tmp_path):
    blobs = Blobs(tmp_path)
    stored = {
        "code/1/conf/secrets.yaml": f"db_pass: {k.PASSWORD}",
        "code/1/hub.py": f"login('{k.HUB}')",
        "code/1/train.py": "print(1)",
        "runs/a/log.txt": f"{k.PASSWORD} 0.5",
    }
    files = {path: blobs.put(text.encode()) for path, text in stored.items()}
    found = stand_ins(files, blobs, CredentialScreen(), LogMask())
    assert {path: stand_in.copy for path, stand_in in found.items()} == {
        "code/1/conf/secrets.yaml": None,
        "code/1/hub.py": b"login('%s')" % b"<credential>".ljust(len(k.HUB), b"*"),
        "runs/a/log.txt": b"<credential>* 0.5",
    }


def test_withholding_cannot_hide_a_log_or_a_manifest(tmp_path):
    blob = Blobs(tmp_path).put(b"a")
    recorded = dict.fromkeys(["code/1/id_rsa", "runs/a/log.txt", "runs/a/manifest.json"], blob)
    withheld = dict.fromkeys(recorded, layout.WithheldFile(file=blob, reason="a key"))
    listing = layout.BundleListing(project="p", head=blob.sha256, files={}, withheld=withheld)
    assert list(withholding_faults(listing, recorded)) == [
        "runs/a/log.txt is missing.",
        "runs/a/manifest.json is listed as withheld, which such a file cannot be.",
    ]
