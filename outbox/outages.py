"""Retries through an outage of the store, so that work which has been paid for is not lost."""

import time
from collections.abc import Callable
from typing import TypeVar

from domain.core.errors import Code, ScholarError

T = TypeVar("T")


def retry_on_outage(act: Callable[[], T], seconds: float) -> T:
    """Calls `act` until the store is back. It must be safe to repeat: a broken commit may land."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return act()
        except ScholarError as error:
            if error.code is not Code.STORE_UNREACHABLE or time.monotonic() > deadline:
                raise
        time.sleep(0.5)
