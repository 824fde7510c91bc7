"""Where a home's Temporal server and console are: as its profile says, else as its stack does."""

from activities.portable.home import Home
from workers.settings import Settings
from workers.stack.ports import usual_ports
from workers.stack.processes import running_roles
from workers.stack.state import read_state


def temporal_address(home: Home, settings: Settings) -> str | None:
    if settings.temporal.address:
        return settings.temporal.address
    state = read_state(home)
    return (
        state.temporal
        if state and {"supervisor", "temporal"} & running_roles(home).keys()
        else None
    )


def ui_url(home: Home, settings: Settings) -> str | None:
    if settings.temporal.ui_url or settings.temporal.address:
        return settings.temporal.ui_url and settings.temporal.ui_url.rstrip("/")
    state = read_state(home)
    return state.temporal_ui if state and temporal_address(home, settings) else None


def console_url(home: Home, settings: Settings) -> str:
    state, api = read_state(home), settings.api
    if state and not api.public_url:
        return state.api.rstrip("/")
    return api.but(port=api.port or usual_ports(home.root)[0]).url
