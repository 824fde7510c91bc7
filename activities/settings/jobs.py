"""The `[jobs]` table of a profile."""

import os
from pathlib import Path

from pydantic import ByteSize, Field

from activities.portable.isolation.containers import Container
from activities.portable.machine import GpuCard
from domain.core.durations import Seconds
from domain.core.fields import CommandWords
from domain.core.values import Value


class Gpu(Value):
    id: str
    """What CUDA_VISIBLE_DEVICES calls it. Use its UUID: indices shift inside a sandbox."""
    name: str = "GPU"
    """Its model, for manifests."""
    devices: tuple[Path, ...] = ()
    """The device nodes that a job needs to use it."""

    @property
    def card(self) -> GpuCard:
        return GpuCard(self.id, self.name, self.devices)


class JobSettings(Value):
    at_once: int = Field(default_factory=lambda: os.cpu_count() or 1, gt=0)
    """The most jobs on this machine, across all projects. Default: its number of CPUs."""
    attempts: int = Field(default=3, gt=0)
    """How often a job is started when its attempts are lost with the machine."""
    min_free_space: ByteSize = ByteSize(32 * 2**20)
    """No job starts, and no study is taken in, with less free space than this in the home."""
    grace: Seconds = 5
    """How long a job has between SIGTERM and SIGKILL."""
    max_log_size: ByteSize = Field(default=ByteSize(32 * 2**20), ge=1024)
    """The most that is kept of a log: three quarters from its start, the rest from its end."""
    max_metrics_size: ByteSize = ByteSize(16 * 2**20)
    """The largest `metrics.json`."""
    max_output_files: int = Field(default=200_000, gt=0)
    """The most files in a job's output folder."""
    pattern_timeout: Seconds = 20
    """How long a metric's `pattern` may search one log."""
    preflight_timeout: Seconds = 60
    """How long each program that a preflight tries, and `nvidia-smi`, may take."""
    gpus: tuple[Gpu, ...] | None = None
    """The GPUs that jobs may use. Default: those that `nvidia-smi` lists."""
    system_paths: tuple[Path, ...] = ()
    """More of this machine that every sandbox can read, such as /opt/intel."""
    container_engine: CommandWords | None = None
    """Docker or Podman, with any options of its own. Default: `podman`, else `docker`."""
    container_args: CommandWords = ()
    """More options for the engine's `run`, such as `["--init"]`."""

    def container(self, *private: Path) -> Container:
        return Container(
            self.container_engine, self.container_args, self.preflight_timeout, private
        )
