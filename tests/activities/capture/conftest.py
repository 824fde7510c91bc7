import pytest

from activities.programs.locate import find_program
from activities.programs.settings import ProgramSettings
from tests.activities.capture.bench import Bench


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
