"""One home, opened: its record, blobs and key, with the settings of a profile."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from activities.home import Home
from activities.runners.attempts import Runner
from activities.runners.chores import Chores
from activities.settings import WorkSettings
from domain.commands import Report
from domain.decide import PROJECTS
from domain.errors import Code, ScholarError
from domain.people import SYSTEM, Actor
from domain.project import Project
from domain.sessions.commands import SessionCommand
from domain.sessions.rules import SESSIONS
from domain.sessions.session import Session
from outbox.blobs import Blobs
from outbox.database import Database
from outbox.disk import write_atomically
from outbox.record import Record


@dataclass(frozen=True)
class Installation:
    home: Home
    settings: WorkSettings

    @cached_property
    def record(self) -> Record:
        return Record(Database(self.home.record))

    @cached_property
    def blobs(self) -> Blobs:
        return Blobs(self.home.blobs)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.home, self.blobs, self.settings.jobs, self.settings.programs)

    @cached_property
    def chores(self) -> Chores:
        return Chores(self.runner, self.blobs, self.settings.jobs)

    @cached_property
    def key(self) -> Ed25519PrivateKey:
        """Signs commands, manifests and bundles. It is made on first use."""
        path = self.home.signing_key
        if not path.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
            write_atomically(path, pem, replace=False)
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        assert isinstance(key, Ed25519PrivateKey)
        return key

    def project(self, id: str) -> Project:
        return self.record.load(PROJECTS, id).state

    def session(self, scope: str) -> Session:
        """That of a project's id, or an errand's."""
        return self.record.load(SESSIONS, scope).state

    def tell_session(self, scope: str, command: SessionCommand, actor: Actor = SYSTEM) -> None:
        """A session's rules make a repeated command do nothing, so none needs a key."""
        self.record.commit(SESSIONS, scope, command, actor=actor, command_id=uuid.uuid4().hex)

    def report(self, project: str, command: Report, key: str) -> bool:
        """Commits a worker's report under a key that follows from the log.

        Returns False if the project has moved on, so that the report no longer applies.
        """
        try:
            self.record.commit(PROJECTS, project, command, actor=SYSTEM, command_id=key)
        except ScholarError as error:
            if error.code is not Code.CONFLICT:
                raise
            return False
        return True

    def job_folder(self, project: str, job: str) -> Path:
        return self.home.jobs / project / job

    def attempt_folder(self, project: str, job: str, attempt: int) -> Path:
        return self.job_folder(project, job) / f"attempt-{attempt}"

    def secrets(self, project: str, names: Sequence[str]) -> dict[str, str]:
        """The values that are kept for a project, of those named."""
        return {name: value for name, value in self._secrets(project).items() if name in names}

    def keep_secrets(self, project: str, values: Mapping[str, str]) -> None:
        kept = self._secrets(project)
        if not values.items() <= kept.items():
            content = json.dumps({**kept, **values}).encode()
            write_atomically(self.home.secrets / f"{project}.json", content)

    def _secrets(self, project: str) -> dict[str, str]:
        path = self.home.secrets / f"{project}.json"
        return json.loads(path.read_bytes()) if path.exists() else {}
