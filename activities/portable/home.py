"""Where one installation keeps its things. Imports nothing heavy: the command line loads it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class _InHome:
    """An attribute of `Home` whose value is a path below the home's root."""

    relative: str

    def __get__(self, home: "Home", owner: type) -> Path:
        return home.root / self.relative


@dataclass(frozen=True)
class Home:
    """The folder of one installation, and the path of each thing in it."""

    root: Path

    record = _InHome("record.sqlite")
    heads = _InHome("heads")
    """Notes of each stream's last event, which show when a record has lost its end."""
    blobs = _InHome("blobs")
    signing_key = _InHome("keys/installation.pem")
    host_key = _InHome("keys/host.pem")
    owner_token = _InHome("keys/owner.token")
    secrets = _InHome("keys/secrets")
    """The values of each project's `secrets`, which the record never holds."""
    profiles = _InHome("profiles")
    logs = _InHome("logs")
    temporal = _InHome("temporal")
    run = _InHome("run")
    """Locks, and the addresses of the running stack."""
    cache = _InHome("cache")
    """What can be worked out again, such as the hashes of data files."""
    jobs = _InHome("jobs")
    steps = _InHome("steps")
    """The folders of agents' commands, each until its result is recorded."""
    joined = _InHome("joined")
    """Where the study folder is of each project that began as a name."""
    folders = _InHome("folders")
    """Where each project's study folder was last seen, and how to know it after a move."""
    papers = _InHome("papers")
    """Copies of each project's latest PDF and bundle, for people to open."""

    @classmethod
    def locate(cls) -> Self:
        """`SCHOLAR_HOME`, else the user's data folder. Creates nothing."""
        if named := os.environ.get("SCHOLAR_HOME"):
            return cls(Path(named).expanduser().resolve())
        from platformdirs import user_data_path

        return cls(user_data_path("durable-scholar").resolve())
