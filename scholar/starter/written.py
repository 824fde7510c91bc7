"""Finds the metrics, and Hydra's settings, in the files that a trial wrote."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from activities.execution.scores.metrics import with_written
from activities.execution.series.files import is_series_file, series_in
from domain.core.errors import ScholarError
from scholar.starter.offers import Offer, offers_of
from scholar.starter.scripts import Option

_MOST_FILES = 40
_SETTINGS = re.compile(r"config|hparams|args|settings|tokenizer|vocab")
_YAML_ENTRY = re.compile(r"(?m)^( *)(\w+):(?: (.*))?$")


def reported_offers(metrics_file: bytes | None) -> Iterator[Offer]:
    """The numbers in `$SCHOLAR_OUTPUT/metrics.json`, which need no more than their names."""
    with suppress(ScholarError):
        for name, value in with_written({}, (), metrics_file, is_cut=False).items():
            yield from offers_of(name, [value], "metrics.json")


def written_offers(output: Path, files: Sequence[str]) -> Iterator[Offer]:
    """An offer for each key of each file that a metric can name."""
    readable = [n for n in files if is_series_file(n) and not _SETTINGS.search(Path(n).stem)]
    readable = sorted(readable, key=lambda name: name.count("/"))[:_MOST_FILES]
    for pattern, names in _by_glob(readable).items():
        values: dict[str, list[float]] = defaultdict(list)
        for name in names:
            with suppress(ScholarError, OSError):
                for key, series in series_in(output / name).items():
                    values[key] += series.values.tolist()
        for key, found in values.items():
            if key.isprintable() and len(key) < 200:
                yield from offers_of(key, found, f"{key} in {pattern}", file=pattern)


def _by_glob(names: Sequence[str]) -> Mapping[str, list[str]]:
    """The files under globs that another job's files will match, whatever its seed and time."""
    loose = defaultdict(list)
    for name in names:
        loose[_glob(name, r"\d")].append(name)
    found = defaultdict(list)
    for pattern, group in loose.items():
        # One folder's event files are one log. Other look-alikes, such as folds, are not.
        is_one = len({Path(n).parent if "tfevents" in n else n for n in group}) == 1
        for name in group:
            found[pattern if is_one else _glob(name, r"\d{4}")].append(name)
    return found


def _glob(name: str, varying: str) -> str:
    path = PurePosixPath(name)
    folders = ["*" if re.search(varying, part) else glob.escape(part) for part in path.parts[:-1]]
    if "tfevents" in path.name:
        return "/".join([*folders, "*tfevents*"])
    stem = "*" if re.search(varying, path.stem) else glob.escape(path.stem)
    return "/".join([*folders, stem + path.suffix])


def hydra_options(output: Path, files: Sequence[str]) -> Iterator[Option]:
    """The keys of the configuration that Hydra composed. It dumps them one to a line."""
    for name in [name for name in files if name.endswith(".hydra/config.yaml")][:1]:
        above: list[str] = []
        for indent, key, value in _YAML_ENTRY.findall((output / name).read_text(errors="replace")):
            above[len(indent) // 2 :] = [key]
            if value and not key.startswith("_"):
                yield Option(".".join(above), default=value)
