import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import needs_working


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_a_skip_is_named_and_fails_only_in_ci(tmp_path, ci, status):
    sample = tmp_path / "test_sample.py"
    sample.write_text("import pytest\ndef test_paper(): pytest.skip('needs latexmk')\n")
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-ra", "-p", "tests.skips", sample],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == status
    assert "needs latexmk" in ran.stdout


def test_a_program_that_is_missing_or_broken_is_named_in_the_skip():
    broken = [sys.executable, "-c", "exit('no format file')"]
    assert not needs_working("Python", [sys.executable, "-V"]).args[0]
    for command, cause in ((broken, "no format file"), (["no-such-program"], "no-such-program")):
        mark = needs_working("TeX", [sys.executable, "-V"], command)
        assert mark.args[0] and cause in mark.kwargs["reason"]
