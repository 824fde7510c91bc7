"""The variables of a user's shell that decide which files of their folder git ignores."""

import re
from collections.abc import Mapping

_FOR_GIT = re.compile(
    r"HOME|XDG_CONFIG_HOME|SUDO_UID|GIT_DISCOVERY_ACROSS_FILESYSTEM"
    r"|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|(KEY|VALUE)_\d+)"
)


def git_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that decide which configuration git reads, and so what it ignores."""
    return {
        n: value for n, value in variables.items() if _FOR_GIT.fullmatch(n) and "\0" not in value
    }
