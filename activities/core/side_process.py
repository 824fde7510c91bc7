"""Processes for heavy steps, which end when idle.

SciPy, Matplotlib and Typst would double an idle worker's memory, and hold its interpreter long
enough to miss heartbeats. A crash in one of them costs a retry, and not the worker.
"""

import asyncio
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar, TypeVarTuple

from domain.core.errors import Code, ScholarError

T = TypeVar("T")
A = TypeVarTuple("A")


class SideProcess:
    def __init__(self, most: int, idle_seconds: float) -> None:
        self._most = most
        self._idle_seconds = idle_seconds
        self._pool: ProcessPoolExecutor | None = None
        self._calls = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def call(self, function: Callable[[*A], T], *arguments: *A) -> T:
        loop = asyncio.get_running_loop()
        if self._idle_timer:
            self._idle_timer.cancel()
        pool = self._pool = self._pool or ProcessPoolExecutor(
            self._most, multiprocessing.get_context("spawn"), initializer=_exit_with_parent
        )
        self._calls += 1
        try:
            return await loop.run_in_executor(pool, function, *arguments)
        except BrokenProcessPool:
            if self._pool is pool:
                self.retire()
            raise ScholarError(
                Code.STACK_UNAVAILABLE,
                "the process that took this step was killed, perhaps for lack of memory.",
            ) from None
        finally:
            self._calls -= 1
            if not self._calls:
                self._idle_timer = loop.call_later(self._idle_seconds, self.retire)

    def close(self) -> None:
        """Ends the processes at once. A step that is cut short has committed nothing."""
        self.retire()
        for process in multiprocessing.active_children():
            process.kill()

    def retire(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None


def _exit_with_parent() -> None:
    """Makes a pool's process exit when its parent is killed, and not wait for ever."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
