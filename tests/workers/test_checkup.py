"""`scholar doctor` on models and literature. tests/workers/test_stack.py has its other checks."""

import json
import os
import subprocess
import sys
import threading

import pytest
import tomli_w
from typer.testing import CliRunner

from scholar.cli.main import app
from tests.activities.models.rows import KEY, PROVIDERS
from tests.servers.models import ModelServer, call, fail, hang_up, say

READY = call("report", status="ready")


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    for name in [n for n in os.environ if n.startswith("SCHOLAR_") or n.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SCHOLAR_HOME", str(tmp_path))
    monkeypatch.setenv("KEY", KEY)
    (folder := tmp_path / "profiles" / "local").mkdir(parents=True)

    def run(*flags, **tables):
        """The exit status, and each check's status and detail in one text."""
        (folder / "profile.toml").write_text(tomli_w.dumps(tables))
        ran = CliRunner().invoke(app, ["doctor", "--json", *flags], catch_exceptions=False)
        assert KEY not in ran.output
        checks = json.loads(ran.stdout)["checks"]
        return ran.exit_code, {c["name"]: f"{c['status']}: {c['detail']}" for c in checks}

    return run


@pytest.fixture
def server():
    with ModelServer(lambda _: READY) as serving:
        yield serving


def row(server, name, provider="openai-compatible", **more):
    usual = {"base_url": f"{server.url}/v1", "api_key_env": "KEY"}
    return {"provider": provider, "name": name} | usual | more


def test_each_model_is_tried_once_with_a_tiny_request(doctor, server):
    ids = ["default", "writer", "reviewer", "spare"]
    rows = {id: row(server, PROVIDERS[p], p) for id, p in zip(ids, PROVIDERS, strict=True)}
    rows["off"] = row(server, "off", disabled=True)
    status, checks = doctor(models=rows)

    assert status == 0
    assert sorted(request.model for request in server.requests) == sorted(PROVIDERS.values())
    assert all(r.max_tokens == 256 and len(json.dumps(r.body)) < 1000 for r in server.requests)
    assert [name for name in checks if "models" in name] == [f"models.{id}" for id in ids]
    assert all(checks[f"models.{id}"].startswith("ok") for id in ids)
    assert "serves scholar, curator, panel, engineer, architect;" in checks["models.default"]
    assert "up to $" in checks["models.writer"]
    assert "price unknown" in checks["models.spare"]

    assert "was not tried" in doctor("--offline", models=rows)[1]["models.default"]
    assert len(server.requests) == 4


@pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
def test_what_is_wrong_with_each_model_is_said(doctor, server):
    release = threading.Event()
    cases = {
        "refused": (fail(401, body={"error": KEY}), "failed", "the key in KEY is wrong"),
        "broke": (fail(402), "failed", "Top it up"),
        "chatty": (say("Ready!"), "warning", "did not call the tool"),
        "musing": (say("", thinking="Hm.", cut_off=True), "ok", "answered"),
        "unmetered": (READY.but(usage=None), "warning", "reports no usage"),
        "gpt-5": (READY, "warning", "retiring"),
        "silent": (None, "failed", "silent (`[models.silent]`)"),
        "keyless": (None, "failed", "needs a key in UNSET"),
    }
    server.script = lambda r: cases[r.model][0] or (release.wait(60) and hang_up())
    rows = {name: row(server, name) for name in cases}
    rows["gpt-5"]["provider"] = "openai"
    rows["silent"]["trial_timeout"] = 0.2
    rows["keyless"]["api_key_env"] = "UNSET"
    status, checks = doctor(models=rows)
    release.set()

    assert status == 1
    for name, (_, verdict, advice) in cases.items():
        assert checks[f"models.{name}"].startswith(verdict)
        assert advice in checks[f"models.{name}"]
    assert checks["models"].startswith("warning: none for scholar")
    assert checks["literature"].startswith("warning")


def test_web_search_fails_only_where_it_is_wanted(doctor, monkeypatch):
    status, checks = doctor(literature={"default_sources": ["arxiv", "web"]})
    assert (status, checks["literature"]) == (1, "ok: a new project searches arxiv, web")
    assert "needs its key in MINIMAX_API_KEY" in checks["web search"]

    monkeypatch.setenv("MINIMAX_API_KEY", KEY)
    status, checks = doctor()
    assert (status, checks["web search"]) == (0, "ok: by `minimax`, which was not tried")


def test_with_no_model_no_library_for_one_is_loaded(doctor):
    script = (
        "import sys; from activities.portable.home import Home;"
        "from workers.checkup import checkup;"
        "print(checkup(Home.locate(), None).checks[-1].status,"
        "*{'pydantic_ai', 'openai', 'anthropic', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "ok\n"
