"""Finds a home's stack, and starts it when need be.

Nearly every command comes through here, so a running stack is found with the standard library
alone. Everything else is imported when it is needed.
"""

import os
import time

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from workers.stack.folder import prepare_home
from workers.stack.processes import running_roles, stack_start_lock
from workers.stack.proof import serves
from workers.stack.readings import profile_summary
from workers.stack.state import (
    StackState,
    fingerprint,
    profile_hash,
    read_state,
    setting_variables,
    this_code,
    this_installation,
)
from workers.stack.temporal import has_store

__all__ = [
    "edit_fault",
    "ensure_stack",
    "outdated_reason",
    "prepare_home",
    "profile_in_use",
    "running_stack",
]

_BEGAN = time.time()
# Long enough for the supervisor to restart a child that has died for the first time.
_RESTART_GRACE = 1.0


def running_stack(home: Home) -> str | None:
    """The base URL of an API that has just proved that it serves this home. Starts nothing."""
    state = read_state(home)
    return state.url if state and serves(home, state.api) else None


def ensure_stack(home: Home, profile: str | None = None) -> str:
    """The base URL of this home's API, with the whole stack up behind it.

    Call it again after losing a connection: the stack may have come back on another port.
    """
    profile = profile_in_use(home, profile)
    state = read_state(home)
    if state and _is_healthy(home, state) and _can_reuse(home, state, profile):
        return state.url

    from workers.stack.launch import launch, make_plan

    prepare_home(home)
    # Bad settings are refused here, before a stack that runs on good ones is touched.
    plan = make_plan(home, profile)
    profile_summary(
        home, plan.profile
    )  # While what it needs is loaded, so that later commands are quick.
    with stack_start_lock(home) as lock:
        state = _recovered(home, plan.start_timeout)
        if state and _can_reuse(home, state, profile):
            return state.url
        return launch(home, plan, lock).url


def profile_in_use(home: Home, profile: str | None = None) -> str | None:
    """The profile that was asked for, else that of the running stack."""
    state = read_state(home) if running_roles(home) else None
    return profile or os.environ.get("SCHOLAR_PROFILE") or (state.profile if state else None)


def edit_fault(home: Home) -> str | None:
    """Why the running stack has not taken up the latest edit to its profile."""
    state = read_state(home)
    return profile_summary(home, state.profile).fault if state else None


def outdated_reason(home: Home, state: StackState, profile: str | None) -> str | None:
    """How a running stack differs from the one that this command would start."""
    if state.installation != this_installation():
        return f"it belongs to the installation in {state.installation}"
    if state.code != this_code():
        return "it runs another version"
    if profile not in (None, state.profile):
        return f"it runs the profile `{state.profile}`"
    if state.profile_hash != profile_hash(home, state.profile):
        return "its profile has been edited"
    if not setting_variables().items() <= state.variables.items():
        return "it was started with other SCHOLAR_* variables"
    for name in profile_summary(home, state.profile).key_variables:
        if (key := os.environ.get(name)) and fingerprint(key) != state.environment.get(name):
            return f"it was started without the {name} that is exported now"
    return None


def _can_reuse(home: Home, state: StackState, profile: str | None) -> bool:
    if state.started < _BEGAN:
        return outdated_reason(home, state, profile) is None
    # The newest command has its way. Otherwise two that differ would take turns for ever.
    if state.installation != this_installation():
        raise ScholarError(
            Code.STACK_UNAVAILABLE,
            f"the installation in {state.installation} has taken over this home. Run the command "
            "again to take it back, or give each installation its own SCHOLAR_HOME.",
        )
    return True


def _is_healthy(home: Home, state: StackState) -> bool:
    if not state.ready or (state.temporal and not has_store(home.temporal)):
        return False
    return state.roles <= running_roles(home).keys() and serves(home, state.api)


def _recovered(home: Home, timeout: float) -> StackState | None:
    """Waits for a stack that is only busy, or whose supervisor is restarting a child."""
    began = complete = time.monotonic()
    while (state := read_state(home)) and "supervisor" in (alive := running_roles(home)):
        if state.roles <= alive.keys():
            complete = time.monotonic()
        if _is_healthy(home, state):
            return state
        if time.monotonic() > min(complete + _RESTART_GRACE, began + timeout):
            break
        time.sleep(0.05)
    return None
