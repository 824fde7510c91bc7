"""The digest of a repository's source, beside `sha256sum` over the same files."""

import os
import random
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from activities.checks.folders import CheckedFolder
from activities.installation.installation import Installation
from activities.settings.work import WorkSettings
from benchmarks.bench import Bench, Figure

FILES = 10_000
PER_FOLDER = 20
ROUNDS = 5
GITIGNORE = [
    *(f"*.{suffix}{n}" for suffix in ("log", "tmp") for n in range(25)),
    *(f"{name}-{n}/" for name in ("build", "/docs/out") for n in range(25)),
    "*.py[cod]",
    "!keep.log1",
]


def measure(bench: Bench) -> Iterator[Figure]:
    ours, peer, size = _timed(bench, FILES)
    yield Figure(
        f"Source digest and plan of {FILES:,} files ({size / 1e6:.0f} MB)",
        f"{ours:.2f} s ({ours / peer:.2f}×)",
        f"`sha256sum`: {peer:.2f} s",
        "1.5×",
        ours <= 1.5 * peer,
    )
    more, peer, size = _timed(bench, 10 * FILES)
    yield Figure(
        f"The same of {10 * FILES:,} files ({size / 1e6:.0f} MB)",
        f"{more:.2f} s ({more / ours:.1f}× the time)",
        f"`sha256sum`: {peer:.2f} s",
        "linear: 12×",
        more <= 12 * ours,
    )


def _timed(bench: Bench, count: int) -> tuple[float, float, int]:
    """The best of several rounds, taken in turns, with the files in the page cache."""
    folder = (bench.root / "repository").resolve()
    names = _fill(folder, count)
    listed = b"\0".join(map(os.fsencode, names))
    checked = CheckedFolder(Installation(bench.home, WorkSettings()), folder)

    def digest() -> None:
        assert checked.plan("verify", ()).source

    def sha256sum() -> None:
        command = ["xargs", "-0", "sha256sum"]
        subprocess.run(command, input=listed, cwd=folder, stdout=subprocess.DEVNULL, check=True)

    rounds = [(_seconds(digest), _seconds(sha256sum)) for _ in range(ROUNDS)]
    size = sum((folder / name).stat().st_size for name in names)
    shutil.rmtree(folder)
    return min(ours for ours, _ in rounds), min(peer for _, peer in rounds), size


def _fill(folder: Path, count: int) -> list[str]:
    """Sizes are spread as those of source files are, around a median of 4 kB."""
    chance, names = random.Random(0), []
    for number in range(count):
        place = number // PER_FOLDER
        path = folder / f"src/part_{place // PER_FOLDER}/module_{place}/file_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(int(4000 * chance.lognormvariate(0, 1.2))))
        names.append(str(path.relative_to(folder)))
    (folder / ".gitignore").write_text("\n".join(GITIGNORE))
    (folder / "Makefile").write_text("test:\n\ttrue\n")
    return names


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
