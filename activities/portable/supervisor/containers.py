"""Ends a container, whose processes are not those of the program that started it."""

import subprocess

_TRIES = 3
_TIMEOUT = 60


def remove_container(container: list[str], env: dict[str, str] | None = None) -> None:
    """Removes a container, if it is there. `container` is the engine's command, then the name."""
    *engine, name = container

    def succeeds(*words: str) -> bool:
        quiet = subprocess.DEVNULL
        argv = [*engine, *words, name]
        try:
            return not subprocess.call(
                argv, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", env=env, timeout=_TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired):
            return False

    for _ in range(_TRIES):
        if succeeds("rm", "--force") or not succeeds("container", "inspect"):
            return
