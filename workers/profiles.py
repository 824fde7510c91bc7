"""Reads a profile. Later layers win: defaults, `profile.toml`, `SCHOLAR_*` variables, flags."""

import difflib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode, nearest, parse_toml, validate
from workers.settings import ANY_ID, DEFAULT_PROFILE, Profile, Settings, every_setting

_PREFIX = "SCHOLAR_"
_INVALID = Code.INVALID_SETTINGS

Layer = Mapping[str, Any]


class _Variables(Profile, BaseSettings):  # type: ignore[misc]
    """Tells pydantic-settings which variables hold a list."""


def load_settings(
    home: Home, profile: str | None = None, overrides: Layer | None = None
) -> Settings:
    """A profile's settings. `overrides` are flags in the file's shape: `{"api": {"port": 80}}`."""
    name = _existing(home, profile)
    path = profile_file(home, name)
    written = parse_toml(_read(path), str(path), _INVALID)
    rows = written.get("models", {})
    blame, variables = _variables(list(rows) if isinstance(rows, dict) else [])
    if isinstance(rows, dict):
        # A row that says only that it is off needs nothing more.
        rows = {id: row for id, row in rows.items() if row != {"disabled": True}}
        # A row can be judged only when it is whole, and a variable may bring what it lacks.
        if shared := {id: rows.pop(id) for id in variables.get("models", {}) if id in rows}:
            blame, variables = f"{path} or {blame}", _merge({"models": shared}, variables)
        written["models"] = rows
    layers = [(str(path), written), (blame, variables), ("the command line", overrides or {})]
    merged: Layer = {}
    for source, layer in layers:
        # Validated layer by layer, so that a fault is blamed on the one that brought it.
        merged = _merge(merged, layer)
        tables = validate(Profile, merged, source, _INVALID)
    return Settings(**dict(tables), profile=name)


def profile_secrets(home: Home, profile: str) -> dict[str, str]:
    """The profile's `.env`. Values are taken as written: `$` is not expanded."""
    path = profile_file(home, _existing(home, profile)).with_name(".env")
    secrets = {}
    for entry in parse_stream(io.StringIO(decode(_read(path), str(path), _INVALID))):
        if entry.key and entry.value is not None:
            secrets[entry.key] = entry.value
        elif entry.key or entry.error:
            # The line itself is not shown: it may hold a secret.
            text = entry.original.string
            line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise ScholarError(_INVALID, f"{path}, line {line}: write it as NAME=value.")
    return secrets


def export_credentials(home: Home, profile: str) -> None:
    """Exports the `.env` variables that PostgreSQL's and S3's clients read. No job gets any."""
    for name, value in profile_secrets(home, profile).items():
        if name.startswith(("PG", "AWS_")):
            os.environ.setdefault(name, value)


def profile_file(home: Home, profile: str) -> Path:
    return home.profiles / profile / "profile.toml"


def _existing(home: Home, profile: str | None) -> str:
    name = profile or os.environ.get("SCHOLAR_PROFILE") or DEFAULT_PROFILE
    known = {DEFAULT_PROFILE, *(file.parent.name for file in home.profiles.glob("*/profile.toml"))}
    if name not in known:
        raise ScholarError(
            _INVALID,
            f"there is no profile named `{name}`. Create {profile_file(home, name)}, "
            f"or choose one of: {', '.join(sorted(known))}.",
        )
    return name


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ScholarError(_INVALID, f"{path} cannot be read: {error.strerror}.") from None


def _variables(ids: list[str]) -> tuple[str, Layer]:
    """The `SCHOLAR_*` variables' names and settings. In a model's id, `_` stands for `-`."""
    spelt = {id.replace("-", "_"): id for id in ids} | {id: id for id in ids}
    shapes = ["__".join(key) for key, *_ in every_setting()]
    named = {}
    for variable in sorted(name for name in os.environ if name.startswith(_PREFIX)):
        key = variable.removeprefix(_PREFIX).lower()
        row = re.match(r"models__(.+?)__", key)
        known = [shape.replace(ANY_ID, row[1] if row else "default") for shape in shapes]
        if key in known:
            id = row[1] if row else ""
            named[variable] = key.replace(f"__{id}__", f"__{spelt.get(id, id)}__", 1)
        # The prefix is not ours alone (SCHOLAR_API_KEY), so only a likely setting is refused.
        elif "__" in key or difflib.get_close_matches(key, known, cutoff=0.85):
            raise ScholarError(
                _INVALID,
                f"the variable {variable} is not a setting. The nearest valid one is "
                f"{_PREFIX}{nearest(key, known).upper()}.",
            )
    source = EnvSettingsSource(_Variables, env_nested_delimiter="__", env_ignore_empty=True)
    source.env_vars = {key: os.environ[name] for name, key in named.items() if os.environ[name]}
    blame = " or ".join(named)
    try:
        return blame, source()
    except SettingsError:
        advice = 'write a list or a table as JSON: ["a", "b"] or {"a": 1}.'
        raise ScholarError(_INVALID, f"{blame}: {advice}") from None


def _merge(lower: Layer, upper: Layer) -> Layer:
    merged = dict(lower)
    for key, value in upper.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both_tables else value
    return merged
