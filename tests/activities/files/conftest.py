import pytest

from activities.core.programs.locate import find_program
from activities.settings.programs import ProgramSettings
from tests.activities.files.bench import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    made = Bench(tmp_path.resolve())
    # Found before HOME moves, so that one download serves every test.
    made.programs = ProgramSettings(bwrap=find_program("bwrap", ProgramSettings()))
    monkeypatch.setenv("HOME", str(made.user))
    yield made
    for attempt in made.attempts:
        made.runner.cancel(attempt.folder)
        made.wait(attempt)
