"""The series that a run keeps from its files, as one archive that `numpy.load` opens.

`index.json` lists each series' file, key and axis. Series N is `N.steps.npy` and `N.values.npy`.
"""

import json
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO

import numpy as np

from activities.execution.series.outputs import Logged
from activities.execution.series.points import Numbers, Series, unreadable
from domain.core.values import Blob
from domain.study.metrics import Metric
from outbox.blobs import Blobs

_INDEX = "index.json"
_LARGEST_MEMBER = 2**30


def keep(logged: Logged, blobs: Blobs) -> Blob:
    index = [{"file": file, "key": key, "axis": s.axis} for (file, key), s in logged.items()]
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open(_INDEX, "w") as member:
                member.write(json.dumps(index, indent=1).encode())
            for number, series in enumerate(logged.values()):
                for part, numbers in (("steps", series.steps), ("values", series.values)):
                    with archive.open(f"{number}.{part}.npy", "w") as member:
                        np.save(member, numbers)
        packed.seek(0)
        return blobs.put_stream(packed)


def read_kept(packed: IO[bytes], metrics: Sequence[Metric]) -> Logged:
    """Those of the metrics' series that the archive has. No other is unpacked."""
    wanted, found = {(m.file, m.file_key) for m in metrics if m.file}, {}
    try:
        with zipfile.ZipFile(packed) as archive:
            if any(member.file_size > _LARGEST_MEMBER for member in archive.infolist()):
                raise ValueError
            for number, entry in enumerate(json.loads(archive.read(_INDEX))):
                if (source := (entry["file"], entry["key"])) in wanted:
                    steps, values = (_array(archive, number, part) for part in ("steps", "values"))
                    if values.ndim != 1 or steps.shape != values.shape or not len(values):
                        raise ValueError
                    found[source] = Series(steps, values, str(entry["axis"]))
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError, EOFError):
        raise unreadable("its kept series are damaged") from None
    return found


def kept_in(blobs: Blobs, kept: Blob | None, metrics: Sequence[Metric]) -> Logged:
    if kept is None or not any(metric.file for metric in metrics):
        return {}
    with blobs.open(kept) as packed:
        return read_kept(packed, metrics)


def _array(archive: zipfile.ZipFile, number: int, part: str) -> Numbers:
    with archive.open(f"{number}.{part}.npy") as member:
        return np.asarray(np.lib.format.read_array(member), np.float64)
