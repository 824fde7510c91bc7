"""A pytest plugin: with CI=true a skipped test fails the run. Elsewhere `-ra` names each skip."""

import os

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped")
    if skipped and os.environ.get("CI") == "true":
        reporter.write_line(f"\n{len(skipped)} skipped, but CI must run every test.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
