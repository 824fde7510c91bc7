"""Work that has been paid for waits out an outage of the store."""

import time
from collections.abc import Callable
from typing import TypeVar

from domain.core.errors import Code, ScholarError

T = TypeVar("T")


def retry_on_outage(act: Callable[[], T], seconds: float) -> T:
    """`act` must be safe to repeat, since a commit can succeed as its connection breaks."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return act()
        except ScholarError as error:
            if error.code is not Code.STORE_UNREACHABLE or time.monotonic() > deadline:
                raise
        time.sleep(0.5)
