"""What `scholar dsh` refuses before it starts anything."""

import json
import os
import sys

import pytest

from domain.core.errors import Code, ScholarError
from scholar.dsh.development import check_conditions
from scholar.dsh.profiles import BUNDLE, DshProfile
from scholar.dsh.runtime import dsh_command, profile_folder


def test_with_the_stack_down_the_plugin_is_told_what_to_do(studio, tmp_path):
    error = studio.json("dsh", "address", status=1, env={"SCHOLAR_HOME": str(tmp_path)})["error"]
    assert error["code"] == "STACK_UNAVAILABLE" and "scholar up" in error["message"]
    assert "/" not in error["message"]


def test_without_dsh_the_message_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ScholarError, match=r"PROGRAM_MISSING.*install .\.\[dsh\]"):
        dsh_command()


def test_a_path_is_no_profile_and_a_broken_manifest_is_left_alone(tmp_path):
    with pytest.raises(ScholarError, match="INVALID_REQUEST"):
        profile_folder(tmp_path, "../web")
    (tmp_path / "package.json").write_text("[]")
    with pytest.raises(ScholarError, match="FILE_UNUSABLE"):
        DshProfile(tmp_path)


def test_installing_twice_keeps_one_entry_and_a_private_token(tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": ["base"]}}}))
    for id in ("first", "second"):
        DshProfile(tmp_path).add(tmp_path, id, "secret")
    bundles = json.loads((tmp_path / "package.json").read_text())["dsh"]["profile"]["bundles"]
    assert (bundles, DshProfile(tmp_path).token_id) == (["base", "dsh-scholar"], "second")
    assert (tmp_path / "dsh-scholar" / "installation.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("everyday", "mode", "words"),
    [
        ("own", "read-only", "a home of its own"),
        ("other", "danger-full-access", "set to ask"),
        ("other", "read-only", "attended"),
    ],
)
def test_the_overlay_starts_only_apart_and_attended(monkeypatch, tmp_path, everyday, mode, words):
    monkeypatch.setenv("DSH_PERMISSION_MODE", mode)
    with open(os.devnull) as nobody, pytest.raises(ScholarError, match=words) as refused:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", nobody)
        check_conditions(tmp_path / "own", tmp_path / everyday)
    assert refused.value.code is Code.FORBIDDEN


def test_the_bundle_holds_nothing_of_the_overlay():
    assert [
        file.name for file in BUNDLE.iterdir() if "tool-cordis" in file.read_text("utf-8")
    ] == []
