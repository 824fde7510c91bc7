import shutil
import unicodedata

import pytest

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from domain.core.errors import Code, ScholarError


def refusal(path, **settings):
    with pytest.raises(ScholarError) as raised:
        verify_bundle(path, BundleSettings(**settings))
    return raised.value.code, raised.value.message


def test_a_bundle_that_macos_unpacked_and_packed_again_verifies(copy, failures):
    extra = [("my bundle/", ""), ("my bundle/.DS_Store", "x"), ("__MACOSX/my bundle/._runs", "x")]
    assert not failures(copy.saved(lambda n: unicodedata.normalize("NFD", f"my bundle/{n}"), extra))


def test_a_bundle_that_powershell_packed_again_verifies(copy, failures):
    assert not failures(copy.saved(lambda name: name.replace("/", "\\")))


def test_an_unpacked_folder_verifies_and_its_links_are_not_followed(published, failures, tmp_path):
    shutil.unpack_archive(published.path, folder := tmp_path / "unpacked")
    assert not failures(folder)
    (folder / "code/1/train.py").rename(tmp_path / "train.py")
    (folder / "code/1/train.py").symlink_to(tmp_path / "train.py")
    assert "code/1/train.py" in failures(folder)


def test_a_file_beside_the_top_folder_is_an_added_file(copy, failures):
    path = copy.saved(lambda name: f"top/{name}", [("__MACOSX/run.sh", "x")])
    assert failures(path) == "__MACOSX/run.sh was added after the bundle was signed."


def test_a_repeated_entry_fails_although_the_last_is_right(copy, failures):
    true, copy.files["analysis.json"] = copy.files["analysis.json"], b"{}"
    with pytest.warns(UserWarning, match="Duplicate"):
        path = copy.saved(extra=[("analysis.json", true)])
    assert failures(path) == "analysis.json is in the zip more than once."


def test_a_flipped_bit_names_its_file(copy, failures):
    path = copy.saved()
    path.write_bytes(path.read_bytes().replace(b"def hold(", b"def hole("))
    assert failures(path).startswith("code/1/train.py cannot be read")


@pytest.mark.parametrize("name", ["../outside", "/absolute", "code/../../x", "..\\outside"])
def test_a_name_that_leads_outside_is_refused(copy, name):
    code, message = refusal(copy.saved(extra=[(name, "x")]))
    assert (code, name in message) == (Code.FILE_UNUSABLE, True)


def test_what_is_no_bundle_is_refused_with_its_cause(published, copy, tmp_path):
    path = tmp_path / "given"
    assert refusal(path)[0] is Code.FILE_MISSING
    for content, cause in [
        (b"", "is not a zip"),
        (copy.files["manuscript/manuscript.pdf"], "is not a zip"),
        (published.path.read_bytes()[:-500], "cut short"),
    ]:
        path.write_bytes(content)
        code, message = refusal(path)
        assert (code, cause in message) == (Code.FILE_UNUSABLE, True)
    assert "not a Durable Scholar bundle" in refusal(published.study.folder)[1]
    for name in ("one", "two"):
        shutil.unpack_archive(published.path, tmp_path / name)
    assert "several bundles" in refusal(tmp_path)[1]


@pytest.mark.parametrize("setting", ["max_files", "max_size", "max_record_size"])
def test_a_bundle_past_a_limit_is_refused_with_the_setting(published, setting):
    code, message = refusal(published.path, **{setting: 10})
    assert (code, f"`bundle.{setting}`" in message) == (Code.LIMIT_EXCEEDED, True)
