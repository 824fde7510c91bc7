"""What works on this machine. Starts no stack, downloads nothing and creates no home."""

import importlib
import os
import shutil
import socket
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Literal

from activities.core.programs.locate import installed_program
from activities.execution.local.sandbox import Sandbox
from activities.literature.sources.web import provider_for
from activities.models.routing import model_of, roles_of
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from activities.settings.stores import has_had_record, open_blobs, open_record
from domain.core.errors import Code, ScholarError
from domain.core.values import Value
from domain.study.changes import join_words
from outbox.disk import disk_full
from workers.live import key_variables, services_of
from workers.profiles import export_credentials, load_settings, profile_secrets
from workers.settings import Settings
from workers.stack.addresses import temporal_address, ui_url
from workers.stack.client import edit_fault, outdated_reason, running_stack
from workers.stack.folder import check_home
from workers.stack.processes import running_roles
from workers.stack.state import read_state

if TYPE_CHECKING:  # `scholar up` loads this module, and must not load SQLAlchemy.
    from outbox.record import Record

Status = Literal["ok", "warning", "failed"]
Finding = tuple[Status, str]

_PROBE_TIMEOUT = 60


class DoctorCheck(Value):
    name: str
    status: Status
    detail: str


class Process(Value):
    role: str
    pid: int


class Urls(Value):
    console: str | None
    temporal: str | None
    temporal_ui: str | None


class Overview(Value):
    home: str
    profile: str
    processes: tuple[Process, ...]
    urls: Urls
    namespace: str


class Checkup(Overview):
    checks: tuple[DoctorCheck, ...]


def overview(home: Home, settings: Settings) -> Overview:
    return Overview(
        home=str(home.root),
        profile=settings.profile,
        processes=tuple(Process(role=role, pid=pid) for role, pid in running_roles(home).items()),
        urls=Urls(
            console=running_stack(home),
            temporal=temporal_address(home, settings),
            temporal_ui=ui_url(home, settings),
        ),
        namespace=settings.temporal.namespace,
    )


def checkup(home: Home, profile: str | None, *, offline: bool = False) -> Checkup:
    settings = Settings()  # The other checks go on with the defaults when the profile is broken.
    secrets: dict[str, str] = {}

    def read_profile() -> Finding:
        nonlocal settings, secrets
        settings = load_settings(home, profile)
        secrets = profile_secrets(home, settings.profile)
        return "ok", f"profile `{settings.profile}`"

    checks = [
        _check("settings", read_profile),
        _check("home", lambda: _home(home)),
        _check("disk", lambda: _disk(home, settings)),
        _check("temporal", lambda: _temporal(home, settings)),
        _check("sandbox", lambda: _sandbox(home, settings)),
        _check("typesetter", _typesetter),
        _check("latexmk", _latexmk),
        _check("stack", lambda: _stack(home, profile, settings)),
    ]
    if checks[0].status == "ok":
        services = services_of(home, settings, secrets)
        if settings.store.blobs:
            export_credentials(home, settings.profile)
        checks += [_check("record", lambda: _record(home, settings))]
        checks += [_check("blobs", lambda: _blobs(home, settings))]
        if settings.store.database:
            checks += [_check("database", lambda: _database(home, settings))]
        checks += [_check("literature", lambda: _literature(services))]
        checks += [_check("web search", lambda: _web_search(services)), *_models(services, offline)]
    return Checkup(**dict(overview(home, settings)), checks=tuple(checks))


def _check(name: str, look: Callable[[], Finding]) -> DoctorCheck:
    status: Status
    try:
        status, detail = look()
    except ScholarError as error:
        is_damage = error.code is Code.RECORD_CORRUPT
        status, detail = "failed", f"{error.code}: " * is_damage + error.message
    except OSError as error:
        status, detail = "failed", str(error)
    return DoctorCheck(name=name, status=status, detail=detail)


def _home(home: Home) -> Finding:
    check_home(home)
    if not home.root.exists():
        return "ok", f"{home.root} will be created on first use"
    if stat.S_IMODE(home.root.stat().st_mode) & 0o077:
        return "warning", f"{home.root} is open to other users until the stack next starts"
    return "ok", str(home.root)


def _disk(home: Home, settings: Settings) -> Finding:
    place = next(place for place in (home.root, *home.root.parents) if place.is_dir())
    free = shutil.disk_usage(place).free
    if free < settings.jobs.min_free_space:
        raise disk_full()
    return "ok", f"{free / 2**30:.1f} GiB free"


@contextmanager
def _reading(home: Home, settings: Settings) -> Iterator["Record | None"]:
    """The record, opened so that nothing can change it, or None if there is none yet."""
    if not (settings.store.database or home.record.exists() or has_had_record(home)):
        yield None
        return
    record = open_record(home, settings.store, read_only=True)
    with closing(record.database):
        is_begun = record.database.schema() or (record.heads and record.heads.all())
        yield record if is_begun else None


def _record(home: Home, settings: Settings) -> Finding:
    from workers.damage import record_faults

    with _reading(home, settings) as record:
        if record is None:
            return "ok", "none yet"
        if faults := list(record_faults(record)):
            said = [*(fault.cause for fault in faults), faults[0].advice]
            return "failed", " ".join([f"{Code.RECORD_CORRUPT}:", *dict.fromkeys(said)]).strip()
        return "ok", "every event matches its hash"


def _blobs(home: Home, settings: Settings) -> Finding:
    from workers.damage import damaged_blobs

    blobs = open_blobs(home, settings.store)
    if settings.store.blobs:
        blobs.prove()
    try:
        with _reading(home, settings) as record:
            damaged = damaged_blobs(blobs, record)
    except ScholarError:  # The check of the record says why.
        damaged = damaged_blobs(blobs, None)
    if damaged:
        return "failed", (
            f"{Code.RECORD_CORRUPT}: changed or missing: {join_words(list(damaged.values()), 10)}. "
            "`scholar restore` mends what this machine has a copy of, and `scholar restore "
            "BACKUP` the rest."
        )
    return "ok", f"all in {settings.store.blobs or home.blobs} match their hashes"


def _database(home: Home, settings: Settings) -> Finding:
    from activities.installation.installation import key_at
    from domain.core.signatures import fingerprint
    from domain.installation.registry import REGISTRY, REGISTRY_ID

    with _reading(home, settings) as record:
        key = record.load(REGISTRY, REGISTRY_ID).state.key if record else None
    said = f"{settings.store.database}"
    if key and not home.signing_key.exists():
        return "ok", f"{said}; with no `keys/installation.pem`, this host can take the role `jobs`"
    if key and key != fingerprint(key_at(home.signing_key).public_key()):
        return "failed", f"{said} belongs to another key than {home.signing_key}"
    return "ok", said


def _temporal(home: Home, settings: Settings) -> Finding:
    if address := settings.temporal.address:
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        except OSError as error:
            return "failed", f"nothing answers at {address} ({error}). Check `temporal.address`."
        import asyncio

        from workers.engine import connect

        asyncio.run(connect(home, settings.but(temporal=settings.temporal.but(connect_timeout=1))))
        return "ok", f"the server at {address}"
    program = installed_program("temporal", settings.programs)
    if program is None:
        return "warning", "not on this machine yet; `scholar up` downloads it"
    if fault := _fault_of(str(program), "server", "start-dev", "--help"):
        return "failed", f"{program} is not a usable Temporal CLI: {fault}"
    return "ok", str(program)


def _sandbox(home: Home, settings: Settings) -> Finding:
    program = installed_program("bwrap", settings.programs)
    if program is None and sys.platform == "linux":
        return "warning", "bubblewrap is not on this machine yet; the first study downloads it"
    try:
        Sandbox(home, settings.jobs, settings.programs).prove()
    except ScholarError as error:
        return "warning", error.message  # Studies can still use another runner.
    return "ok", str(program)


def _typesetter() -> Finding:
    script = "import typst; assert typst.compile(b'x').startswith(b'%PDF')"
    if fault := _fault_of(sys.executable, "-P", "-c", script):
        return "failed", f"Typst cannot make a PDF: {fault}. Install Durable Scholar again."
    return "ok", "Typst makes PDFs"


def _latexmk() -> Finding:
    if program := shutil.which("latexmk"):
        return "ok", program
    return "warning", "not on PATH; only a manuscript in your own LaTeX needs it"


def _stack(home: Home, profile: str | None, settings: Settings) -> Finding:
    state, alive = read_state(home), running_roles(home)
    if not alive:
        return "ok", "not running; the next command that needs it starts it"
    if state is None or (not state.ready and "supervisor" in alive):
        return "warning", "starting"
    if missing := sorted(state.roles - alive.keys()):
        return "warning", f"no {' or '.join(missing)} process; the next command repairs that"
    if running_stack(home) is None:
        return "warning", f"the API does not answer at {state.url}. See {home.logs}."
    if difference := outdated_reason(home, state, profile):
        return "warning", f"running, but {difference}; the next command replaces it"
    if edit_fault(home):
        return "warning", "running on the last good settings"
    unseen = state.environment.keys() - os.environ.keys()
    if own := [name for name in key_variables(settings) if name in unseen]:
        return "warning", (
            f"running with the {own[0]} that it was started with, which is not exported here and "
            "so is not tried. `scholar down` makes it forget that key."
        )
    return "ok", "running"


def _literature(services: ExternalServices) -> Finding:
    settings = services.literature
    sources, variable = settings.default_sources, settings.openalex.api_key_env
    said = f"a new project searches {', '.join(sources) or 'nothing'}"
    if "openalex" in sources and not services.secret(variable):
        # With no model, this is likely a home of written studies, which name their own sources.
        status: Status = "warning" if services.models else "ok"
        return status, f"{said}; for real use OpenAlex wants a free key in {variable}"
    return "ok", said


def _web_search(services: ExternalServices) -> Finding:
    try:
        return "ok", f"by `{provider_for(services).id}`, which was not tried"
    except ScholarError as error:
        if services.literature.web.provider or "web" in services.literature.default_sources:
            raise
        if error.code is Code.PROVIDER_AMBIGUOUS:
            return "warning", error.message
        key = services.literature.minimax.api_key_env
        return "ok", f"none; only the source `web` needs one (a key in {key})"


def _models(services: ExternalServices, offline: bool) -> list[DoctorCheck]:
    if not services.models:
        detail = "none; only agents need one (`[models.default]` in the profile)"
        return [DoctorCheck(name="models", status="ok", detail=detail)]
    if not offline:
        importlib.import_module("activities.models.trial")  # Not by several threads at once.
    with ThreadPoolExecutor(len(services.models)) as pool:
        looks = {f"models.{id}": partial(_model, services, id, offline) for id in services.models}
        checks = list(pool.map(_check, looks, looks.values()))
    if unserved := roles_of(services, None):
        detail = f"none for {', '.join(unserved)}. `[models.default]` would serve them."
        checks.append(DoctorCheck(name="models", status="warning", detail=detail))
    return checks


def _model(services: ExternalServices, id: str, offline: bool) -> Finding:
    model, roles = model_of(services, id), roles_of(services, id)
    price = "price unknown"
    if model.price:
        price = f"up to ${model.price.input:g} in and ${model.price.output:g} out a million tokens"
    serves = ", ".join(roles) or "a study or team that names it"
    facts = f"serves {serves}; context {model.context:,}; {price}"
    if offline:
        return "ok", f"{model.name} was not tried; {facts}"

    import asyncio

    from activities.models.trial import try_model

    trial = asyncio.run(try_model(model, min(model.timeout, services.models[id].trial_timeout)))
    said = f"{model.name} answered in {trial.seconds:.1f} s; {facts}"
    return ("warning", " ".join([f"{said}.", *trial.doubts])) if trial.doubts else ("ok", said)


def _fault_of(*command: str) -> str | None:
    try:
        ran = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if ran.returncode == 0:
        return None
    said = ran.stderr.decode(errors="replace").strip().splitlines()
    return said[-1] if said else f"exit status {ran.returncode}"
