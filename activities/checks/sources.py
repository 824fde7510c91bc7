"""A repository's source with its tasks and digest, from a folder or from a `Tree`."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from activities.checks.scans import SourceScan
from activities.installation.installation import Installation
from activities.portable.inspection.paths import is_environment, mode_of, printable
from domain.checks.listing import TaskListing, list_tasks
from domain.checks.manifests import SourceFiles, glob_pattern
from domain.checks.options import OPTIONS_FILE, ChecksFile, read_options
from domain.checks.planning import CheckPlan, Goal, plan_checks
from domain.checks.sources import Contents, contents_of, source_digest
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, File, Problem, Tree

_MOST_LINKS = 40
_WRITERS = 8
"""How many threads store blobs, which is mostly a wait for the disk."""


@dataclass(frozen=True)
class PinnedSource:
    listing: TaskListing
    options: ChecksFile
    contents: Contents | None
    """Each file's hash. None if the tree is unreadable, oversized or has a link leading out."""

    def plan(
        self, goal: Goal = "verify", changed: Collection[str] = (), named: Sequence[str] = ()
    ) -> CheckPlan:
        whole = (
            None if self.contents is None else source_digest(self.contents, self.options.outputs)
        )
        return plan_checks(self.listing, whole, goal, changed, named)


def scan_of(installation: Installation, folder: Path) -> SourceScan:
    """Prepares the scan of a resolved `folder`, and refuses one that is no repository."""
    home, settings = installation.home.root, installation.settings
    name = printable(str(folder))
    if not folder.is_dir():
        raise ScholarError(Code.FILE_MISSING, f"{name} is not a folder.")
    if Path.home().resolve().is_relative_to(folder) or folder.is_relative_to(home):
        raise ScholarError(
            Code.INVALID_REQUEST, f"{name} is a home folder, or holds one. Name a repository."
        )
    if name != str(folder):
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} has a name that is not UTF-8.")
    if is_environment(folder):
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} is itself an environment.")
    options = ChecksFile()
    if (folder / OPTIONS_FILE).is_file():
        with suppress(ScholarError):  # The listing says what is wrong with it.
            options = read_options(
                SourceFiles([OPTIONS_FILE], _folder_reader(installation, folder))
            )
    return SourceScan(folder, options, settings.checks, home, settings.snapshot.program_timeout)


def read_folder(
    installation: Installation, scan: SourceScan, *, hashed: bool = True
) -> PinnedSource:
    contents, problems = None, []
    try:
        scan.walk()
        contents = scan.contents() if hashed else None
    except ScholarError as error:
        problems.append(Problem.of(error))
    names = {n for n in (*scan.files, *scan.links) if n.isascii() or printable(n) == n}
    listing = list_tasks(SourceFiles(names, _folder_reader(installation, scan.folder)))
    return PinnedSource(
        listing.but(problems=(*problems, *listing.problems)), scan.options, contents
    )


def store_folder(installation: Installation, scan: SourceScan, contents: Contents) -> Tree:
    """Stores a scanned folder's files. One that is edited meanwhile is stored as it is then."""
    blobs = installation.blobs

    def store(name: str) -> File:
        kind, sha256 = contents[name]
        if kind == "link":
            return File(
                path=name, **dict(blobs.put(scan.links[name].encode())), link=scan.links[name]
            )
        blob = Blob(sha256=sha256, size=scan.files[name].st_size)
        try:
            blob = blob if blobs.has(blob) else blobs.put_file(scan.folder / name)
        except OSError as error:
            raise ScholarError(
                Code.FILE_UNUSABLE, f"{name} cannot be read: {error.strerror}. Try again."
            ) from None
        return File(path=name, **dict(blob), executable=kind == "executable")

    with ThreadPoolExecutor(_WRITERS) as writers:
        return Tree(files=tuple(writers.map(store, sorted(contents))))


def read_tree(installation: Installation, tree: Tree) -> tuple[PinnedSource, Tree]:
    """The tasks and hashes of a stored tree, and that tree less its declared outputs."""
    by_path, options = {file.path: file for file in tree.files}, ChecksFile()
    read = _tree_reader(installation, by_path)
    with suppress(ScholarError):
        options = read_options(SourceFiles(by_path, read))
    outputs = glob_pattern(glob + below for glob in options.outputs for below in ("", "/**"))
    tree = Tree(files=tuple(file for file in tree.files if not outputs.fullmatch(file.path)))
    listing = list_tasks(SourceFiles({file.path for file in tree.files}, read))
    if fault := _fault_of(installation, tree):
        return PinnedSource(listing.but(problems=(fault, *listing.problems)), options, None), tree
    return PinnedSource(listing, options, contents_of(tree)), tree


def _fault_of(installation: Installation, tree: Tree) -> Problem | None:
    limits = installation.settings.checks
    size = sum(file.size for file in tree.files)
    if len(tree.files) > limits.max_files or size > limits.max_total_size:
        message = "the source is larger than `checks.max_files` or `checks.max_total_size` allows."
        return Problem(code=Code.LIMIT_EXCEEDED, message=message)
    for file in tree.files:
        if file.link is not None and _target(file).split("/")[0] in ("", ".."):
            message = f"{file.path} is a link that leaves the source. Remove it."
            return Problem(code=Code.LINK_ESCAPES, message=message)
    return None


def _target(link: File) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link.path), link.link or ""))


def _tree_reader(installation: Installation, files: dict[str, File]) -> Callable[[str], bytes]:
    def read(path: str) -> bytes:
        file: File | None = files[path]
        for _ in range(_MOST_LINKS):
            if file is not None and file.link is not None:
                file = files.get(_target(file))
        if file is None or file.link is not None:
            raise _broken_link(path)
        _check_size(installation, path, file.size)
        return installation.blobs.read(file.blob)

    return read


def _folder_reader(installation: Installation, folder: Path) -> Callable[[str], bytes]:
    def read(path: str) -> bytes:
        file = folder / path
        try:
            if not S_ISREG(mode_of(file)) or not file.resolve().is_relative_to(folder):
                raise _broken_link(path)
            _check_size(installation, path, file.stat().st_size)
            return file.read_bytes()
        except OSError as error:
            raise ScholarError(
                Code.FILE_UNUSABLE, f"{path} cannot be read: {error.strerror}."
            ) from None

    return read


def _broken_link(path: str) -> ScholarError:
    return ScholarError(Code.INVALID_MANIFEST, f"{path} is a link to no file of the source.")


def _check_size(installation: Installation, path: str, size: int) -> None:
    if size > (most := installation.settings.checks.max_manifest_size):
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"{path} is larger than {most.human_readable()} (`checks.max_manifest_size`).",
        )
