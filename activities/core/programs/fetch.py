"""Installs one conda package: `python -m activities.core.programs.fetch CHANNEL SPEC PREFIX`.

This is a process of its own because an interpreter that has used rattler can crash as it exits.
A failure's reason goes to standard output, and progress to standard error.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve
from rattler.install import InstallerReporter
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TimeRemainingColumn


class _DownloadProgress(InstallerReporter):
    """One progress bar for the downloads of all the packages."""

    def __init__(self, progress: Progress, task: TaskID) -> None:
        self._progress = progress
        self._task = task
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress.update(self._task, completed=sum(self._received.values()))


async def _fetch(channel: str, spec: str, prefix: Path) -> None:
    scratch = prefix / "scratch"
    console = Console(stderr=True)
    console.print(f"Downloading {spec.split()[0]} from {channel}, once.", markup=False)
    columns = (BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        task = progress.add_task(spec, total=None)
        records = await solve(
            [channel],
            [spec],
            gateway=Gateway(cache_dir=scratch / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        progress.update(task, total=sum(record.size or 0 for record in records))
        await install(
            records,
            prefix,
            cache_dir=scratch / "packages",
            show_progress=False,
            reporter=_DownloadProgress(progress, task),  # type: ignore[abstract]  # The rest do nothing.
        )
    shutil.rmtree(scratch)


if __name__ == "__main__":
    status = 1
    try:
        asyncio.run(_fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
        status = 0
    except Exception as error:
        print(" ".join(str(error).split()), flush=True)
    finally:
        os._exit(status)
