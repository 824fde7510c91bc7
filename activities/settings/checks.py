"""The `[checks]` table of a profile."""

from pydantic import ByteSize, Field

from domain.core.durations import Seconds
from domain.core.values import Value


class CheckSettings(Value):
    timeout: Seconds = 1800
    """How long one task of `scholar check run` may take, unless its repository says otherwise."""
    network: bool = False
    """Whether the tasks of a folder may use the network."""
    max_files: int = Field(default=200_000, gt=0)
    """The most files in a repository's source, or in what one build hands on."""
    max_total_size: ByteSize = ByteSize(2 * 2**30)
    """The largest source, or output of one build. Every task gets a copy of it."""
    max_manifest_size: ByteSize = ByteSize(4 * 2**20)
    """The largest `package.json`, Makefile or other file that tasks are read from."""
    max_packages: int = Field(default=2000, ge=0)
    """The most packages that are mounted one by one, which leaves `node_modules` itself writable
    for caches. With more, it is read-only as a whole."""
    log_tail: ByteSize = ByteSize(8192)
    """How much of the end of a task's log is shown with its result."""
