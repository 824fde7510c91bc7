"""`released/` holds the demo's bundle from each release. Add one; never replace one."""

from pathlib import Path

import pytest

RELEASED = sorted(Path(__file__).with_name("released").glob("*.zip"))
assert RELEASED


@pytest.mark.parametrize("bundle", RELEASED, ids=lambda path: path.stem)
def test_a_bundle_of_an_earlier_release_still_verifies(bundle, failures):
    assert not failures(bundle)
