"""A month of small edits to one study, down to a stranger's rerun of its bundle."""

import random
import zipfile
from dataclasses import replace
from pathlib import Path

from activities.bundles.archive import open_archive
from activities.bundles.unread import omission_faults, reuse_faults
from activities.bundles.verify import examine
from activities.settings.bundles import BundleSettings
from domain.study.contracts import UnreadEdits
from tests.scholar.cli.test_iterating import ARMS, text_of

BODY = 'value += len(Path("weights.bin").read_bytes()) * 1e-9'


def test_small_edits_cost_no_runs_and_the_bundle_shows_why(lab):
    study = lab.study(BODY, release={"rerun": "none"})
    for name in ("picture.png", "weights.bin"):
        (study.folder / name).write_bytes(b"\0" + random.Random(name).randbytes(100_000))
    (study.folder / "README.md").write_text("A tpyo.")
    id = lab.finish(study)

    (study.folder / "README.md").write_text("A typo, mended.")
    study.edit({"arms": ARMS | {"blurred": ["2"]}})
    lab.json("run", study, "--amend", "--approve")
    assert len(study.starts) == 9

    study.write_script(f"{BODY}  # A comment.")
    assert "--reason" in lab.refusal("run", study, "--amend", "--keep-runs")
    lab.scholar("run", study, "--amend", "--keep-runs", "--reason", "Only a comment.")
    gate = " ".join(lab.scholar("gate", "show", id).stdout.split())
    assert "changed train.py" in gate and "9 are kept if 3 checks" in gate
    lab.decide(id)
    status = lab.json("wait", id)

    assert len(study.starts) == 12
    assert [claim["verdict"] for claim in lab.json("claims", id)] == ["supported"] * 2
    assert all(words in text_of(status["pdf"]) for words in ("kept 9 runs", "Only a comment."))
    with zipfile.ZipFile(status["bundle"]) as bundle:
        assert bundle.read("code/3/README.md") == b"A typo, mended."
        assert {"code/3/picture.png", "code/3/weights.bin"} & {*bundle.namelist()} == {
            "code/3/weights.bin"
        }
    assert lab.json("verify", status["bundle"], "--rerun")["ok"]
    lab.scholar("bundle", id, "--anonymous", "--out", lab.root / "blind.zip")

    with open_archive(Path(status["bundle"]), BundleSettings()) as archive:
        audit = examine(archive, None)[1]
        p, files, read = audit.project, audit.seal.listing.files, audit.read_blob
        [fault] = omission_faults(p, read, {"code/3/weights.bin": files["code/3/weights.bin"]})
        assert "a run may have used it" in fault
        used = p.jobs[p.contracts[0].jobs[0]].result.footprint.sha256
        claim = UnreadEdits(contract=1, experiment=p.contract.cells[0].experiment, footprint=used)
        forged = replace(p, contracts=(*p.contracts[:2], p.contract.but(unread=(claim,))))
        [fault] = reuse_faults(forged, read, files)
        assert "train.py" in fault
