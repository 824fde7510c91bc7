"""One study whose numbers are easy to round wrongly, read on every surface."""

import re

import pytest
from pypdf import PdfReader

SCRIPT = """import sys
scores = {"baseline": [0.99994, 0.99996, 0.99998], "near": [0.999951, 0.99998, 1.000009]}
print("score:", scores[sys.argv[2]][int(sys.argv[1]) - 1])
"""


@pytest.fixture(scope="module")
def close(lab):
    metric = {"name": "score", "better": "higher", "pattern": r"score: (\S+)"}
    experiment = {"seeds": 3, "metrics": [metric], "mounts": [], "env": {}}
    experiment["command"] = ["python", "train.py", "{seed}"]
    experiment["arms"] = {"baseline": ["baseline"], "near": ["near"]}
    study = lab.study("", experiment)
    (study.folder / "train.py").write_text(SCRIPT)
    study.id = lab.finish(study)
    return study


def page(lab, path):
    """The words of a page of the console."""
    response = lab.request("GET", f"../{path}")
    assert response.status_code == 200
    return " ".join(re.sub(r"<[^>]*>", " ", response.text).replace("−", "-").split())


def test_a_claim_reads_the_same_everywhere(lab, close):
    [claim] = lab.json("claims", close.id)
    pdf = PdfReader(lab.json("status", close.id)["pdf"])
    paper = " ".join(" ".join(each.extract_text() for each in pdf.pages).split())
    chat = lab.post("chat", text="/claims", project_id=close.id)["assistant_text"]

    shown = [claim["printed"][name] for name in ("effect", "ci_low", "ci_high", "p")]
    assert shown == ["0.000020", "-0.000002", "0.000042", "0.061"]
    assert re.search(r"\+{} +{} to {} +{}".format(*shown), lab.scholar("claims", close.id).stdout)
    assert "+{} [{}, {}] {}".format(*shown) in page(lab, f"projects/{close.id}/results")
    assert "{} [{}, {}] {}".format(*shown) in paper.replace("−", "-")
    assert f"+{shown[0]} (inconclusive)" in chat


def test_scores_close_to_one_are_told_apart(lab, close):
    runs = f"projects/{close.id}/runs?contract=1&experiment=main&metric=score&arm=near"
    results = page(lab, f"projects/{close.id}/results")

    assert "baseline score 0.999960" in results and "near score 0.999980" in results
    assert "0.999951 0.99998 1.00001" in page(lab, f"projects/{close.id}/jobs")
    assert "2 0.99998 0.99996 +2e-5" in page(lab, f"{runs}&against=baseline")
    assert "1 0.999951 2 0.99998" in page(lab, runs)
    assert {"0.99996", "0.99998"} <= set(lab.scholar("jobs", close.id).stdout.split())
