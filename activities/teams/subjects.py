"""Pins a folder or a manuscript for review. It reads nothing outside what was named."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from activities.files.git import Git
from activities.files.repositories import FolderRules
from activities.files.snapshots import CodeSnapshot
from activities.installation.installation import Installation
from activities.manuscript.includes import includes
from activities.portable.inspection.paths import is_environment, mode_of, printable
from activities.settings.teams import TeamSettings
from activities.teams.texts import SubjectBuilder, is_secret_file
from domain.core.errors import Code, ScholarError
from domain.teams.requests import Cause, ReviewSubject
from outbox.disk import require_space

_TEX_PARTS = (".tex", ".bib")
_REFUSALS: dict[Cause, tuple[Code, str]] = {
    "secret": (Code.FILE_UNUSABLE, "is named like a file of secrets, and is never sent to a model"),
    "too large": (Code.LIMIT_EXCEEDED, "is larger than the setting `teams.max_file_size`"),
    "not text": (Code.FILE_UNUSABLE, "is not UTF-8 text. Save it as UTF-8, or export it as a PDF"),
    "unreadable": (
        Code.FILE_UNUSABLE,
        "gives no text. It may be locked, damaged or a scan. Review its source, or run OCR on it",
    ),
}


def pin_subject(
    installation: Installation, path: Path, git_variables: Mapping[str, str] | None = None
) -> ReviewSubject:
    real, home = Path(os.path.realpath(path)), installation.home.root.resolve()
    name = printable(real.name) or "/"
    if (real.is_relative_to(home) and not real.is_relative_to(installation.home.papers)) or (
        os.path.isdir(real) and is_secret_file(f"{name}/file")  # noqa: PTH112
    ):
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} holds keys, and is never sent to a model.")
    texts = SubjectBuilder(installation.blobs, installation.settings.teams)
    try:
        if S_ISDIR(mode := mode_of(real)):
            timeout = installation.settings.snapshot.program_timeout
            git = Git(os.environ.get("PATH", ""), timeout, git_variables)
            opening = _take_folder(installation, texts, real, git)
        elif S_ISREG(mode):
            opening = _take_manuscript(texts, real)
        else:
            raise ScholarError(Code.FILE_MISSING, f"{printable(str(path))} is no file or folder.")
    except OSError as error:
        culprit = printable(str(error.filename or real))
        raise ScholarError(
            Code.FILE_UNUSABLE, f"{culprit} cannot be read: {error.strerror}."
        ) from None
    if not any(file.size for file in texts.files.values()):
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{name} holds no text to review. Ignored files, secrets and earlier reports do not "
            "count.",
        )
    return texts.subject(name, opening)


def _take_folder(
    installation: Installation, texts: SubjectBuilder, folder: Path, git: Git
) -> list[str]:
    """Adds a folder's files and names its README. Limits are checked before any is stored."""
    settings = installation.settings
    if is_environment(folder):
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{printable(folder.name)} is a Python environment. Name the folder of the work.",
        )
    home = installation.home.root.resolve()
    listed = CodeSnapshot(folder, {home}, (), git, settings.snapshot).listing()
    sizes = _within_limits(listed, settings.teams)
    require_space(home, settings.jobs.min_free_space)
    for name in sorted(sizes, key=lambda name: (name.count("/"), name)):
        if (folder / name).is_symlink():
            texts.omit(printable(name), "link")
        else:
            texts.take(printable(name), sizes[name], (folder / name).read_bytes)
    # The listing passes over `.env` files. One that was committed is worth a finding.
    for name in FolderRules(folder, git).tracked():
        if is_secret_file(name) and (folder / name).is_file():
            texts.omit(printable(name), "secret")
    return [name for name in texts.files if re.fullmatch(r"(?i)readme(\.\w+)?", name)][:1]


def _within_limits(listed: Iterator[tuple[str, int]], limits: TeamSettings) -> dict[str, int]:
    sizes, counts, shares = dict[str, int](), Counter[str](), Counter[str]()
    for name, size in listed:
        sizes[name], top = size, name.partition("/")[0]
        counts[top] += 1
        shares[top] += size if size <= limits.max_file_size else 0
        if len(sizes) > limits.max_files:
            raise _too_large(f"{limits.max_files:,} files (`teams.max_files`)", counts)
    if shares.total() > limits.max_total_size:
        most = limits.max_total_size.human_readable()
        raise _too_large(f"{most} (`teams.max_total_size`)", shares)
    return sizes


def _too_large(limit: str, shares: Counter[str]) -> ScholarError:
    [(largest, _)] = shares.most_common(1)
    return ScholarError(
        Code.LIMIT_EXCEEDED,
        f"the folder is more than {limit}, most of all in {printable(largest)}. "
        "Review a part of it, or list what needs no review in a .gitignore.",
    )


def _take_manuscript(texts: SubjectBuilder, file: Path) -> list[str]:
    """Adds a manuscript, with the LaTeX and bibliographies it names, in reading order."""
    folder, unread, seen = file.parent, [file.name], set[str]()
    while unread:
        if (name := unread.pop()) in seen:
            continue
        seen.add(name)
        path = Path(os.path.realpath(folder / name))
        if not path.is_relative_to(folder) or is_secret_file(str(path.relative_to(folder.parent))):
            texts.omit(printable(name), "link" if name != file.name else "secret")
            continue
        text = texts.take(printable(name), path.stat().st_size, path.read_bytes)
        if name.lower().endswith(".tex"):
            unread += reversed(list(_parts(text, folder)))
    if cause := texts.omissions.get(printable(file.name)):
        code, fault = _REFUSALS[cause]
        raise ScholarError(code, f"{printable(file.name)} {fault}.")
    return sorted(texts.files, key=lambda name: name.endswith(".bib"))


def _parts(source: str, folder: Path) -> Iterator[str]:
    searched = [""]
    for include in includes(source):
        if not include.suffixes:
            searched.insert(0, include.name)
        names = (
            posixpath.normpath(posixpath.join(base, include.name + suffix))
            for base in searched
            for suffix in include.suffixes
        )
        parts = (n for n in names if n.endswith(_TEX_PARTS) and os.path.isfile(folder / n))  # noqa: PTH113
        if part := next(parts, None):
            yield part
