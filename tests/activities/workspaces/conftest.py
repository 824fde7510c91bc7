import pytest

from tests.activities.files.conftest import bench
from tests.activities.workspaces.hands import Hands

__all__ = ["bench"]


@pytest.fixture
def open_workspace(bench):
    """Captures a study with these files, and gives an agent's hands on it."""

    def opened(files=(), protected=(), settings=None, **study):
        bench.write(dict(files))
        plan, site = bench.capture(**study)
        return Hands.on(
            bench.home,
            {"programs": bench.programs, "jobs": bench.settings, **(settings or {})},
            base=plan.code,
            protected=protected,
            design=plan.experiments[0],
            site=bench.blobs.put_value(site),
            exclude=study.get("exclude", ()),
        )

    return opened
