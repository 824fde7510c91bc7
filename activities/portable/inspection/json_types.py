"""The domain's values as JSON, for the code that also runs on a cluster, which has no pydantic."""

from pathlib import Path
from typing import Protocol, TypedDict


class BlobJson(TypedDict):
    """A `Blob` as JSON."""

    sha256: str
    size: int


class FileJson(BlobJson, total=False):
    """A `File` as JSON."""

    path: str
    executable: bool
    link: str


class PinJson(BlobJson):
    """A `DataPin` as JSON."""

    path: str
    kind: str
    listing: BlobJson | None


class PackageJson(TypedDict):
    version: str
    files: str | None
    edited: dict[str, str] | None


class Inventory(TypedDict):
    """An `InstalledPackages` as JSON."""

    binary: str | None
    python: str | None
    implementation: str | None
    packages: dict[str, PackageJson]
    conda: dict[str, PackageJson]


class OwnCodeJson(TypedDict):
    """An `OwnCode` as JSON."""

    folders: list[str]
    modules: dict[str, str]


class ToolchainJson(TypedDict):
    """A `Toolchain` as JSON, less what only a runner needs to know."""

    launch: str | None
    binary: str | None
    python: str | None
    roots: list[str]
    watched: list[str]
    editable: list[str]
    variables: dict[str, str]


class BlobStore(Protocol):
    """The blob store of a home or of a cluster."""

    def has(self, blob: BlobJson) -> bool: ...

    def read(self, blob: BlobJson) -> bytes: ...

    def copy_to(self, blob: BlobJson, target: Path) -> None: ...

    def put(self, content: bytes) -> BlobJson: ...
