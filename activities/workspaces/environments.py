"""The programs, data and mounts with which a workspace's commands run."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from activities.execution.environments import ExecutionEnvironment
from activities.files.environments import toolchain_of
from activities.installation.installation import Installation
from activities.portable.inspection import pythons
from activities.portable.inspection.commands import ResolvedProgram
from domain.core.errors import Code, ScholarError
from domain.study.sites import OwnCode, Site, Toolchain
from domain.study.workspace import Workspace

_FOLDER = Path("/workspace")
_SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"
_OUR_PACKAGES = ("activities", "domain", "outbox", "scholar", "workers", "workflows")


def experiment_environment(
    installation: Installation, workspace: Workspace
) -> ExecutionEnvironment | None:
    if workspace.design is None or workspace.site is None:
        return None
    return ExecutionEnvironment.of(
        workspace.design, installation.blobs.read_value(workspace.site, Site)
    )


def environment_of(installation: Installation, workspace: Workspace) -> ExecutionEnvironment:
    if found := experiment_environment(installation, workspace):
        return found
    settings = installation.settings
    python = (settings.workspace.python or Path(sys.executable)).expanduser()
    return replace(
        ExecutionEnvironment.plain(_FOLDER, _SEARCH_PATH),
        toolchain=_toolchain(python, settings.snapshot.program_timeout),
        # Scholar may be installed in that Python, and it carries the answers to its own tasks.
        hidden=tuple(Path(__file__).parents[2] / name for name in _OUR_PACKAGES),
        label=str(_FOLDER),
    )


@cache
def _toolchain(python: Path, timeout: float) -> Toolchain:
    try:
        found = pythons.inspect_python(python, Path("/"), _SEARCH_PATH, timeout)
    except ScholarError:  # As a refusal it would go to the model, which can do nothing about it.
        raise ScholarError(
            Code.RUNNER_UNAVAILABLE,
            f"`{python.name}` does not start as Python 3. Correct the setting `workspace.python`.",
        ) from None
    program = ResolvedProgram(python.name, "python", found.executable, None, found)
    return toolchain_of(program, _FOLDER, OwnCode())
