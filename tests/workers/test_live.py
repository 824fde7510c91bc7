import pytest

from activities.home import Home
from activities.models.routing import model_of
from tests.servers.casts import cast
from tests.servers.models import fail
from tests.studio import KEY, Studio
from workers.live import live_outside
from workers.profiles import load_settings
from workers.stack.processes import running

ROW = "[models.default]\nprovider = 'deepseek'\nbase_url = 'http://127.0.0.1:1'\nname = '%s'\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    (folder := tmp_path / "profiles" / "local").mkdir(parents=True)
    return folder


@pytest.fixture
def current(tmp_path, folder):
    return live_outside(Home(tmp_path), load_settings(Home(tmp_path)))


def test_an_edit_applies_at_once_and_an_invalid_one_not_at_all(folder, current):
    profile = folder / "profile.toml"
    assert current().models == {}
    profile.write_text(ROW % "first" + "[literature]\nhits = 7")
    assert (current().models["default"].name, current().literature.hits) == ("first", 7)

    profile.write_text(ROW % "second" + "contxt = 9000")
    assert (current().models["default"].name, current().literature.hits) == ("first", 7)
    assert "`models.default.context`" in current().fault

    profile.write_text(ROW % "third" + "disabled = true")
    assert (current().models, current().fault) == ({}, None)


def test_a_key_comes_from_a_variable_then_the_env_file_or_from_its_own(
    folder, current, monkeypatch
):
    def key():
        return model_of(current(), "default").key

    (folder / "profile.toml").write_text(ROW % "x")
    (folder / ".env").write_text("DEEPSEEK_API_KEY=first")
    assert key() == "first"
    (folder / ".env").write_text("DEEPSEEK_API_KEY='second")
    assert (key(), "line 1" in current().fault) == ("first", True)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "exported")
    assert key() == "exported"

    (folder / "profile.toml").write_text(ROW % "x" + "api_key_file = 'my key'")
    for written in ("filed", "rotated"):
        (folder / "my key").write_text(written)
        assert key() == written


def test_models_and_keys_reach_a_stack_that_is_running(tmp_path):
    def parked_for():
        return studio.settled(id)["next_action"]["reason"]

    with Studio(tmp_path) as studio:
        profile = studio.home.profiles / "local" / "profile.toml"
        del studio.env["STUDIO_KEY"]
        id = studio.scoped()
        assert "needs a key in STUDIO_KEY. Export it" in parked_for()
        first = running(studio.home)

        # Edits reach the same processes. An invalid one is reported, and changes nothing.
        studio.models.script = lambda _: fail(401)
        profile.with_name(".env").write_text("STUDIO_KEY=stale")
        profile.write_text(good := profile.read_text().replace('"scripted"', '"edited"'))
        assert "warning" not in studio.scholar("retry", id).stderr
        assert "edited (`[models.default]`) answered HTTP 401" in parked_for()
        profile.write_text(good.replace('"edited"', '"invalid"\nnaem = 1'))
        assert "warning: " + str(profile) in studio.scholar("retry", id).stderr
        assert "edited (`[models.default]`) answered HTTP 401" in parked_for()
        assert [r.headers["authorization"] for r in studio.models.requests] == ["Bearer stale"] * 2
        assert running(studio.home) == first

        # A key that is exported later brings a new stack, once.
        profile.write_text(good)
        studio.models.script = cast()
        studio.scholar("retry", id, env={"STUDIO_KEY": KEY})
        second = running(studio.home)
        assert [gate["kind"] for gate in studio.settled(id)["gates"]] == ["idea"]
        assert studio.models.requests[-1].headers["authorization"] == f"Bearer {KEY}"
        studio.scholar("list", env={"STUDIO_KEY": KEY, "OPENAI_API_KEY": "of no model here"})
        studio.scholar("list")
        assert running(studio.home) == second != first

        checks = {c["name"]: c["detail"] for c in studio.json("doctor", "--offline")["checks"]}
        assert "the STUDIO_KEY that it was started with" in checks["stack"]
        files = (file for file in studio.home.root.rglob("*") if file.is_file())
        assert [file for file in files if KEY.encode() in file.read_bytes()] == []
