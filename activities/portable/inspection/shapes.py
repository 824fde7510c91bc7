"""The domain's values as JSON, for the code that also runs on a cluster, which has no pydantic."""

from pathlib import Path
from typing import Protocol, TypedDict


class BlobJson(TypedDict):
    """A `Blob`."""

    sha256: str
    size: int


class FileJson(BlobJson, total=False):
    """A `File`."""

    path: str
    executable: bool
    link: str


class PinJson(BlobJson):
    """A `DataPin`."""

    path: str
    kind: str
    listing: BlobJson | None


class PackageJson(TypedDict):
    version: str
    files: str | None
    edited: dict[str, str] | None


class Inventory(TypedDict):
    """An `Installed`."""

    binary: str | None
    python: str | None
    implementation: str | None
    packages: dict[str, PackageJson]
    conda: dict[str, PackageJson]


class OwnCodeJson(TypedDict):
    """An `OwnCode`."""

    folders: list[str]
    modules: dict[str, str]


class ToolchainJson(TypedDict):
    """A `Toolchain`, less what only a runner needs to know."""

    launch: str | None
    binary: str | None
    python: str | None
    roots: list[str]
    watched: list[str]
    editable: list[str]
    variables: dict[str, str]


class BlobStore(Protocol):
    """A store of blobs."""

    def has(self, blob: BlobJson) -> bool: ...

    def read(self, blob: BlobJson) -> bytes: ...

    def copy_to(self, blob: BlobJson, target: Path) -> None: ...

    def put(self, content: bytes) -> BlobJson: ...
