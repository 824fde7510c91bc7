"""Pins the PI's own writing apart from the code, so that editing it invalidates no run."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from activities.manuscript.includes import Include, includes
from activities.manuscript.markdown import pictures_in
from activities.portable.trees import walk
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode
from domain.core.values import File, Tree
from domain.manuscript.ledger import is_exported
from domain.study.study_file import STUDY_FILE, ManuscriptFiles
from domain.study.submissions import AuthorProse, SectionFile
from outbox.blobs import Blobs

TEX_SOURCES = (".tex", ".sty", ".cls", ".tikz", ".pgf", ".pdf_tex", ".ltx")
_TYPESETTING = (*TEX_SOURCES, ".bib", ".bst", ".bbx", ".cbx", ".clo")
_PICTURES = (".pdf", ".eps", ".png", ".jpg", ".jpeg", ".gif", ".svg")
_PRODUCTS = re.compile(
    r"\.(aux|log|out|pdf|dvi|xdv|bbl|blg|bcf|brf|fls|toc|lof|lot|nav|snm|idx|ind|ilg|spl"
    r"|fdb_latexmk|run\.xml|synctex(\.gz)?(\(busy\))?)$"
)
_PAPER_FOLDERS = re.compile(r"paper|manuscript|tex$|overleaf|report|thesis|draft|docs?$", re.I)
_CODE = re.compile(r"\.(py|r|jl|sh|c|cc|cpp|cu|rs|go|java|js|m)$", re.I)
_FIGURE_FOLDERS = ("fig", "figs", "figure", "figures", "plots")


def pin_writing(
    folder: Path, files: ManuscriptFiles, blobs: Blobs, settings: ManuscriptSettings
) -> tuple[AuthorProse, tuple[Path, ...]]:
    """The pinned writing, and the files that the code snapshot must leave out.

    Only prose, figures and what TeX makes of them are left out. A script or table of data that
    the paper prints is pinned with it, and stays in the snapshot too.
    """
    found = _Writing(folder, settings)
    try:
        sections = tuple(
            SectionFile(name=name, path=found.section(path))
            for name, path in files.sections.items()
        )
        latex = files.latex and found.paper(files.latex)
        if not found.pinned:
            return AuthorProse(), ()
        stored = ((path, blobs.put_file(folder / path)) for path in sorted(found.pinned))
        tree = Tree(files=tuple(File(path=p, sha256=b.sha256, size=b.size) for p, b in stored))
    except (PermissionError, FileNotFoundError) as error:
        name = Path(error.filename).name
        raise ScholarError(Code.FILE_UNUSABLE, f"{name}: {error.strerror}.") from None
    writing = AuthorProse(sections=sections, latex=latex, files=blobs.put_value(tree))
    return writing, tuple(folder / path for path in sorted(found.left_out))


class _Writing:
    """The files of the PI's writing, by path within the study folder."""

    def __init__(self, folder: Path, settings: ManuscriptSettings) -> None:
        self._folder, self._settings = folder, settings
        self._size = 0
        self.pinned: set[str] = set()
        self.left_out: set[str] = set()

    def section(self, written: str) -> str:
        path = self._required("", written, STUDY_FILE)
        limit = self._settings.max_section_size
        if (self._folder / path).stat().st_size > limit:
            raise _too_much(f"{path} is larger than {limit.human_readable()}", "max_section_size")
        text = decode((self._folder / path).read_bytes(), path, Code.INVALID_MANUSCRIPT)
        for line, picture in pictures_in(text, path):
            self._required(posixpath.dirname(path), picture, f"{path}, line {line}")
        return path

    def paper(self, written: str) -> str:
        main = self._required("", written, STUDY_FILE)
        if not re.fullmatch(r"\w[\w .+-]*\.tex", posixpath.basename(main)):
            raise ScholarError(
                Code.INVALID_MANUSCRIPT,
                f"{STUDY_FILE}: `manuscript.latex` is {written}. Name a .tex file whose name has "
                "only letters, digits, spaces and `._+-`.",
            )
        base = posixpath.dirname(main)
        used = self._used_by(main)
        own = set(self._beneath(base)) if self._is_for_the_paper(base) else set()
        folders = {posixpath.dirname(path) for path in used}
        folders |= {posixpath.join(f, name) for f in folders for name in ("figures", "tables")}
        near = {path for folder in folders for path in self._within(folder)}
        stems = {PurePosixPath(p).stem for p in used | own | near if p.endswith(".tex")}
        for path in sorted(used | own | near):
            parent, name = posixpath.split(path)
            is_figure = name.lower().endswith(_PICTURES) and (
                path in used or path in own or posixpath.basename(parent) in _FIGURE_FOLDERS
            )
            if (
                path not in used and _PRODUCTS.search(name) and _PRODUCTS.sub("", name) in stems
            ) or (
                name.endswith((".tex", ".pdf", ".bib", "runs.csv", "--curves.csv"))
                and self._is_exported(path)
            ):
                self.left_out.add(path)
            elif is_figure or name.lower().endswith(_TYPESETTING):
                # Pinned even if no command names it, since a macro may.
                self.left_out.add(path)
                self._pin(path)
            elif path in used:
                self._pin(path)
        ready_made = main.removesuffix(".tex") + ".bbl"
        if ready_made in self.left_out and not any(p.endswith(".bib") for p in self.pinned):
            self._pin(ready_made)
        return main

    def _used_by(self, main: str) -> set[str]:
        base = posixpath.dirname(main)
        used, unread, searched = {main}, [main], [""]
        while unread:
            source = unread.pop(0)
            wanted = []
            # TeX files need not be UTF-8, and only the names in them matter here.
            for include in includes((self._folder / source).read_text("utf-8", "replace")):
                where = f"{source}, line {include.line}"
                self._inside(base, include.name, where)
                if include.suffixes:
                    wanted.append((where, include))
                else:
                    searched.append(include.name)
            for where, include in wanted:
                for path in set(self._matches(base, searched, include)) - used:
                    used.add(self._inside("", path, where))
                    if path.endswith(TEX_SOURCES) and not self._is_exported(path):
                        self._pin(path)
                        unread.append(path)
        return used

    def _matches(self, base: str, searched: list[str], include: Include) -> Iterator[str]:
        """The files that a name may mean. A macro or an argument in it may stand for anything."""
        pattern = re.sub(r"(#+\d|\\[A-Za-z@]+ ?)+", "*", glob.escape(include.name))
        for folder in searched:
            if pattern == "*" and not folder:
                continue
            stem = posixpath.normpath(
                posixpath.join(glob.escape(posixpath.join(base, folder)), pattern)
            )
            for suffix in include.suffixes:
                paths = glob.iglob(stem + suffix, root_dir=self._folder)  # noqa: PTH207
                yield from (path for path in paths if (self._folder / path).is_file())

    def _is_for_the_paper(self, folder: str) -> bool:
        """Whether every picture beneath a folder is a figure, and no input of the code."""
        named = _PAPER_FOLDERS.search(posixpath.basename(folder))
        return bool(folder) and bool(named or not any(map(_CODE.search, self._within(folder))))

    def _within(self, folder: str) -> Iterator[str]:
        place = self._folder / folder
        if place.is_dir() and place.resolve().is_relative_to(self._folder.resolve()):
            files = (entry for entry in os.scandir(place) if entry.is_file(follow_symlinks=False))
            yield from (posixpath.join(folder, entry.name) for entry in files)

    def _beneath(self, folder: str) -> Iterator[str]:
        """The files beneath a folder, but not in a package, an environment or a hidden folder."""
        yield from self._within(folder)
        marks = ("__init__.py", "pyvenv.cfg", "conda-meta")
        for found in walk(self._folder / folder):
            if found.is_folder:
                is_marked = any((found.path / mark).exists() for mark in marks)
                found.enter = not (is_marked or found.base.startswith("."))
            elif found.is_file and found.depth:
                yield posixpath.join(folder, found.name)

    def _is_exported(self, path: str) -> bool:
        file = self._folder / path
        return file.stat().st_size <= self._settings.max_writing_size and is_exported(
            file.read_bytes()
        )

    def _required(self, base: str, written: str, where: str) -> str:
        path = self._inside(base, written, where)
        if not os.path.isfile(self._folder / path):  # noqa: PTH113 (a name may be too long)
            raise ScholarError(Code.FILE_MISSING, f"{where}: there is no file {path}.")
        self._pin(path)
        self.left_out.add(path)
        return path

    def _inside(self, base: str, written: str, where: str) -> str:
        path = posixpath.normpath(posixpath.join(base, written.replace("\0", "")))
        real = Path(os.path.realpath(self._folder / path))
        if path.startswith(("/", "../", "~")) or not real.is_relative_to(self._folder.resolve()):
            raise ScholarError(
                Code.LINK_ESCAPES,
                f"{where}: {posixpath.basename(path)} is named by an absolute path, or is outside "
                "the study folder. Copy it into the folder, and name it by a relative path.",
            )
        return path

    def _pin(self, path: str) -> None:
        if path in self.pinned:
            return
        self.pinned.add(path)
        self._size += (self._folder / path).stat().st_size
        most, largest = self._settings.max_writing_files, self._settings.max_writing_size
        if len(self.pinned) > most:
            raise _too_much(f"with {path}, the paper has over {most:,} files", "max_writing_files")
        if self._size > largest:
            fault = f"with {path}, the paper is larger than {largest.human_readable()}"
            raise _too_much(fault, "max_writing_size")


def _too_much(fault: str, setting: str) -> ScholarError:
    return ScholarError(
        Code.LIMIT_EXCEEDED, f"{fault}. Trim it, or raise the setting `manuscript.{setting}`."
    )
