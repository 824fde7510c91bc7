"""What a supervisor publishes in `run/stack.json`: the real addresses, and what it runs."""

import hashlib
import json
import os
import sys
import tomllib
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path

from activities.portable.home import Home
from activities.portable.trees import walk
from workers.stack.processes import Role

_FORMAT = 1
_LIVE_TABLES = ("models", "literature", "notifications")
_PACKAGES = ("domain", "outbox", "activities", "workflows", "workers", "scholar")


@dataclass(frozen=True)
class StackState:
    installation: str
    code: str
    """A stamp of the source, which changes when the installation is upgraded or edited."""
    profile: str
    profile_hash: str
    variables: dict[str, str]
    """The `SCHOLAR_*` settings that it was started with."""
    started: float
    ready: bool
    pids: dict[str, int]
    """Process ids, for people to read. The product asks the kernel, which is never stale."""
    api: str
    temporal: str | None
    """The address of the stack's own server, or None if the profile names another."""
    temporal_ui: str | None
    environment: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each variable that it was started with. An edit can make any one a key."""

    @property
    def url(self) -> str:
        return f"http://{self.api}"

    @property
    def roles(self) -> set[Role]:
        own_server: set[Role] = {"temporal"} if self.temporal else set()
        return {"supervisor", "worker", "api", *own_server}


def state_file(home: Home) -> Path:
    return home.run / "stack.json"


def encode(state: StackState) -> bytes:
    return json.dumps({"format": _FORMAT, **asdict(state)}, indent=2).encode()


def read_state(home: Home) -> StackState | None:
    """The last state that was published. Its processes may be gone."""
    try:
        stored = json.loads(state_file(home).read_bytes())
        if stored["format"] == _FORMAT:
            known = {field.name for field in fields(StackState)}
            return StackState(**{name: stored[name] for name in stored if name in known})
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return None


def this_installation() -> str:
    return os.path.realpath(sys.prefix)


@cache
def this_code() -> str:
    """A stamp of the source files. The version number would miss a `git pull` in a clone."""
    root, stamps = Path(__file__).parents[2].resolve(), []
    for folder in (root / package for package in _PACKAGES):
        for found in walk(folder, lenient=True):
            found.enter &= found.base != "__pycache__"
            if found.base.endswith(".py"):
                stamps.append(f"{folder}/{found.name} {found.status().st_mtime_ns}")
    return hashlib.sha256(os.fsencode("\n".join(stamps))).hexdigest()


def profile_hash(home: Home, profile: str) -> str:
    """A hash of the settings that need a restart. Running processes follow the rest."""
    content = profile_content(home, profile)
    with suppress(ValueError, RecursionError):
        tables = tomllib.loads(content.decode("utf-8-sig"))
        content = repr({k: v for k, v in tables.items() if k not in _LIVE_TABLES}).encode()
    return hashlib.sha256(content).hexdigest()


def profile_content(home: Home, profile: str, name: str = "profile.toml") -> bytes:
    try:
        return (home.profiles / profile / name).read_bytes()
    except OSError:
        return b""


def fingerprint(value: str) -> str:
    """A short hash: enough to tell one key from another, and too little to find a key by."""
    return hashlib.sha256(os.fsencode(value)).hexdigest()[:6]


def setting_variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k.startswith("SCHOLAR_") and "__" in k and v}
