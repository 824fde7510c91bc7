"""What the release gate and `verify` say of typed numbers and of dates."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest

from activities.bundles.verify import verify_bundle
from activities.manuscript.pdfs import pages_of
from activities.settings.bundles import BundleSettings
from tests.activities.bundles.copies import signed

CLOCK = "The authors' clock runs against the log"


def clock_notices(path):
    verification = verify_bundle(path, BundleSettings())
    assert verification.failures == ()
    assert any("dates are by the authors' clock" in c.detail for c in verification.checks)
    return [notice for notice in verification.notices if notice.startswith(CLOCK)]


def test_a_typed_result_meets_the_computed_one_and_is_named(lab, tmp_path):
    sections = {"sections": {"abstract": "abstract.md"}}
    study = lab.study("", {"seeds": [1, 2]}, name="Up by 30%", manuscript=sections)
    (study.folder / "abstract.md").write_text("We gain 12.4 points, p < 0.001.")
    id = lab.json("run", study, "--approve")["id"]
    gate = lab.scholar("gate", "show", id).stdout
    lab.scholar("bundle", id, "--out", tmp_path / "typed.zip")
    said = lab.scholar("verify", tmp_path / "typed.zip").stdout

    for listed in ("The title: “30%”", "abstract.md, line 1: “12.4 points”, “p < 0.001”"):
        assert listed in gate
        assert f"Notice: Typed, and not checked. {listed}." in said
    assert "typed numbers are not checked" in said
    with zipfile.ZipFile(tmp_path / "typed.zip") as bundle:
        text = " ".join(" ".join(pages_of(bundle.read("manuscript/manuscript.pdf"))).split())
    assert "p < 0.001. Computed result. The difference" in text
    assert "Dates are by the authors’ clock" in text


def test_a_claims_warning_is_at_the_gate_in_the_abstract_and_in_verify(lab, tmp_path):
    study = lab.study("value *= 1 if arm == 'baseline' else 100", {"seeds": [1, 2]})
    id = lab.json("run", study, "--approve")["id"]
    lab.scholar("bundle", id, "--out", tmp_path / "scaled.zip")
    with zipfile.ZipFile(tmp_path / "scaled.zip") as bundle:
        paper = " ".join(" ".join(pages_of(bundle.read("manuscript/manuscript.pdf"))).split())

    warning = "Some values look like fractions"
    said = f"Caution for shifted against baseline on accuracy: {warning}"
    assert said in " ".join(lab.scholar("gate", "show", id).stdout.split())
    assert said in " ".join(verify_bundle(tmp_path / "scaled.zip", BundleSettings()).notices)
    assert f"Caution. {warning}" in paper.partition("Introduction")[0]


def test_honest_dates_get_no_notice(published):
    assert clock_notices(published.path) == []


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_nor_do_those_of_an_earlier_format(release):
    assert clock_notices(Path(__file__).parents[2] / "releases" / release / "bundle.zip") == []


def test_an_event_dated_before_the_one_that_it_follows_is_reported(copy):
    event = next(event for event in copy.events if event["type"] == "AttemptStarted")
    event["time"] = "2020-01-02T03:04:05.000000+00:00"
    [notice] = clock_notices(copy.resealed())
    assert f"event {event['revision']} (AttemptStarted) is dated 2020-01-02 03:04:05 UTC" in notice


@pytest.mark.parametrize(
    ("dates", "said"),
    [
        ({"started_at": "2020-01-02T03:04:05Z"}, "before the approval of contract"),
        ({"ended_at": "2020-01-02T03:04:05Z"}, "before it began"),
        ({"ended_at": "2999-01-02T03:04:05Z"}, "after its result was recorded"),
    ],
)
def test_a_run_whose_dates_run_against_the_log_is_reported(copy, dates, said):
    name = copy.find("runs/*/manifest.json")
    body = json.loads(copy.files[name])["body"]
    body["run"] |= dates
    old = hashlib.sha256(copy.files[name]).hexdigest()
    copy.rewrite(name, signed("manifest", body, copy.key))
    new = hashlib.sha256(copy.files[name]).hexdigest()
    copy.events = json.loads(json.dumps(copy.events).replace(old, new))
    copy.files["analysis.json"] = copy.files["analysis.json"].replace(old.encode(), new.encode())

    [notice] = clock_notices(copy.resealed())
    assert f"job {body['job']} is dated" in notice and said in notice
