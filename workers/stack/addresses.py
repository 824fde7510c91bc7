"""Where a home's Temporal server is: as its profile says, else as its stack has published."""

from activities.home import Home
from workers.settings import Settings
from workers.stack.processes import running
from workers.stack.state import read_state


def temporal_address(home: Home, settings: Settings) -> str | None:
    if settings.temporal.address:
        return settings.temporal.address
    state = read_state(home)
    return state.temporal if state and {"supervisor", "temporal"} & running(home).keys() else None


def ui_url(home: Home, settings: Settings) -> str | None:
    if settings.temporal.ui_url or settings.temporal.address:
        return settings.temporal.ui_url and settings.temporal.ui_url.rstrip("/")
    state = read_state(home)
    return state.temporal_ui if state and temporal_address(home, settings) else None
