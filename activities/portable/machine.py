"""Finds the GPUs, processor and memory of the machine that this code runs on."""

import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_SHARED_DEVICES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/dxg")


class GpuCard(NamedTuple):
    """One GPU and its device files: a `Gpu` without pydantic."""

    id: str
    name: str
    devices: tuple[Path, ...]


def find_gpu_cards(search_path: str | None, timeout: float) -> tuple[GpuCard, ...]:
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
            model = card.findtext("product_name", "GPU")
            found.append(GpuCard(uuid, model, tuple(map(Path, devices))))
    return tuple(found)


@cache
def hardware() -> dict[str, object]:
    """This machine's `Hardware` as JSON, without GPUs."""
    model = None
    with suppress(OSError):
        model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8"))
    return {
        "system": f"{platform.system()} {platform.release()}",
        "machine": platform.machine(),
        "processor": model[1] if model else platform.machine(),
        "cpus": os.cpu_count() or 1,
        "memory": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
    }
