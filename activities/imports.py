"""Takes in the files that a PI already has, as material that nothing reads until it is adopted."""

import os
from collections.abc import Iterator
from pathlib import Path

from activities.capture.ignoring import is_clutter, is_never_code
from activities.capture.paths import printable
from activities.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.literature.materials import kind_of, opening_text
from domain.errors import Code, ScholarError
from domain.intake import Material, MaterialLimits
from domain.values import File, Tree, slug
from outbox.disk import require_space


def pin_material(installation: Installation, path: Path) -> Material:
    """Everything is listed and checked first, so that what is refused leaves nothing stored."""
    settings, home = installation.settings, installation.home.root
    real = Path(os.path.realpath(path))
    name = printable(real.name if path.name in ("", "..") else path.name)
    if is_clutter(name) or is_clutter(real.name) or real.is_relative_to(home):
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{name} may hold keys, and adopted text is sent to models. It is never imported.",
        )
    try:
        if is_folder := real.is_dir():
            found = _within_limits(name, _walk(real, real, home), settings.material)
        elif real.is_file():
            found = _within_limits(name, iter([(name, real)]), settings.material)
            _check_lone_file(real, name, settings.material)
        else:
            raise ScholarError(Code.FILE_MISSING, f"{printable(str(path))} is no file or folder.")
        for inside, source in found.items():
            if kind_of(inside) == "bibliography":
                read_bibliography(source, inside, settings.manuscript)
        size = sum(source.stat().st_size for source in found.values())
        require_space(home, settings.jobs.min_free_space + size)
        stored = {inside: installation.blobs.put_file(found[inside]) for inside in sorted(found)}
    except OSError as error:
        culprit = printable(os.path.relpath(error.filename or real, real.parent))
        raise ScholarError(
            Code.FILE_UNUSABLE, f"{culprit} cannot be read: {error.strerror}."
        ) from None
    files = tuple(File(path=key, sha256=x.sha256, size=x.size) for key, x in stored.items())
    tree = installation.blobs.put_value(Tree(files=files))
    return Material(
        id=f"{slug(name if is_folder else Path(name).stem, 'material')}-{tree.sha256[:8]}",
        name=name,
        kind="folder" if is_folder else kind_of(name) or "notes",
        files=tree,
        size=sum(file.size for file in files),
    )


def _walk(root: Path, folder: Path, home: Path) -> Iterator[tuple[str, Path]]:
    """Hidden files are left out, since that is where keys are kept."""
    for path in sorted(folder.iterdir()):
        inside = printable(path.relative_to(root).as_posix())
        if path.name.startswith(".") or path == home or is_never_code(path, path.is_dir()):
            continue
        if path.is_symlink():
            # A link that stays inside adds nothing: the walk comes to its target anyway.
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise ScholarError(
                    Code.LINK_ESCAPES,
                    f"{inside} is a link that leaves the folder. Remove the link, and import what "
                    "it points to by itself.",
                )
        elif path.is_dir():
            yield from _walk(root, path, home)
        elif path.is_file():
            yield inside, path


def _within_limits(
    name: str, files: Iterator[tuple[str, Path]], limits: MaterialLimits
) -> dict[str, Path]:
    found, size = dict[str, Path](), 0
    for inside, path in files:
        found[inside] = path
        size += path.stat().st_size
        if size > limits.max_size:
            raise _too_much(name, limits.max_size.human_readable(), "max_size")
        if len(found) > limits.max_files:
            raise _too_much(name, f"{limits.max_files:,} files", "max_files")
    if not size:
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} holds nothing to import.")
    return found


def _check_lone_file(path: Path, name: str, limits: MaterialLimits) -> None:
    """A folder may hold anything. A file that is named by itself is meant to be read."""
    kind = kind_of(name)
    if kind == "paper" and path.stat().st_size > limits.max_pdf_size:
        raise _too_much(name, limits.max_pdf_size.human_readable(), "max_pdf_size")
    if kind not in ("paper", "bibliography"):
        with path.open("rb") as source:
            opening_text(source, name, limits)


def _too_much(name: str, limit: str, setting: str) -> ScholarError:
    return ScholarError(
        Code.LIMIT_EXCEEDED,
        f"{name} is more than {limit}. Import a part of it, or raise the setting "
        f"`material.{setting}`.",
    )
