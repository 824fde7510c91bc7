import os
import subprocess
import sys
from pathlib import Path

import pytest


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
