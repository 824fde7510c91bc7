"""A path that a user names is missing, or cannot be read. Every Python tells the two apart."""

import pytest

from activities.literature.bibliography import read_bibliography
from activities.settings.manuscript import ManuscriptSettings
from activities.study.study_file import read_study
from activities.teams.subjects import pin_subject
from domain.core.errors import Code
from domain.study.study_file import StudyLimits
from tests.activities.study.test_imports import installed, pin
from tests.domain.stories import refused


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("absent", Code.FILE_MISSING),
        ("file/below", Code.FILE_MISSING),
        ("loop", Code.FILE_MISSING),
        pytest.param("x" * 300, Code.FILE_UNUSABLE, id="too long"),
    ],
)
def test_every_reader_gives_the_same_cause(tmp_path, name, code):
    installation, path = installed(tmp_path), tmp_path / name
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")

    refused(code, pin, installation, path)
    refused(code, pin_subject, installation, path)
    refused(code, read_study, path, StudyLimits())
    refused(code, read_bibliography, path, name, ManuscriptSettings())


def test_a_name_with_a_nul_is_missing(tmp_path):
    refused(Code.FILE_MISSING, read_bibliography, tmp_path / "a\0b", "a", ManuscriptSettings())
