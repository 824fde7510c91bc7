"""An environment as the record describes it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import StringConstraints

from activities.portable.inspection.commands import ResolvedProgram, Start
from activities.portable.inspection.installs import toolchain_json
from domain.core.values import Value
from domain.study.sites import OwnCode, Toolchain


class Package(Value):
    version: str
    files: str | None = None
    """The hash of its installer's record of files, which tells two builds of a version apart."""
    edited: dict[str, str] | None = None
    """The hash of each Python file that was changed after its installation, by path."""


class InstalledPackages(Value):
    """All that can change in an environment. It holds no path or URL, so it can be published."""

    binary: str | None = None
    """The hash of a program that is not Python."""
    python: str | None = None
    implementation: str | None = None
    packages: dict[str, Package] = {}
    conda: dict[str, Package] = {}


class EnvironmentDescription(Value):
    """The blob behind `Environment.description`."""

    format: Literal[1] = 1
    program: str
    start: Start
    in_study: bool
    """Whether the command's first word is a file of the study's own."""
    interpreter: str | None = None
    """The program that runs such a file, when that is not Python."""
    installed: InstalledPackages
    own: OwnCode = OwnCode()
    local_environment: str | None = None
    """Where in the study folder the environment lies, if a shell script may look for it there."""
    image: Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")] | None = None
    """The id of a container image, which stands for all that is installed."""


def toolchain_of(program: ResolvedProgram, folder: Path, own: OwnCode) -> Toolchain:
    return Toolchain.model_validate({**toolchain_json(program, folder), "own": own})
