"""A job's copy has the study folder's file times, and a plan pins them only where they matter."""

import os

import pytest

from activities.files.checks import relocate
from activities.installation.installation import Installation
from activities.settings.work import WorkSettings
from activities.study.pinning import pin_study
from domain.core.values import Tree
from domain.process.project import Project
from domain.study.sites import Site
from domain.study.submissions import draft_of
from tests.activities.files.bench import RUNNERS

MAKE = "make -s weights.txt"
BY_HAND = "if [ params.txt -nt weights.txt ]; then cp params.txt weights.txt; fi"
SHELL = {"command": ["bash", "run.sh"]}


def study(bench, line, *oldest_first):
    files = {"params.txt": "0.9", "weights.txt": "0.5", "README.md": ""}
    bench.write(files | {"run.sh": f"{line}\necho score: $(cat weights.txt)"})
    bench.write({"Makefile": b"weights.txt: params.txt\n\tcp params.txt weights.txt\n"})
    for at, name in enumerate(oldest_first):
        os.utime(bench.folder / name, (1_600_000_000 + at,) * 2)


@RUNNERS
@pytest.mark.parametrize("line", [MAKE, BY_HAND])
@pytest.mark.parametrize(
    ("order", "right"), [(("weights.txt", "params.txt"), 0.9), (("params.txt", "weights.txt"), 0.5)]
)
def test_only_a_stale_target_is_made_again_here_and_elsewhere(bench, runner, line, order, right):
    study(bench, line, *order)
    plan, site = bench.capture(runner=runner, **SHELL)
    assert bench.score(captured=(plan, site)) == right
    (scratch := bench.root / "stranger").mkdir()
    there = relocate(
        plan, bench.blobs, folder=scratch, search_path=bench.search_path, python=None, data={}
    )
    assert bench.score(captured=(plan, there)) == right


def test_touching_a_file_changes_the_plan_only_if_a_target_goes_stale(bench):
    study(bench, MAKE, "params.txt", "weights.txt")
    before, _ = bench.capture(**SHELL)
    assert bench.blobs.read_value(before.code, Tree).older is None
    for name in ("README.md", "run.sh", "weights.txt", "train.py"):
        os.utime(bench.folder / name, (1_700_000_000,) * 2)
    assert bench.capture(**SHELL)[0] == before
    (bench.folder / "params.txt").touch()
    assert bench.capture(**SHELL)[0].code != before.code
    assert bench.blobs.read_value(bench.capture()[0].code, Tree).older is None, "no job runs make"


def test_a_snapshot_from_before_times_were_pinned_holds_until_the_folder_changes(bench):
    study(bench, MAKE, "weights.txt", "params.txt")
    bench.home.root.mkdir(exist_ok=True)
    installation = Installation(bench.home, WorkSettings())

    def pinned(earlier=None):
        p = Project("s", draft=earlier and draft_of(earlier))
        return pin_study(installation, p, bench.folder, bench.study(**SHELL), bench.search_path)

    new = pinned()
    tree, site = bench.blobs.read_value(new.plan.code, Tree), bench.blobs.read_value(new.site, Site)
    old = new.but(
        plan=new.plan.but(code=bench.blobs.put_value(tree.but(older=None))),
        site=bench.blobs.put_value(site.but(facts=None)),
    )
    assert pinned(pinned(old)).plan == old.plan != new.plan
    bench.write({"README.md": "Edited."})
    assert bench.blobs.read_value(pinned(old).plan.code, Tree).older == (("weights.txt",),)
