"""Shares the machine between all projects. A lock frees itself when its holder dies."""

import fcntl
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from activities.portable.machine import find_gpu_cards
from activities.settings.jobs import Gpu
from domain.core.values import digest


@dataclass
class Slot:
    """The right to run one job, and the GPUs that are that job's alone."""

    locks: list[IO[str]] = field(default_factory=list)
    gpus: list[Gpu] = field(default_factory=list)

    def release(self) -> None:
        """Gives up our hold. A supervisor that has inherited the locks keeps its own."""
        while self.locks:
            self.locks.pop().close()

    def _take(self, path: Path) -> bool:
        lock = path.open("a")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return False
        self.locks.append(lock)
        return True

    @classmethod
    def take(cls, folder: Path, at_once: int, gpus: Sequence[Gpu], wanted: int) -> "Slot | None":
        folder.mkdir(parents=True, exist_ok=True)
        slot = cls()
        # In a random order, so that a free one among hundreds is found in a few tries.
        numbers = random.sample(range(at_once), at_once)
        if any(slot._take(folder / f"job-{number}") for number in numbers):
            for gpu in gpus:
                if len(slot.gpus) < wanted and slot._take(folder / f"gpu-{digest(gpu.id)[:16]}"):
                    slot.gpus.append(gpu)
            if len(slot.gpus) == wanted:
                return slot
        slot.release()
        return None


def find_gpus(search_path: str | None, timeout: float) -> tuple[Gpu, ...]:
    return tuple(Gpu(**card._asdict()) for card in find_gpu_cards(search_path, timeout))
