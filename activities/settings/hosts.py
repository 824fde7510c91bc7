"""The `[host]` table of a lab host's profile. It counts only with a `store.database`."""

import socket

from pydantic import Field

from domain.core.durations import Seconds
from domain.core.fields import Name
from domain.core.values import Value
from domain.installation.hosts import DEFAULT_QUEUE, Queue


class HostSettings(Value):
    name: Name = Field(default_factory=socket.gethostname)
    """What `scholar host list` calls this machine. Default: its host name."""
    queues: tuple[Queue, ...] = (DEFAULT_QUEUE,)
    """The queues whose jobs it takes. With `[]` it takes none."""
    lease: Seconds = 300
    """How long a host may be silent before its jobs start again elsewhere. Keep it alike on all."""
