"""Reads `study.toml`. It is light, so the command line can refuse a bad file before start-up."""

from pathlib import Path
from stat import S_ISDIR, S_ISREG

from activities.portable.inspection.paths import mode_of
from domain.core.errors import Code, ScholarError
from domain.study.study_file import STUDY_FILE, Study, StudyLimits, parse_project, parse_study


def read_study(folder: Path, limits: StudyLimits) -> Study:
    return parse_study(_content(folder, limits), limits)


def named_project(folder: Path, limits: StudyLimits) -> str | None:
    return parse_project(_content(folder, limits), limits)


def _content(folder: Path, limits: StudyLimits) -> bytes:
    path = folder / STUDY_FILE
    try:
        if not S_ISDIR(mode_of(folder)):
            raise ScholarError(Code.FILE_MISSING, f"{folder} is not a folder.")
        if not S_ISREG(mode_of(path)):
            raise ScholarError(
                Code.FILE_MISSING, f"{folder} has no {STUDY_FILE}. `scholar init` writes one."
            )
        with path.open("rb") as file:
            return file.read(limits.max_file_size + 1)
    except OSError as error:
        raise ScholarError(Code.FILE_UNUSABLE, f"cannot read {path}: {error.strerror}.") from None
