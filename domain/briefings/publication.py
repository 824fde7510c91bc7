"""What a gate says of publication: what a bundle holds, and what is kept out of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from domain.briefings.details import LISTED, Detail, detail
from domain.core.amounts import size
from domain.core.values import Value
from domain.credentials.files import is_named_like_credentials, is_source
from domain.study.sites import Site

_PARTS = {
    "manuscript": "Its paper",
    "code": "Its code",
    "data": "Its data",
    "runs": "Its runs",
    "": "Its record",
}
_NAMED = 40
_NAMED_IN_A_FOLDER = 8


class BundleContents(Value):
    """What one bundle publishes."""

    files: dict[str, int]
    """The size of each file unpacked, by its path in the bundle."""
    left_out: dict[str, str]
    """The reason for each file or data path that is only listed by hash, or is masked."""


def credentials(site: Site) -> Detail:
    """The contract gate's list of the credentials that the snapshot left out."""
    found = sorted((site.credentials or {}).items())
    lines = [f"{path}: {reason}" for path, reason in found]
    note = "No bundle will hold these. A job gets a key through `secrets` in study.toml."
    return detail("Credentials", *([note, *lines] if lines else ()), most=_NAMED)


def publication(contents: BundleContents, zipped: int, site: Site) -> Iterator[Detail]:
    """The release gate's account of what the bundle publishes, and of what it leaves out."""
    yield detail("Publishes", f"A zip of {size(zipped)}. Unpacked: {_total(contents.files)}")
    parts: dict[str, dict[str, int]] = defaultdict(dict)
    for path, length in contents.files.items():
        top = path.partition("/")[0]
        parts[top if top in _PARTS else ""][path] = length
    for top, label in _PARTS.items():
        if files := parts[top]:
            names = _runs(files) if top == "runs" else _folders(files)
            yield detail(label, _total(files), *names, most=_NAMED)
    left_out = {**(site.credentials or {}), **contents.left_out}
    yield detail(
        "Left out",
        "Jobs' output files, and agents' prompts and conversations",
        *(f"{path}: {reason}" for path, reason in sorted(left_out.items())),
        most=_NAMED,
    )
    suspects = [
        path
        for path in contents.files
        if is_named_like_credentials(path) and not is_source(path, b"")
    ]
    yield detail("Look at", *(f"{path}: named like credentials" for path in suspects), most=LISTED)


def _total(files: Mapping[str, int]) -> str:
    return f"{len(files):,} file{'s' * (len(files) != 1)}, {size(sum(files.values()))}"


def _runs(files: Mapping[str, int]) -> list[str]:
    counts = Counter(PurePosixPath(path).name for path in files)
    return [", ".join(f"{count:,} × {name}" for name, count in sorted(counts.items()))]


def _folders(files: Mapping[str, int]) -> Iterator[str]:
    """A line for each folder, the nearest first. The rarest kinds of file in it are named first,
    since what does not belong there is seldom one of many."""
    folders: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
    for path in map(PurePosixPath, files):
        folders[path.parent].append(path)
    for folder in sorted(folders, key=lambda folder: (len(folder.parts), folder)):
        inside = folders[folder]
        kinds = Counter(path.suffix for path in inside)
        inside.sort(key=lambda path: (kinds[path.suffix], path.name))
        most = _NAMED if len(folder.parts) <= 2 else _NAMED_IN_A_FOLDER
        names = ", ".join(_sized(path.name, files[str(path)]) for path in inside[:most])
        more = f" and {len(inside) - most} more" * (len(inside) > most)
        yield f"{folder}/: {names}{more}" if folder.parts else names + more


def _sized(name: str, length: int) -> str:
    return f"{name} ({size(length)})" if length >= 100_000 else name
