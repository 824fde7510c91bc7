"""Reads the series of an attempt's files, once it has ended or while it runs."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from activities.execution.attempts import Attempt
from activities.execution.series.outputs import JobOutputs, Logged
from activities.files.credentials.logs import LogMask
from activities.portable.inspection.json_types import FileJson
from activities.portable.trees import walk
from activities.portable.written_files import written_so_far
from domain.core.errors import ScholarError
from domain.study.jobs import JobSpec
from domain.study.plans import Design

# Parsing holds Python's lock, so a thread for each job that ends would add only memory.
_reader = ThreadPoolExecutor(1, thread_name_prefix="series")


def logged_by(attempt: Attempt, listed: Sequence[FileJson], mask: LogMask) -> Logged:
    """The series to keep of an attempt that has ended. Errors and keys hold no credential."""
    return _reader.submit(_logged_by, attempt, listed, mask).result()


def _logged_by(attempt: Attempt, listed: Sequence[FileJson], mask: LogMask) -> Logged:
    def hidden(text: str) -> str:
        for name, secret in attempt.secrets.items():
            text = text.replace(secret, f"<secret {name}>") if secret else text
        return mask.apply(text.encode(errors="replace")).decode(errors="replace")

    folder, metrics = attempt.folder / "output", attempt.design.metrics
    files = {file["path"]: folder / file["path"] for file in listed if file.get("link") is None}
    outputs = JobOutputs(files, _placeholders(attempt.design, attempt))
    try:
        declared = outputs.declared(metrics)
    except ScholarError as error:
        raise ScholarError(error.code, hidden(error.message)) from None
    others = outputs.others(metrics)
    keys = "\n".join(key for _, key in others)
    return (others if hidden(keys) == keys else {}) | declared


def logged_so_far(folder: Path, design: Design, spec: JobSpec) -> Logged:
    """The declared series that can be read now from the folder of an attempt in any state."""
    metrics = [metric for metric in design.metrics if metric.file]
    if not metrics:
        return {}
    outputs = JobOutputs(dict(_files(folder)), _placeholders(design, spec), is_growing=True)
    with suppress(ScholarError):
        return outputs.declared(metrics)
    found: Logged = {}
    for metric in metrics if len(metrics) > 1 else ():
        with suppress(ScholarError):
            found |= outputs.declared([metric])
    return found


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    with suppress(OSError):
        yield from written_so_far(folder)
    with suppress(OSError):
        if not (folder / "output").is_symlink():
            yield from (
                (e.name, e.path) for e in walk(folder / "output", lenient=True) if e.is_file
            )


def _placeholders(design: Design, job: Attempt | JobSpec) -> Mapping[str, str]:
    values = next(c.values for c in design.conditions if c.label == job.condition)
    return {**values, "seed": str(job.seed), "arm": job.arm}
