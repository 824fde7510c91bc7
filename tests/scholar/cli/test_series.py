"""A study whose results are points of logged curves, from its first job to a verified bundle."""

import csv
import zipfile

from cryptography.hazmat.primitives import serialization

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from tests.activities.bundles.copies import Copy, Published
from tests.lab import eventually
from tests.scholar.cli.test_iterating import text_of

BODY = """\
Path("logs").mkdir()
with open("logs/metrics.csv", "w", buffering=1) as log:
    log.write("step,acc,val_loss,val_f1\\n")
    for step, gain, loss, f1 in [(10, 0, 3, 1), (20, .01, 1, 2), (30, .03, 2, 3), (40, .02, 4, 9)]:
        log.write(f"{step},{value + gain},{loss},{f1}\\n")
        step == 20 and hold("hold")
"""
FILE = {"file": "logs/*.csv"}
ACCURACY = {"name": "accuracy", "label": "Test accuracy", "better": "higher", "key": "acc", **FILE}
LOSS = {"name": "val_loss", "better": "lower", "test": False, **FILE}


def test_a_rule_is_frozen_stated_and_verified_and_a_changed_one_needs_no_run(lab, tmp_path):
    metrics = [LOSS, ACCURACY | {"select_by": "val_loss"}]
    study = lab.study(BODY, {"metrics": metrics, "seeds": [1, 2]}, release={"rerun": "one"})
    (study.desk / "hold").touch()
    id = lab.submit(study)
    eventually(lambda: study.starts)
    job = next(j["id"] for j in lab.get(f"projects/{id}/jobs") if j["status"] == "running")
    route = f"projects/{id}/jobs/{job}/series"
    eventually(lambda: lab.get(route)["series"][0]["count"] == 2)
    live = lab.json("series", id, job, "--metric", "val_loss")
    assert live["status"] == "running"
    assert [(s["steps"], s["values"]) for s in live["series"]] == [([10, 20], [3, 1])]
    (study.desk / "hold").unlink()
    status = lab.json("wait", id)

    [first] = lab.json("claims", id)
    curve = lab.get(route, metric="accuracy")["series"][0]["values"]
    assert lab.get(f"projects/{id}/jobs/{job}")["values"] == {"val_loss": 4, "accuracy": curve[1]}
    assert first["confirmatory"] and first["p_adjusted"] == first["p"]
    paper = text_of(status["pdf"])
    assert "the value at the step where val_loss was lowest" in paper
    assert "val_loss as descriptive" in paper and "learning curves" in paper

    runs = len(study.starts)
    f1 = {"name": "val_f1", "better": "higher", "test": False, **FILE}
    study.edit({"metrics": [LOSS, ACCURACY | {"reduce": "max"}, f1]})
    status = lab.json("run", study, "--amend", "--approve")

    assert len(study.starts) == runs
    values = lab.get(f"projects/{id}/jobs/{job}")["values"]
    assert values == {"val_loss": 4, "accuracy": curve[2], "val_f1": 9}
    second, earlier = lab.get(f"projects/{id}/claims", all=True)
    assert (second["verdict"], earlier["verdict"]) == ("exploratory", first["verdict"])
    assert earlier["pairs"] == first["pairs"] != second["pairs"]
    assert "the best of a tested metric" in text_of(status["pdf"])

    for _ in ("written", "replaced"):
        lab.scholar("export", id, "--out", tmp_path)
    assert (tmp_path / "figures/main-accuracy--curves.pdf").exists()
    rows = csv.DictReader((tmp_path / "figures/main-val_loss--curves.csv").read_text().splitlines())
    assert [float(row["mean"]) for row in rows if row["arm"] == "baseline"] == [3, 1, 2, 4]
    assert f"runs/{job}/series.npz" in zipfile.ZipFile(status["bundle"]).namelist()
    lab.scholar("bundle", id, "--anonymous", "--out", tmp_path / "blind.zip")
    assert lab.json("verify", tmp_path / "blind.zip")["ok"]

    key = serialization.load_pem_private_key(lab.home.signing_key.read_bytes(), None)
    copy = Copy(Published(id, study, status["bundle"], key), tmp_path / "forged.zip")
    copy.payloads("ContractApproved")[1]["contract"]["rereadings"][0]["value"] += 1
    assert "its rule gives" in " ".join(verify_bundle(copy.resealed(), BundleSettings()).failures)
