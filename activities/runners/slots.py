"""Shares the machine between all projects. A lock frees itself when its holder dies."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from activities.runners.settings import Gpu
from domain.values import digest

_SHARED_DEVICES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/dxg")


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
        if any(slot._take(folder / f"job-{number}") for number in range(at_once)):
            for gpu in gpus:
                if len(slot.gpus) < wanted and slot._take(folder / f"gpu-{digest(gpu.id)[:16]}"):
                    slot.gpus.append(gpu)
            if len(slot.gpus) == wanted:
                return slot
        slot.release()
        return None


def find_gpus(search_path: str | None, timeout: float) -> tuple[Gpu, ...]:
    """What `nvidia-smi` lists, less any that our own CUDA_VISIBLE_DEVICES leaves out."""
    program = shutil.which("nvidia-smi", path=search_path)
    if program is None:
        return ()
    try:
        listing = subprocess.run([program, "-q", "-x"], capture_output=True, timeout=timeout)
        cards = ElementTree.fromstring(listing.stdout).findall("gpu")
    except (OSError, subprocess.TimeoutExpired, ElementTree.ParseError):
        return ()
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = []
    for index, card in enumerate(cards):
        uuid = card.findtext("uuid", "")
        if allowed is None or any(
            name == str(index) or (name.startswith("GPU-") and uuid.startswith(name))
            for name in map(str.strip, allowed.split(","))
        ):
            devices = (f"/dev/nvidia{card.findtext('minor_number')}", *_SHARED_DEVICES)
            name = card.findtext("product_name", "GPU")
            found.append(Gpu(id=uuid, name=name, devices=tuple(map(Path, devices))))
    return tuple(found)
