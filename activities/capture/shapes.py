"""The domain's values as JSON, for the code that also runs on a cluster, which has no pydantic."""

from pathlib import Path
from typing import Protocol, TypedDict


class Stored(TypedDict):
    """A `Blob`."""

    sha256: str
    size: int


class Listed(Stored, total=False):
    """A `File`."""

    path: str
    executable: bool
    link: str


class Pin(Stored):
    """A `DataPin`."""

    path: str
    kind: str
    listing: Stored | None


class Package(TypedDict):
    version: str
    files: str | None
    edited: dict[str, str] | None


class Inventory(TypedDict):
    """An `Installed`."""

    binary: str | None
    python: str | None
    implementation: str | None
    packages: dict[str, Package]
    conda: dict[str, Package]


class Own(TypedDict):
    """An `OwnCode`."""

    folders: list[str]
    modules: dict[str, str]


class Tools(TypedDict):
    """A `Toolchain`, less what only a runner needs to know."""

    launch: str | None
    binary: str | None
    python: str | None
    roots: list[str]
    watched: list[str]
    editable: list[str]
    variables: dict[str, str]


class Shelf(Protocol):
    """A store of blobs."""

    def has(self, blob: Stored) -> bool: ...

    def read(self, blob: Stored) -> bytes: ...

    def copy_to(self, blob: Stored, target: Path) -> None: ...

    def put(self, content: bytes) -> Stored: ...
