"""`scholar verify` on small zips that swell, in a process that may have 1 GB."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from activities.bundles.confinement import verify_confined
from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from domain.core.errors import Code
from tests.domain.stories import refused

BUNDLE = Path(__file__).parents[2] / "releases/format-2/bundle.zip"


def swollen(path, name, filler, mebibytes, start=b""):
    """The bundle, with one file replaced by repeats of a filler."""
    with (
        zipfile.ZipFile(BUNDLE) as real,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
    ):
        for other in set(real.namelist()) - {name}:
            packed.writestr(other, real.read(other))
        with packed.open(name, "w") as file:
            file.write(start)
            file.writelines([filler * (2**20 // len(filler))] * mebibytes)
    return path


def verified_within_a_gigabyte(path):
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", sys.executable, "-P", "-m"]
    env = os.environ | {"SCHOLAR_HOME": str(path.parent / "no home")}
    ran = subprocess.run(
        [*capped, "scholar", "verify", path, "--json"], capture_output=True, env=env
    )
    assert b"Traceback" not in ran.stderr
    return ran.returncode, json.loads(ran.stdout)


def test_a_log_of_newlines_fails_at_its_first_line(tmp_path):
    status, said = verified_within_a_gigabyte(swollen(tmp_path / "a", "events.jsonl", b"\n", 400))

    assert (status, said["failures"][-1]) == (1, "events.jsonl: line 1 is not an event.")


def test_a_listing_of_empty_lists_is_refused(tmp_path):
    path = swollen(tmp_path / "a", "listing.json", b"[],", 100, b'{"body": {"files": [')
    status, said = verified_within_a_gigabyte(path)

    assert (status, said["error"]["code"]) == (2, "LIMIT_EXCEEDED")


@pytest.mark.parametrize("name", ["events.jsonl", "analysis.json"])
def test_any_file_that_swells_ends_the_check_at_its_limit(tmp_path, name):
    path, settings = (
        swollen(tmp_path / "a", name, b"[],", 40, b"["),
        BundleSettings(max_memory="300MiB"),
    )

    assert "`bundle.max_memory`" in refused(
        Code.LIMIT_EXCEEDED, verify_confined, path, settings, None
    )


def test_an_ordinary_bundle_gets_the_same_answer_as_without_a_limit():
    assert verify_confined(BUNDLE, BundleSettings(), None) == verify_bundle(
        BUNDLE, BundleSettings()
    )
