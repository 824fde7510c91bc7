import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from activities.portable.home import Home
from domain.core.docstrings import docstrings
from domain.core.errors import Code, ScholarError
from scholar.cli.main import app
from workers.profiles import load_settings, profile_secrets
from workers.reference import as_toml, reference_page
from workers.settings import Settings, every_setting

ROWS = """
[models.default]
provider = "deepseek"
name = "deepseek-flash"

[models.lab-gpu]
provider = "openai-compatible"
name = "通义"
base_url = "http://127.0.0.1:1/v1"
price = {input = 0.5, output = 2}
"""
ROW = "[models.default]\nprovider = 'deepseek'\nname = 'x'\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SCHOLAR_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SCHOLAR_HOME", str(tmp_path))
    return Home(tmp_path)


def write(home, text, profile="local", name="profile.toml"):
    path = home.profiles / profile / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def refusal(home, profile=None):
    with pytest.raises(ScholarError) as caught:
        load_settings(home, profile)
    assert caught.value.code is Code.INVALID_SETTINGS
    return caught.value.message


def test_the_local_profile_needs_no_file(home):
    assert load_settings(home) == Settings()


def test_each_layer_changes_only_what_it_names(home, monkeypatch):
    write(home, "[jobs]\nat_once = 3\nattempts = 7\n[api]\nport = 1\ncommand_timeout = '2h'")
    monkeypatch.setenv("SCHOLAR_JOBS__AT_ONCE", "5")
    monkeypatch.setenv("SCHOLAR_JOBS__ATTEMPTS", "")
    monkeypatch.setenv("SCHOLAR_API__PORT", "2")
    monkeypatch.setenv("SCHOLAR_API__ALLOWED_HOSTS", '["lab.example"]')
    settings = load_settings(home, overrides={"api": {"port": 3}})
    assert (settings.jobs.at_once, settings.jobs.attempts) == (5, 7)
    assert (settings.api.port, settings.api.command_timeout) == (3, 7200)
    assert settings.api.allowed_hosts == ("lab.example",)


def test_a_profile_is_chosen_by_name_or_variable(home, monkeypatch):
    write(home, "\ufeff[jobs]\r\nattempts = 9\r\n", "实验 室")
    monkeypatch.setenv("SCHOLAR_PROFILE", "实验 室")
    assert (load_settings(home).profile, load_settings(home).jobs.attempts) == ("实验 室", 9)
    assert load_settings(home, "local").jobs.attempts == 3


@pytest.mark.parametrize("name", ["lab", "../local", "."])
def test_a_profile_that_does_not_exist_is_refused(home, name):
    write(home, "")
    assert f"no profile named `{name}`" in refusal(home, name)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[jobs]\nat_onse = 2", "nearest valid key is `jobs.at_once`"),
        ("[temporel]", "nearest valid key is `temporal`"),
        ("profile = 'lab'", "unknown key `profile`"),
        ("[api]\nport = 70000", "`api.port`"),
        ("[temporal]\naddress = 'http://host:7233'", "`temporal.address`: write it as host:port"),
        ("[temporal]\naddress = 'host:72333'", "`temporal.address`: a port is between"),
        ("[telemetry]\nendpoint = 'host:4318'", "`telemetry.endpoint`: write a URL"),
        ("[programs]\ntemporal = 'bin/temporal'", "is not a full path"),
        ("[jobs", "not valid TOML"),
        (f"{ROW}max_token = 9", "nearest valid key is `models.default.max_tokens`"),
        (f"{ROW}price = {{input = 1, ouput = 1}}", "key is `models.default.price.output`"),
        (f"{ROW}context = 2000\nmax_tokens = 2000", "less than `context`"),
        (f"{ROW}base_url = '127.0.0.1:8080'", "write a URL"),
        (f"{ROW}base_url = 'https://gateway.example'", "not sent to another host"),
        (ROW.replace("deepseek", "openai-compatible"), "add `base_url`"),
        (ROW.replace("deepseek", "gemini"), "or 'openai-compatible'"),
        (ROW.replace("default", "Big"), "`models.Big`: an id holds lower-case"),
        (ROW.replace(".default", ""), "each model is a table with an id"),
        ("models = 'deepseek'", "`models` should be a table"),
    ],
)
def test_a_fault_in_the_file_names_file_and_key(home, monkeypatch, text, advice):
    monkeypatch.setenv("SCHOLAR_API__PORT", "80")
    path = write(home, text)
    assert refusal(home).startswith(str(path))
    assert advice in refusal(home)


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("SCHOLAR_JOBS__AT_ONSE", "2", "nearest valid one is SCHOLAR_JOBS__AT_ONCE"),
        ("SCHOLAR_JOB__AT_ONCE", "2", "nearest valid one is SCHOLAR_JOBS__AT_ONCE"),
        ("SCHOLAR_JOBS_AT_ONCE", "2", "nearest valid one is SCHOLAR_JOBS__AT_ONCE"),
        ("SCHOLAR_JOBS__AT_ONCE", "many", "`jobs.at_once`"),
        ("SCHOLAR_API__ALLOWED_HOSTS", "a,b", "list"),
        ("SCHOLAR_MODELS__BIG__NAEM", "x", "nearest valid one is SCHOLAR_MODELS__BIG__NAME"),
        ("SCHOLAR_MODELS__NAME", "x", "nearest valid one is SCHOLAR_MODELS__DEFAULT__NAME"),
        ("SCHOLAR_MODELS__DEFALT__DISABLED", "true", "`models.defalt.provider` is required"),
    ],
)
def test_a_fault_in_a_variable_names_it(home, monkeypatch, variable, value, advice):
    monkeypatch.setenv(variable, value)
    assert variable in refusal(home)
    assert advice in refusal(home)


def test_a_variable_changes_adds_completes_or_turns_off_a_row(home, monkeypatch):
    write(home, f"{ROWS}[models.half]\nprovider = 'openai'\n[models.off]\ndisabled = true")
    for name, value in {
        "DEFAULT__DISABLED": "true",
        "LAB_GPU__PRICE": '{"output": 3}',
        "LAB_GPU__TIMEOUT": "2m",
        "HALF__NAME": "4.5",
        "WRITER__PROVIDER": "anthropic",
        "WRITER__NAME": "Claude",
    }.items():
        monkeypatch.setenv(f"SCHOLAR_MODELS__{name}", value)
    rows = load_settings(home).models
    assert {id: (row.name, row.disabled) for id, row in rows.items()} == {
        "default": ("deepseek-flash", True),
        "lab-gpu": ("通义", False),
        "half": ("4.5", False),
        "writer": ("Claude", False),
    }
    gpu = rows["lab-gpu"]
    assert (gpu.price.input, gpu.price.output, gpu.timeout) == (0.5, 3, 120)


@pytest.mark.parametrize(
    "line",
    [
        "api_key = 'sk-hunter2'",
        "api_key_env = 'sk-hunter2'",
        "api_key_env = 'gsk_hunter2Hunter2hunter2Hunter2'",
        "api_key_file = 'sk-hunter2hunter2hunter2'",
        "base_url = 'http://me:hunter2@127.0.0.1/v1'",
        "base_url = 'http://127.0.0.1/v1?key=hunter2'",
        "api_key = sk-hunter2",
    ],
)
def test_a_key_in_the_profile_is_refused_and_not_shown(home, line):
    write(home, ROW + line)
    assert "hunter2" not in refusal(home)


def test_config_show_names_keys_and_holds_none(home, monkeypatch):
    write(home, f"{ROWS}api_key_env = 'LAB_KEY'")
    write(home, "LAB_KEY=hunter2", name=".env")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "hunter2")
    for flags in ([], ["--json"]):
        shown = CliRunner().invoke(app, ["config", "show", *flags]).stdout
        assert all(word in shown for word in ("lab-gpu", "deepseek-flash", "LAB_KEY"))
        assert "hunter2" not in shown


def test_other_variables_with_our_prefix_are_not_settings(home, monkeypatch):
    for name in ["SEED", "ARM", "OUTPUT", "CHECKPOINT", "TOKEN", "URL", "API_KEY", "API"]:
        monkeypatch.setenv(f"SCHOLAR_{name}", "1")
    assert load_settings(home) == Settings()


def test_secrets_are_read_as_written(home):
    assert profile_secrets(home, "local") == {}
    write(home, "\ufeffexport A=p${HOME}\r\n\r\n# a note\r\nB = 'two words'\r\n", name=".env")
    assert profile_secrets(home, "local") == {"A": "p${HOME}", "B": "two words"}


@pytest.mark.parametrize("line", ["hunter2", "B: hunter2", "B='hunter2"])
def test_a_broken_line_of_secrets_is_named_but_not_shown(home, line):
    write(home, f"A=1\n\n{line}\n", name=".env")
    with pytest.raises(ScholarError, match=r"\.env, line 3") as caught:
        profile_secrets(home, "local")
    assert "hunter2" not in caught.value.message


def test_what_config_show_prints_is_a_profile_with_the_same_values(home):
    tables = "[api]\ncommand_timeout = 0.25\nmax_body_size = 1001\n[programs]\nbwrap = '/a \"b'"
    write(home, f"{tables}\n{ROWS}")
    settings = load_settings(home)
    write(home, as_toml(settings))
    assert load_settings(home) == settings


def test_the_schema_is_closed_and_leaves_out_the_profiles_name(home):
    schema = json.loads(CliRunner().invoke(app, ["config", "schema"]).stdout)
    assert schema["additionalProperties"] is False
    assert set(schema["properties"]) == set(Settings.model_fields) - {"profile"}
    assert schema["$defs"]["ModelSettings"]["required"] == ["provider", "name"]


def test_every_setting_is_on_the_reference_page():
    assert [key for key, _, table in every_setting() if key[-1] not in docstrings(table)] == []
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text(encoding="utf-8") == reference_page(), "run `make docs`"
