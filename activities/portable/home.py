"""Where one installation keeps its things. Imports nothing heavy: the command line loads it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls) -> Self:
        """`SCHOLAR_HOME`, else the user's data folder. Creates nothing."""
        if named := os.environ.get("SCHOLAR_HOME"):
            return cls(Path(named).expanduser().resolve())
        from platformdirs import user_data_path

        return cls(user_data_path("durable-scholar").resolve())

    @property
    def record(self) -> Path:
        return self.root / "record.sqlite"

    @property
    def heads(self) -> Path:
        """Notes of each stream's last event, which show when a record has lost its end."""
        return self.root / "heads"

    @property
    def blobs(self) -> Path:
        return self.root / "blobs"

    @property
    def signing_key(self) -> Path:
        return self.root / "keys" / "installation.pem"

    @property
    def host_key(self) -> Path:
        return self.root / "keys" / "host.pem"

    @property
    def owner_token(self) -> Path:
        return self.root / "keys" / "owner.token"

    @property
    def secrets(self) -> Path:
        """The values of each project's `secrets`, which the record never holds."""
        return self.root / "keys" / "secrets"

    @property
    def profiles(self) -> Path:
        return self.root / "profiles"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def temporal(self) -> Path:
        return self.root / "temporal"

    @property
    def run(self) -> Path:
        """Locks, and the addresses of the running stack."""
        return self.root / "run"

    @property
    def cache(self) -> Path:
        """What can be worked out again, such as the hashes of data files."""
        return self.root / "cache"

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    @property
    def steps(self) -> Path:
        """The folders of agents' commands, each until its result is recorded."""
        return self.root / "steps"

    @property
    def joined(self) -> Path:
        """Where the study folder is of each project that began as a name."""
        return self.root / "joined"

    @property
    def papers(self) -> Path:
        """Copies of each project's latest PDF and bundle, for people to open."""
        return self.root / "papers"
