from pathlib import Path

import pytest

from activities.models.routing import model_of
from activities.portable.home import Home
from tests.servers.models import fail
from workers.live import live_services
from workers.profiles import load_settings
from workers.stack.processes import running_roles

ROW = "[models.default]\nprovider = 'deepseek'\nbase_url = 'http://127.0.0.1:1'\nname = '%s'\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    (folder := tmp_path / "profiles" / "local").mkdir(parents=True)
    return folder


@pytest.fixture
def current(tmp_path, folder):
    return live_services(Home(tmp_path), load_settings(Home(tmp_path)))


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


def test_a_key_comes_from_the_env_file_a_variable_or_its_own_file(folder, current, monkeypatch):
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


@pytest.fixture
def profile(studio):
    """The shared studio's, which is put back afterwards."""
    yield (file := studio.home.profiles / "local" / "profile.toml")
    file.with_name(".env").unlink(missing_ok=True)
    studio.configure()


def test_models_and_keys_reach_a_stack_that_is_running(studio, profile):
    def parked_for():
        return studio.settled(id)["next_action"]["reason"]

    def retry(**variables):
        """What the command said, and the model and key of the request that followed."""
        studio.models.requests.clear()
        said = studio.scholar("retry", id, env=variables).stderr
        assert "answered HTTP 401" in parked_for()
        [request] = studio.models.requests
        return said, request.model, request.headers["authorization"].removeprefix("Bearer ")

    studio.get("projects")
    first, studio.models.script = running_roles(studio.home), lambda _: fail(401)
    edited = profile.read_text().replace("STUDIO_KEY", "LATE_KEY").replace('"scripted"', '"new"')
    profile.write_text(edited)
    id = studio.scoped()
    assert "needs a key in LATE_KEY. Export it" in parked_for()

    profile.with_name(".env").write_text("LATE_KEY=filed")
    assert retry() == ("", "new", "filed")
    profile.write_text(edited.replace('"new"', '"invalid"\nnaem = 1'))
    warning, *sent = retry()
    assert (warning.startswith(f"warning: {profile}"), sent) == (True, ["new", "filed"])
    assert running_roles(studio.home) == first

    # A key that is exported later brings a new stack, once.
    profile.write_text(edited)
    assert retry(LATE_KEY="sk-exported")[1:] == ("new", "sk-exported")
    second = running_roles(studio.home)
    studio.scholar("list", env={"LATE_KEY": "sk-exported", "OPENAI_API_KEY": "of no model here"})
    checks = {c["name"]: c["detail"] for c in studio.json("doctor", "--offline")["checks"]}
    assert "the LATE_KEY that it was started with" in checks["stack"]
    assert running_roles(studio.home) == second != first
    for file in filter(Path.is_file, (*studio.home.run.rglob("*"), *studio.home.logs.iterdir())):
        assert b"sk-exported" not in file.read_bytes()
