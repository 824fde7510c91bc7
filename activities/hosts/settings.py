"""The `[host]` table of a profile. It counts only with a `store.database`."""

import socket

from pydantic import Field

from domain.fields import Name
from domain.hosts import DEFAULT_QUEUE, Queue
from domain.units import Seconds
from domain.values import Value


class HostSettings(Value):
    name: Name = Field(default_factory=socket.gethostname)
    """What `scholar host list` calls this machine. Default: its host name."""
    queues: tuple[Queue, ...] = (DEFAULT_QUEUE,)
    """The queues whose jobs it takes. With `[]` it takes none."""
    lease: Seconds = 300
    """How long a host may be silent before its jobs start again elsewhere. Keep it alike on all."""
