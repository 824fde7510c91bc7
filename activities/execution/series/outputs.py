"""Finds each metric's `file` among a job's outputs, and reads the series in it."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
from pathspec import GitIgnoreSpec

from activities.execution.series.files import is_series_file, read_file
from activities.execution.series.points import Series, Wanted, unreadable
from domain.core.errors import Code, ScholarError
from domain.study.changes import join_words
from domain.study.metrics import Metric
from domain.study.plans import fill

Logged = dict[tuple[str, str], Series]
"""Series by a metric's `file`, as the study spells it, and a key in it."""

_MOST_NAMED = 20
_READ_WHOLE = 8 * 2**20
_MOST_KEYS = 1000


@dataclass(frozen=True)
class JobOutputs:
    files: Mapping[str, Path]
    """Where each output is, by its path among the outputs."""
    placeholders: Mapping[str, str]
    """What `{seed}` and the like stand for in a `file`."""
    is_growing: bool = False

    def declared(self, metrics: Sequence[Metric]) -> Logged:
        """The series that the metrics name. Raises METRIC_MISSING or METRIC_INVALID."""
        by_file = defaultdict(list)
        for metric in metrics:
            if metric.file:
                by_file[metric.file].append(metric)
        found: Logged = {}
        for glob, readers in by_file.items():
            names = self._matching(glob)
            if not names:
                raise self._no_file(readers[0], glob)
            read = self._read(names, {metric.file_key for metric in readers})
            for metric in readers:
                if metric.file_key not in read:
                    raise self._no_key(metric, names)
                found[glob, metric.file_key] = _one_series(metric.file_key, read[metric.file_key])
        return found

    def others(self, metrics: Sequence[Metric]) -> Logged:
        """Every readable series of those files, if they are small. A later rule may want one."""
        found: Logged = {}
        for glob in dict.fromkeys(metric.file for metric in metrics if metric.file):
            names = self._matching(glob)
            with suppress(ScholarError, OSError):
                if sum(self.files[name].stat().st_size for name in names) <= _READ_WHOLE:
                    for key, parts in islice(self._read(names, None).items(), _MOST_KEYS):
                        with suppress(ScholarError):
                            found[glob, key] = _one_series(key, parts)
        return found

    def _matching(self, glob: str) -> list[str]:
        """The files that a glob matches. A folder stands for the logs that are in it."""
        spelled = fill(glob, self.placeholders)
        if spelled in self.files:
            return [spelled]
        try:
            names = sorted(GitIgnoreSpec.from_lines([f"/{spelled}"]).match_files(self.files))
        except ValueError:
            raise unreadable(f"the `file` {glob} is not a glob") from None
        return [name for name in names if is_series_file(name)] or names

    def _read(self, names: Sequence[str], wanted: Wanted) -> dict[str, dict[str, Series]]:
        """By key, the series in each file that has it."""
        found: dict[str, dict[str, Series]] = {}
        for name in names:
            try:
                descriptor = os.open(self.files[name], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                with os.fdopen(descriptor, "rb") as stream:
                    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                        raise unreadable(f"{name} is not a plain file")
                    for key, series in read_file(name, stream, wanted, self.is_growing).items():
                        found.setdefault(key, {})[name] = series
            except FileNotFoundError:
                raise unreadable(
                    f"{name} is not on this machine. If it stayed on a cluster, raise the "
                    "runner's `fetch_size`"
                ) from None
            except OSError as error:
                raise unreadable(f"cannot read {name}: {error.strerror}") from None
        return found

    def _no_file(self, metric: Metric, glob: str) -> ScholarError:
        names = sorted(self.files, key=lambda name: (not is_series_file(name), name))
        wrote = f"The job wrote {join_words(names, _MOST_NAMED)}" if names else "The job wrote none"
        return _missing(metric, f"no output file matches {glob}. {wrote}")

    def _no_key(self, metric: Metric, names: Sequence[str]) -> ScholarError:
        key = metric.file_key
        keys = sorted(
            islice(self._read(names, None), _MOST_KEYS),
            key=lambda other: -SequenceMatcher(None, key, other[:300]).ratio(),
        )
        listed = join_words([f"`{other[:100]}`" for other in keys], _MOST_NAMED)
        has = f"The keys with numbers are {listed}" if keys else "No key holds numbers"
        return _missing(metric, f"no number under `{key}` in {join_words(names, 3)}. {has}")


def _missing(metric: Metric, why: str) -> ScholarError:
    return ScholarError(Code.METRIC_MISSING, f"no value for `{metric.name}`: {why}.")


def _one_series(key: str, by_file: Mapping[str, Series]) -> Series:
    """The one series that several files hold. A checkpoint may hold its beginning."""
    whole = dict(_resumed(by_file))
    longest = max(whole.values(), key=len)
    for series in whole.values():
        if not np.array_equal(series.values, longest.values[: len(series)], equal_nan=True):
            raise unreadable(
                f"`{key}` has different values in {join_words(list(whole), 4)}. Make `file` match "
                "only one of them"
            )
    return longest


def _resumed(by_file: Mapping[str, Series]) -> Iterator[tuple[str, Series]]:
    """Joins the event files of one folder. A run that resumed replaces the steps that it redid."""
    runs: dict[PurePosixPath, tuple[str, Series]] = {}
    for name, series in by_file.items():
        path = PurePosixPath(name)
        if "tfevents" not in path.name:
            yield name, series
            continue
        if path.parent in runs:
            before = runs[path.parent][1]
            if (kept := before.steps < series.steps[0]).any():
                series = Series(
                    np.concatenate([before.steps[kept], series.steps]),
                    np.concatenate([before.values[kept], series.values]),
                )
            else:
                yield runs[path.parent]
        runs[path.parent] = name, series
    yield from runs.values()
