"""All that a profile can set. Validation, `config schema` and the reference come from here."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ByteSize, Field, StringConstraints
from pydantic.fields import FieldInfo

from activities.settings.literature import LiteratureSettings
from activities.settings.models import ModelId, ModelSettings
from activities.settings.notifications import NotificationSettings
from activities.settings.work import WorkSettings
from domain.core.durations import Seconds
from domain.core.fields import Variable
from domain.core.values import Value, canonical_json
from workers.stack.ports import local_address
from workflows.settings import WorkflowSettings

DEFAULT_PROFILE = "local"
ANY_ID = "ID"
"""Stands for a row's id in the key of a setting."""


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _has_a_port(address: str) -> str:
    if not 0 < int(address.rpartition(":")[2]) < 2**16:
        raise ValueError("a port is between 1 and 65535.")
    return address


Port = Annotated[int, Field(ge=1, le=65535)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Url = Annotated[Word, _shaped(r"https?://[^\s/]+\S*", "write a URL, with http:// or https://.")]
HostAndPort = Annotated[
    Word, _shaped(r"[^\s/]+:\d{1,5}", "write it as host:port."), AfterValidator(_has_a_port)
]


class ApiSettings(Value):
    host: Word = "127.0.0.1"
    """The address that the API listens on."""
    port: Port | None = None
    """The API's port. Default: one that follows from the home's path."""
    allowed_hosts: tuple[Word, ...] = ("127.0.0.1", "localhost", "[::1]")
    """The names that a request's Host header may hold."""
    public_url: Url | None = None
    """Where people open the console, for links. Default: the API's own address."""
    link_lifetime: Seconds = 300
    """How long the one-time link of `scholar open` stays valid."""
    session_lifetime: Seconds = 30 * 86_400
    """How long a browser stays signed in."""
    max_body_size: ByteSize = Field(default=ByteSize(2**20), gt=0)
    """The largest request body."""
    requests_per_minute: int = Field(default=12_000, gt=0)
    """The most requests from one caller."""
    command_timeout: Seconds = 120
    """How long a request waits for the result of its command."""
    signature_lifetime: Seconds = 600
    """How long a command that the API has signed stays valid."""
    gate_signature_lifetime: Seconds = 86_400
    """How long the output of `scholar gate sign` stays valid."""

    @property
    def url(self) -> str:
        """The API's base URL, once the port is known."""
        return (self.public_url or f"http://{local_address(self.host, self.port or 0)}").rstrip("/")


class TemporalSettings(Value):
    address: HostAndPort | None = None
    """`host:port` of an existing Temporal server. Default: the stack runs its own."""
    namespace: Word = "default"
    """The Temporal namespace."""
    task_queue: Word = "scholar"
    """The task queue. A lab's hosts share one. Other homes on its server each need their own."""
    tls: bool = False
    """Whether the server at `address` speaks TLS. A key or a certificate below implies it."""
    api_key_env: Variable | None = None
    """The variable that holds the server's API key. `.env` can set it."""
    ca_file: Path | None = None
    """The authority that signed the server's certificate. Default: the system's."""
    cert_file: Path | None = None
    """Our own certificate, with its private key in the same PEM file."""
    server_name: Word | None = None
    """The name in the server's certificate, if it is not the one in `address`."""
    ui_url: Url | None = None
    """Where people open the Temporal UI. Default: that of the stack's own server."""
    port: Port | None = None
    """The port of the stack's own server. Default: one that follows from the home's path."""
    ui_port: Port | None = None
    """The port of its UI. Default: one that follows from the home's path."""
    retention: Annotated[Seconds, Field(ge=86_400)] = 3650 * 86_400
    """How long the stack's own server keeps the history of a closed workflow."""
    connect_timeout: Seconds = 10
    """How long a worker or the API waits, as it starts, for the server at `address`."""


class StackSettings(Value):
    start_timeout: Seconds = 120
    """How long the stack may take to start or to answer, downloads aside."""
    stop_timeout: Seconds = 10
    """How long a process may take to stop before it is killed."""
    max_restarts: int = Field(default=20, ge=0)
    """How often one process is restarted within `restart_window` before the stack gives up."""
    restart_window: Seconds = 600
    """The time over which restarts are counted."""
    max_restart_delay: Seconds = 10
    """The longest pause before a restart. The pause doubles each time, from 0.1 s."""


class TelemetrySettings(Value):
    endpoint: Url | None = None
    """An OTLP/HTTP collector for traces. Default: `OTEL_EXPORTER_OTLP_ENDPOINT`, else no export."""
    timeout: Seconds = 3
    """How long one export may take."""


class LoggingSettings(Value):
    level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe level that is logged."""
    format: Literal["json", "console"] | None = None
    """The form of log lines. Default: `console` on a terminal, else `json`."""
    max_file_size: ByteSize = Field(default=ByteSize(10 * 2**20), gt=0)
    """The size at which a log of the stack starts afresh. One older file is kept."""


class InitSettings(Value):
    max_files: int = Field(default=20_000, gt=0)
    """The number of files at which `scholar init` stops opening more folders."""
    max_script_size: ByteSize = ByteSize(2**20)
    """The largest Python file that it reads."""
    trial: Seconds = 30
    """How long it lets a script run, to see what that prints and writes."""


class Profile(WorkSettings):
    """The tables of `profile.toml`."""

    models: dict[ModelId, ModelSettings] = {}
    """The models that agents use, by id. `default` serves each role that has no row of its own."""
    literature: LiteratureSettings = LiteratureSettings()
    notifications: dict[ModelId, NotificationSettings] = {}
    """Where to send word of an open gate or a parked project, by any id."""
    api: ApiSettings = ApiSettings()
    temporal: TemporalSettings = TemporalSettings()
    workflows: WorkflowSettings = WorkflowSettings()
    stack: StackSettings = StackSettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    logging: LoggingSettings = LoggingSettings()
    init: InitSettings = InitSettings()

    def __hash__(self) -> int:
        """Hashes the JSON, since the tables that are keyed by id are dicts."""
        return hash(canonical_json(self))


class Settings(Profile):
    """A profile with all its layers applied."""

    profile: str = DEFAULT_PROFILE


Setting = tuple[tuple[str, ...], FieldInfo, type[BaseModel]]
"""One setting: its key, its field and its table."""


def every_setting(table: type[BaseModel] = Profile) -> Iterator[Setting]:
    """Every setting, in the order of the schema."""
    for name, field in table.model_fields.items():
        if inner := table_in(field):
            within = (name, ANY_ID) if has_rows(field) else (name,)
            yield from (((*within, *key), leaf, its) for key, leaf, its in every_setting(inner))
        else:
            yield (name,), field, table


def has_rows(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is dict


def table_in(field: FieldInfo) -> type[BaseModel] | None:
    """The model of a table, or of each of its rows. None for a single setting."""
    kind = get_args(field.annotation)[1] if has_rows(field) else field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None
