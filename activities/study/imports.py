"""Takes in the files that a PI already has, as material that nothing reads until it is adopted."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from activities.files.visible import visible_files
from activities.installation.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.literature.materials import (
    is_read_in_a_folder,
    kind_of,
    opening_text,
    pages_with_text,
)
from activities.portable.inspection.paths import is_clutter, mode_of, printable
from activities.settings.literature import LiteratureSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import File, Tree, slug
from domain.study.intake import Material, MaterialLimits
from outbox.disk import require_space

_NAMED = 5


def pin_material(
    installation: Installation, path: Path, literature: LiteratureSettings
) -> tuple[Material, list[str]]:
    """Stores a file or folder as material, with notes on what is left out or will not be read.

    Everything is listed and checked first, so that what is refused leaves nothing stored.
    """
    settings, home = installation.settings, installation.home.root
    real = Path(os.path.realpath(path))
    name = printable(real.name if path.name in ("", "..") else path.name)
    if is_clutter(name) or is_clutter(real.name) or real.is_relative_to(home):
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{name} may hold keys, and adopted text is sent to models. It is never imported.",
        )
    try:
        if is_folder := S_ISDIR(mode := mode_of(real)):
            links: list[str] = []
            found = _within_limits(name, visible_files(real, home, links), settings.material)
            notes = _notes_on_folder(installation, found, links)
        elif S_ISREG(mode):
            found = _within_limits(name, iter([(name, real)]), settings.material)
            notes = _check_file(installation, real, name)
            if kind_of(name) == "paper":  # For a folder of them, this would take minutes.
                pages_with_text(real.read_bytes(), name, literature)
        else:
            raise ScholarError(Code.FILE_MISSING, f"{printable(str(path))} is no file or folder.")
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
    material = Material(
        id=f"{slug(name if is_folder else Path(name).stem, 'material')}-{tree.sha256[:8]}",
        name=name,
        kind="folder" if is_folder else kind_of(name) or "notes",
        files=tree,
        size=sum(file.size for file in files),
    )
    return material, notes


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
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{name} holds nothing to import. Hidden files and links do not count.",
        )
    return found


def _notes_on_folder(
    installation: Installation, found: dict[str, Path], links: Sequence[str]
) -> list[str]:
    """Notes on the files of a folder that will not be read. None of them refuses the folder."""
    faults, other = list[str](), list[str]()
    for inside, path in found.items():
        if not is_read_in_a_folder(inside):
            other.append(inside)
            continue
        try:
            _check_file(installation, path, inside)
        except ScholarError as error:
            faults.append(f"Kept, but it will not be read: {error.message}")
    notes = faults[:_NAMED]
    if len(faults) > _NAMED:
        notes.append(f"{len(faults) - _NAMED:,} more files cannot be read.")
    if other:
        notes.append(f"Kept, but of a kind that is not read in a folder: {_some(other)}.")
    if links:
        notes.append(f"Left out, as links that leave the folder: {_some(links)}.")
    return notes


def _check_file(installation: Installation, path: Path, name: str) -> list[str]:
    """Refuses a file that cannot be read, and says so if only a part of it will be."""
    settings, kind, size = installation.settings, kind_of(name), path.stat().st_size
    limits = settings.material
    if kind == "bibliography":
        read_bibliography(path, name, settings.manuscript)
        return []
    with path.open("rb") as source:
        if kind != "paper":
            opening_text(source, name, limits)
        elif size > limits.max_pdf_size:
            raise _too_much(name, limits.max_pdf_size.human_readable(), "max_pdf_size")
        elif b"%PDF-" not in source.read(1024):
            raise ScholarError(
                Code.FILE_UNUSABLE,
                f"{name} is not a PDF. A download that needs a login often saves a web page.",
            )
    if kind != "paper" and size > limits.max_text_size:
        most = limits.max_text_size.human_readable()
        return [f"Only the first {most} of {name} will be read (`material.max_text_size`)."]
    return []


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _too_much(name: str, limit: str, setting: str) -> ScholarError:
    return ScholarError(
        Code.LIMIT_EXCEEDED,
        f"{name} is more than {limit}. Import a part of it, or raise the setting "
        f"`material.{setting}`.",
    )
