"""Keeps a running process's models, literature and notifications in step with its profile."""

import os
import threading
from collections.abc import Callable, Mapping

import structlog

from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.errors import ScholarError
from workers.profiles import load_settings, profile_file, profile_secrets
from workers.settings import Settings

log = structlog.get_logger()


def services_of(
    home: Home, settings: Settings, secrets: Mapping[str, str], fault: str | None = None
) -> ExternalServices:
    folder = profile_file(home, settings.profile).parent
    models = {
        id: row.but(api_key_file=str(folder / os.path.expanduser(row.api_key_file)))  # noqa: PTH111
        if row.api_key_file
        else row
        for id, row in settings.models.items()
        if not row.disabled
    }
    told = {id: row for id, row in settings.notifications.items() if not row.disabled}
    return ExternalServices(
        models,
        settings.literature,
        lambda name: os.environ.get(name) or secrets.get(name),
        fault,
        told,
    )


def key_variables(settings: Settings) -> list[str]:
    """The variables from which the stack may take a key."""
    named = [row.key_variable for row in settings.models.values() if not row.disabled]
    named += [settings.literature.openalex.api_key_env, settings.literature.minimax.api_key_env]
    named += [row.url_env for row in settings.notifications.values() if not row.disabled]
    return sorted(set(filter(None, named)))


def live_services(home: Home, settings: Settings) -> Callable[[], ExternalServices]:
    """A function that reads the profile's services anew. An invalid edit leaves the last ones."""
    profile, lock = profile_file(home, settings.profile), threading.Lock()
    secrets: Mapping[str, str] = {}
    seen: list[bytes | None] = []
    fault: str | None = None

    def current() -> ExternalServices:
        nonlocal settings, secrets, seen, fault
        with lock:
            # By content: two edits within one tick of the clock can leave the same stamp.
            now = [_content(file.read_bytes) for file in (profile, profile.with_name(".env"))]
            if now != seen:
                seen, fault = now, None
                try:
                    secrets = profile_secrets(home, settings.profile)
                except ScholarError as error:
                    fault = error.message
                try:
                    settings = load_settings(home, settings.profile)
                except ScholarError as error:
                    fault = error.message
                if fault:
                    log.error("the last good settings stay", reason=fault)
            return services_of(home, settings, secrets, fault)

    current()
    return current


def _content(read: Callable[[], bytes]) -> bytes | None:
    try:
        return read()
    except OSError:
        return None
