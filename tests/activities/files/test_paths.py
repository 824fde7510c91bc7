import re

import pytest

from domain.core.errors import Code
from domain.core.values import canonical_json
from tests.activities.files.bench import refused, write


def test_a_plan_holds_no_absolute_path_and_the_site_gives_each_back(bench):
    shared = bench.root / "lab disk"
    write(shared, {"sets/cifar/a": "1", "sets/svhn/a": "2", "weights.pt": ""})
    words = [
        f"--weights={shared}/weights.pt",
        f"{shared}/sets/{{dataset}}",
        f"{bench.folder}/conf.yaml",
        f"+paths=[{bench.user}/a,/scratch/ada/b]",
        "--log=/scratch/ada/run-{seed}.log",
        "file:///scratch/ada/mlruns",
        "/dev/null",
    ]
    plan, site = bench.capture(
        command=[f"{bench.venv}/bin/python", "train.py", *words],
        matrix={"dataset": ["cifar", "svhn"], "table": ["/scratch/ada/t1"]},
        arms={"baseline": [], "other": ["{table}", f"{shared}/other.pt"]},
        data=[f"{shared}/sets/cifar", f"{shared}/sets/svhn"],
        mounts=["~/.cache/models", f"{shared}/cache"],
        env={"HF_HOME": "~/.cache/models", "PYTHONPATH": f"src:{bench.folder}/lib"},
    )
    design = plan.experiments[0]
    published = canonical_json(plan) + bench.blobs.read(design.environment.description)
    assert not re.search(
        rb'["=:,\[ ]/\w|\bada\b|scratch|' + re.escape(bytes(bench.root)), published
    )
    assert [pin.path for pin in design.data] == ["{@data/cifar}", "{@data/svhn}"]
    assert [site.reveal(word) for word in design.command[2:]] == words
    assert site.reveal(design.env["HF_HOME"]) == f"{bench.user}/.cache/models"


@pytest.mark.parametrize(
    "word", ["org/model", "https://example.org/a/b", "1/2", "/", "${run}/x", "~old_key", "a ~ b"]
)
def test_what_only_looks_like_a_path_passes_unchanged(bench, word):
    plan, _ = bench.capture(command=["python", "train.py", word])
    assert plan.experiments[0].command[2] == word


def test_another_unpinned_path_is_another_run(bench):
    inputs = {
        bench.capture(env={"W": f"/scratch/{version}/weights.pt"})[0].inputs("main", "", "other", 7)
        for version in ("v1", "v2", "v1")
    }
    assert len(inputs) == 2


def test_a_new_experiment_leaves_the_first_as_it_was(bench):
    write(bench.user, {"a/train/x": "1", "b/train/x": "2"})
    first = {"data": ["~/a/train"], "env": {"OTHER": "~/b/train"}}
    before, _ = bench.capture(experiments={"one": first})
    after, site = bench.capture(experiments={"one": first, "two": {"data": ["~/b/train"]}})
    assert after.design("one") == before.design("one")
    assert site.sources[after.design("two").data[0].path] == f"{bench.user}/b/train"


def test_a_path_through_a_link_to_the_study_is_the_study(bench):
    (bench.root / "short").symlink_to(bench.folder)
    plan, _ = bench.capture(command=["python", f"{bench.root}/short/train.py"])
    assert plan.experiments[0].command[1] == "{@study}/train.py"


@pytest.mark.parametrize(
    "places",
    [
        {"data": ["."]},
        {"mounts": ["/"]},
        {"mounts": ["~/.scholar/keys"]},
        {"data": "d", "mounts": "d/"},
    ],
)
def test_places_that_would_undo_the_pinning_are_refused(bench, places):
    with refused(Code.INVALID_STUDY):
        bench.capture(**places)
