"""The `[programs]` table of a profile."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from domain.core.durations import Seconds
from domain.core.values import Value


def _absolute(path: Path) -> Path:
    # Each process of the stack has a working folder of its own.
    if str(path).startswith("~/"):
        return path.expanduser()
    if not path.is_absolute():
        raise ValueError(f'"{path}" is not a full path. Begin it with / or ~/.')
    return path


FullPath = Annotated[Path, AfterValidator(_absolute)]


class ProgramSettings(Value):
    temporal: FullPath | None = None
    """The Temporal CLI. Default: the one on PATH, else a download."""
    bwrap: FullPath | None = None
    """bubblewrap. Default: the one on PATH, else a download."""
    channel: str = "conda-forge"
    """The conda channel that downloads come from: a name, or the URL of a mirror."""
    folder: FullPath | None = None
    """Where downloads are kept, for all homes. Default: in your user's cache folder."""
    download_timeout: Seconds = 1800
    """The longest that one download may take."""
