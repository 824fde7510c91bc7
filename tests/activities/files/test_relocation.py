import shutil

import pytest

from activities.files.checks import check_data, environment_differences, relocate
from domain.core.errors import Code
from domain.core.values import File, Tree
from tests.activities.files.bench import RUNNERS, install, make_venv, refused, write
from tests.activities.files.test_environments import install_editable


def elsewhere(bench, plan, python=None, data=None):
    folder = bench.root / "stranger/study"
    folder.mkdir(parents=True, exist_ok=True)
    return relocate(
        plan,
        bench.blobs,
        folder=folder,
        search_path="/usr/bin:/bin",
        python=python,
        data=data or {},
    )


@RUNNERS
@pytest.mark.parametrize(
    "command", [[".venv/bin/python", "train.py"], ["sh", "run.sh"], ["./train.py"]]
)
def test_a_stranger_reruns_with_other_paths_and_another_environment(bench, runner, command):
    local = make_venv(bench.folder / ".venv")
    install(local, "numpy", "2.0")
    install_editable(local, bench.folder / "src/library", "pth")
    script = f"""#!{bench.venv}/bin/python
import library, os, sys
paths = ["small/a", "../beside/a", sys.argv[1] + "/a"]
open(os.environ["CACHE"] + "/note", "w").close()
print("score:", library.VALUE + sum(int(open(path).read()) for path in paths))
"""
    if command == ["./train.py"]:
        install_editable(bench.venv, bench.folder / "src/library", "pth")
        install(bench.venv, "numpy", "2.0")
        script = script.replace(f"{bench.venv}/bin/python", "/usr/bin/env python3")
    bench.write({"train.py": script, "run.sh": '.venv/bin/python train.py "$@"'})
    bench.write({"src/library/__init__.py": "VALUE = 1", "small/a": "20"})
    write(bench.user, {"beside/a": "300", "sets/cifar/a": "4000"})
    plan, _ = bench.capture(
        command=[*command, "~/sets/{dataset}"],
        matrix={"dataset": ["cifar"]},
        data=["small", "../beside", "~/sets/cifar"],
        mounts=["~/cache"],
        env={"CACHE": "~/cache"},
        runner=runner,
    )

    theirs = bench.root / "theirs"
    write(theirs, {"other-name/a": "300", "pool/cifar/a": "4000"})
    write(bench.root, {"stranger/study/small/a": "20"})
    install(make_venv(theirs / "env"), "numpy", "2.1")
    for gone in (bench.folder, bench.venv, bench.user / "beside", bench.user / "sets"):
        shutil.rmtree(gone)
    data = {"../beside": theirs / "other-name", "{@data/cifar}": theirs / "pool/cifar"}
    site = elsewhere(bench, plan, theirs / "env/bin/python", data)

    design = plan.experiments[0]
    check_data(design, site, bench.home, bench.blobs)
    differences = environment_differences(design, site, bench.blobs)
    assert differences == ["library 1.0 is missing", "numpy 2.0 is now 2.1"]
    assert bench.score(captured=(plan, site)) == 4321
    assert not (bench.user / "cache").exists()


def test_data_that_did_not_travel_is_asked_for_and_checked(bench):
    write(bench.user, {"a.csv": "1", "b.csv": "2"})
    plan, _ = bench.capture(data=["~/a.csv"])
    with refused(Code.DATA_MISSING, "{@data/a.csv}", "--data"):
        elsewhere(bench, plan, bench.venv / "bin/python")
    site = elsewhere(
        bench, plan, bench.venv / "bin/python", {"{@data/a.csv}": bench.user / "b.csv"}
    )
    with refused(Code.DATA_CHANGED, "a.csv"):
        check_data(plan.experiments[0], site, bench.home, bench.blobs)


def test_data_that_was_lent_is_never_made_writable(bench):
    write(bench.user, {"people/a": "1"})
    bench.write({"data/a": "1"})
    plan, _ = bench.capture(experiments={"reads": {"data": "data"}, "writes": {"mounts": "data"}})
    with refused(Code.INVALID_REQUEST, "writable"):
        elsewhere(bench, plan, bench.venv / "bin/python", {"data": bench.user / "people"})


def test_a_plan_opens_nothing_of_the_strangers_by_naming_it(bench):
    write(bench.user, {"private/key": "x"})
    private = bench.user / "private"
    bench.write({"train.py": f"import os; print('score:', int(os.path.exists('{private}/key')))"})
    plan, _ = bench.capture()
    for mount in ("{@home}/private", str(private), "../../people/ada/private"):
        altered = plan.but(experiments=(plan.experiments[0].but(mounts=(mount,)),))
        site = elsewhere(bench, altered, bench.venv / "bin/python")
        assert bench.score(captured=(altered, site)) == 0


@pytest.mark.parametrize(
    "entries",
    [
        [("../out", None)],
        [("up", "..")],
        [("in", "."), ("in/file", None)],
        [("a", "."), ("b", "a/..")],
    ],
)
def test_a_snapshot_that_leads_outside_its_copy_is_refused(bench, entries):
    plan, site = bench.capture()
    blob = bench.blobs.put(b"x")
    files = [File(path=path, sha256=blob.sha256, size=1, link=link) for path, link in entries]
    altered = plan.but(code=bench.blobs.put_value(Tree(files=tuple(files))))
    with refused(Code.LINK_ESCAPES):
        bench.run(captured=(altered, site))
