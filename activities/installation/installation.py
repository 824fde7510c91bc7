"""One home, opened: its record, blobs and key, with the settings of a profile."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from dotenv import dotenv_values

from activities.execution.commands import SandboxCommands
from activities.execution.runner import Runner
from activities.files.credentials.events import without_credentials
from activities.installation.mending import copies_of
from activities.portable.home import Home
from activities.settings.stores import open_blobs, open_record
from activities.settings.work import WorkSettings
from domain.core.errors import Code, ScholarError
from domain.core.people import SYSTEM, Actor
from domain.core.signatures import fingerprint
from domain.core.values import Blob
from domain.installation.registry import (
    REGISTRY,
    REGISTRY_ID,
    DeclareKey,
    Registry,
    RegistryCommand,
    wrong_key_error,
)
from domain.process.commands import Report
from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.sessions.commands import SessionCommand
from domain.sessions.rules import SESSIONS
from domain.sessions.session import Session
from outbox.blobs import Blobs
from outbox.disk import write_atomically
from outbox.outages import retry_on_outage
from outbox.record import Record

T = TypeVar("T")


@dataclass(frozen=True)
class Installation:
    home: Home
    settings: WorkSettings

    @cached_property
    def record(self) -> Record:
        return open_record(self.home, self.settings.store)

    @cached_property
    def blobs(self) -> Blobs:
        """The blob store. It mends a damaged blob, on reading, from any intact copy here."""
        return open_blobs(self.home, self.settings.store, self._copies_of)

    def _copies_of(self, blob: Blob) -> Iterator[IO[bytes]]:
        return copies_of(blob, self.home, self.record, open_blobs(self.home, self.settings.store))

    @cached_property
    def runner(self) -> Runner:
        settings = self.settings
        return Runner(self.home, self.blobs, settings.jobs, settings.programs, settings.runners)

    @cached_property
    def commands(self) -> SandboxCommands:
        return SandboxCommands(self.runner, self.blobs, self.settings.jobs)

    @cached_property
    def key(self) -> Ed25519PrivateKey:
        """The installation's key, which signs commands, manifests and bundles."""
        return key_at(self.home.signing_key)

    @property
    def is_shared(self) -> bool:
        """Whether other homes can use the same record."""
        return self.settings.store.database is not None

    @property
    def registry(self) -> Registry:
        return self.record.load(REGISTRY, REGISTRY_ID).state

    def tell_registry(self, command: RegistryCommand, actor: Actor = SYSTEM) -> None:
        self.record.commit(REGISTRY, REGISTRY_ID, command, actor=actor, command_id=uuid.uuid4().hex)

    def declare_key(self) -> None:
        """Registers this home's key in a shared record, or raises if that has another key."""
        if self.is_shared:
            if self.registry.key and not self.holds_key:  # Before `key` makes one that is no use.
                raise wrong_key_error()
            self.tell_registry(DeclareKey(fingerprint=fingerprint(self.key.public_key())))

    @property
    def holds_key(self) -> bool:
        """Whether this home has the key that a shared record belongs to."""
        has_one = self.home.signing_key.exists()
        return has_one and self.registry.key == fingerprint(self.key.public_key())

    def retry_on_outage(self, act: Callable[[], T]) -> T:
        return retry_on_outage(act, self.settings.store.patience)

    def project(self, id: str) -> Project:
        return self.record.load(PROJECTS, id).state

    def session(self, scope: str) -> Session:
        """The agents' session of a project or a standalone task, by its id."""
        return self.record.load(SESSIONS, scope).state

    def tell_session(self, scope: str, command: SessionCommand, actor: Actor = SYSTEM) -> None:
        """Commits a command to a session. Repeating one does nothing, so it needs no key."""
        self.record.commit(SESSIONS, scope, command, actor=actor, command_id=uuid.uuid4().hex)

    def report(self, project: str, command: Report, key: str) -> bool:
        """Commits a worker's report under a key that follows from the log.

        Returns False if the project has moved on, so that the report no longer applies.
        """

        def commit() -> None:
            safe = without_credentials(command, self.not_secret(project))
            self.record.commit(PROJECTS, project, safe, actor=SYSTEM, command_id=key)

        try:
            self.retry_on_outage(commit)
        except ScholarError as error:
            if error.code is not Code.CONFLICT:
                raise
            return False
        return True

    def not_secret(self, project: str) -> tuple[str, ...]:
        """What the project's study says is no credential."""
        p = self.project(project)
        return (p.study.not_secret or ()) if p.draft else ()

    def job_folder(self, project: str, job: str) -> Path:
        return self.home.jobs / project / job

    def attempt_folder(self, project: str, job: str, attempt: int) -> Path:
        return self.job_folder(project, job) / f"attempt-{attempt}"

    def secrets(self, project: str, names: Sequence[str]) -> dict[str, str]:
        """The named secrets' values: the project's, else those for all jobs of this machine."""
        shared = (
            dotenv_values(self.home.secrets / "jobs.env", interpolate=False, encoding="utf-8-sig")
            if names
            else {}
        )
        known = {**shared, **self._secrets(project)}
        return {name: value for name, value in known.items() if name in names and value}

    def keep_secrets(self, project: str, values: Mapping[str, str]) -> None:
        kept = self._secrets(project)
        if not values.items() <= kept.items():
            content = json.dumps({**kept, **values}).encode()
            write_atomically(self.home.secrets / f"{project}.json", content)

    def _secrets(self, project: str) -> dict[str, str]:
        path = self.home.secrets / f"{project}.json"
        return json.loads(path.read_bytes()) if path.exists() else {}


def key_at(path: Path) -> Ed25519PrivateKey:
    """The private key in a PEM file, which is made on first use."""
    if not path.exists():
        pem = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        write_atomically(path, pem, replace=False)
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    message = f"keys/{path.name} in SCHOLAR_HOME is damaged. Copy it back from a backup's `keys`."
    raise ScholarError(Code.RECORD_CORRUPT, message)
