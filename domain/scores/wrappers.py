"""Reads the shell scripts and Makefiles through which a job starts its Python."""

import re

_SHELL_FILE = re.compile(r"(?i)\.(?:(?:ba|z|k)?sh|slurm|sbatch|mk)$|(?:^|/)(?:make|just)file$")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_RUNS_PYTHON = re.compile(r"(?i)python[\d.]*\b.*\s-m\s|\w\.py\b")
_STOPS_ON_ERROR = re.compile(r"(?m)(?:\bset|^#!\S+)(?: +-\w+)*? +-[a-z]*e|\berrexit\b")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_IGNORED_STATUS = re.compile(r"\|\|(?!.*\bexit\b)")


def is_shell_file(path: str) -> bool:
    return bool(_SHELL_FILE.search(path))


def hides_python_status(script: str) -> bool:
    """Whether the script runs a Python program, and can end with status 0 after that fails."""
    code = _COMMENT.sub("", script).replace("\\\n", " ")
    commands = [command for command in re.split(r"[\n;]", code) if command.strip()]
    return any(
        _IGNORED_STATUS.search(command)
        or (_PIPE.search(command) and "pipefail" not in code)
        or (number < len(commands) and not _STOPS_ON_ERROR.search(script))
        for number, command in enumerate(commands, 1)
        if _RUNS_PYTHON.search(command)
    )
