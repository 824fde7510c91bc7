"""`scholar-checks.toml`: what a repository says about its own checks.

Whoever can edit the source can edit this, so nothing in it can open the sandbox.
"""

import posixpath
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from domain.checks.manifests import SourceFiles
from domain.checks.tasks import Purpose
from domain.core.durations import Seconds
from domain.core.errors import Code
from domain.core.validation import validate
from domain.core.values import Value

OPTIONS_FILE = "scholar-checks.toml"


def _inside(path: str) -> str:
    normal = posixpath.normpath(path.strip().replace("\\", "/"))
    if normal.startswith("/") or normal.split("/")[0] in (".", "..") or not normal.strip("*/"):
        raise ValueError(f'"{path}" is not a part of the repository. Write a path such as "dist".')
    return normal


RepositoryPath = Annotated[str, AfterValidator(_inside)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class TaskOptions(Value):
    automatic: bool | None = None
    purpose: Purpose | None = None
    needs: tuple[str, ...] = ()
    timeout: Seconds | None = None


class ChecksFile(Value):
    outputs: tuple[RepositoryPath, ...] = ()
    """The paths that builds and tests write, which do not count as source."""
    include: tuple[RepositoryPath, ...] = ()
    """Ignored files and folders that are source all the same."""
    workspaces: tuple[RepositoryPath, ...] = ()
    """More folders whose manifests are read."""
    env: dict[Variable, Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]] = {}
    tasks: dict[str, TaskOptions] = {}


def read_options(files: SourceFiles) -> ChecksFile:
    if OPTIONS_FILE not in files.paths:
        return ChecksFile()
    return validate(ChecksFile, files.toml(OPTIONS_FILE), OPTIONS_FILE, Code.INVALID_MANIFEST)
