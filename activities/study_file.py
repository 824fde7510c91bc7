"""Reads `study.toml`. It is light, so the command line can refuse a bad file before start-up."""

from pathlib import Path

from domain.errors import Code, ScholarError
from domain.study import STUDY_FILE, Study, StudyLimits, parse_study


def read_study(folder: Path, limits: StudyLimits) -> Study:
    path = folder / STUDY_FILE
    if not folder.is_dir():
        raise ScholarError(Code.FILE_MISSING, f"{folder} is not a folder.")
    if not path.is_file():
        raise ScholarError(
            Code.FILE_MISSING, f"{folder} has no {STUDY_FILE}. `scholar init` writes one."
        )
    try:
        with path.open("rb") as file:
            return parse_study(file.read(limits.max_file_size + 1), limits)
    except OSError as error:
        raise ScholarError(Code.FILE_UNUSABLE, f"cannot read {path}: {error.strerror}.") from None
