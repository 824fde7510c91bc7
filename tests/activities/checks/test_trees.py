"""Checks of code that lies in no folder. Each task notes its start on the mount `shared`."""

import pytest

from activities.checks.trees import check_tree
from activities.installation.installation import Installation
from activities.settings.work import WorkSettings
from domain.checks.receipts import Receipt
from domain.core.signatures import Signed, is_authentic
from domain.core.values import File, Tree

MAKEFILE = """\
lint:
\techo lint >> shared/starts
test:
\techo test >> shared/starts
\twhile test -e shared/hold; do sleep 0.02; done
\tpython -c 'import sys, model; print(sys.prefix); assert model.SIZE == 2'
"""


class Crash(Exception):
    pass


class Engineer:
    def __init__(self, bench):
        self.bench, self.shared = bench, bench.folder / "shared"
        self.shared.mkdir()
        bench.write({"Makefile": MAKEFILE, "model.py": "SIZE = 2\n"})
        plan, self.site = bench.capture(mounts=["shared"])
        self.design, self.start = plan.experiments[0], plan.code

    @property
    def installation(self):
        """A new one each time, as after a restart."""
        settings = WorkSettings(jobs=self.bench.settings, programs=self.bench.programs)
        return Installation(self.bench.home, settings)

    @property
    def starts(self):
        path = self.shared / "starts"
        return sorted(path.read_text().split()) if path.exists() else []

    def edited(self, changes):
        blobs = self.bench.blobs
        files = {file.path: file for file in blobs.read_value(self.start, Tree).files}
        for path, text in changes.items():
            files[path] = text and File(path=path, **dict(blobs.put(text.encode())))
        return blobs.put_value(Tree(files=tuple(f for _, f in sorted(files.items()) if f)))

    def check(self, changes=None, is_wanted=lambda: True):
        given = (self.installation, "study-1", self.edited(changes or {}), self.design, self.site)
        return check_tree(*given, manifests_from=self.start, is_wanted=is_wanted)


@pytest.fixture
def engineer(bench):
    return Engineer(bench)


def test_a_tree_is_checked_once_in_the_designs_python_with_receipts_for_the_project(engineer):
    passed, broken = engineer.check(), engineer.check({"model.py": "SIZE = 3\n"})

    assert (passed.verdict, passed.reasons) == ("passed", ())
    assert broken.verdict == "failed"
    assert broken.reasons == ("TASK_FAILED: make:test: it ended with exit status 2.",)
    assert {t.id: t.outcome for t in broken.tasks} == {"make:lint": "passed", "make:test": "failed"}
    blobs, key = engineer.bench.blobs, engineer.installation.key.public_key()
    assert b"AssertionError" in blobs.read(broken.tasks[1].log)
    assert b"~/env\n" in blobs.read(passed.tasks[1].log)
    signed = blobs.read_value(passed.tasks[1].receipt, Signed)
    receipt = Receipt.model_validate(signed.body)
    assert is_authentic(signed, "receipt", key)
    assert (receipt.project, receipt.source_after) == ("study-1", passed.source)
    # Going back to an earlier tree finds its own receipts, not the latest ones.
    assert engineer.check() == passed
    assert engineer.starts == ["lint", "lint", "test", "test"]


def test_after_a_crash_it_attaches_and_after_a_cancel_it_runs_only_what_is_left(engineer):
    (engineer.shared / "hold").touch()

    def crash_in_the_test():
        receipts = engineer.installation.record.entries("checks/study-1")
        if "test" in engineer.starts and any(entry.type == "TaskEnded" for entry in receipts):
            raise Crash
        return True

    for _ in range(2):
        with pytest.raises(Crash):
            engineer.check(is_wanted=crash_in_the_test)
    cancelled = engineer.check(is_wanted=lambda: False)
    assert (cancelled.verdict, engineer.starts) == ("pending", ["lint", "test"])

    (engineer.shared / "hold").unlink()
    assert engineer.check().verdict == "passed"
    assert engineer.starts == ["lint", "test", "test"]


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({"Makefile": MAKEFILE.partition("test:")[0]}, "passed", "TASK_REMOVED: make:test"),
        (
            {"Makefile": MAKEFILE.replace("\tpython", "\t-python")},
            "passed",
            "TASK_CHANGED: make:test",
        ),
        ({"Makefile": f"SHELL = true\n{MAKEFILE}"}, "passed", "TASK_CHANGED: make:test"),
        ({"scholar-checks.toml": "tasks.'make:test'.automatic = false"}, "passed", "TASK_REMOVED"),
        ({"scholar-checks.toml": "outputs = ['train.py']"}, "passed", "TASK_CHANGED: make:test"),
        ({"Makefile": None}, "pending", "NO_CHECKS"),
        ({"Makefile": "test:\n  true\n"}, "failed", "INVALID_MANIFEST: Makefile is broken: line 2"),
    ],
)
def test_a_check_cannot_be_weakened_unseen(engineer, changes, verdict, reason):
    found = engineer.check(changes)

    assert found.verdict == verdict
    assert any(given.startswith(reason) for given in found.reasons), found.reasons
    assert "make:test" in found.weakened
