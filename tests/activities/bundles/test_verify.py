import json
import re

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from domain.core.errors import Code, ScholarError
from domain.core.signatures import fingerprint
from domain.core.values import canonical_json
from tests.activities.bundles.copies import Copy, Published, blob_of, signed

RECORDED = [
    "runs/*/metrics.json",
    "runs/*/log.txt",
    "runs/*/manifest.json",
    "manuscript/manuscript.pdf",
    "manuscript/results.tex",
    "code/1/train.py",
    "code/1.json",
    "data/*/data/*/offset.txt",
    "environments/*.json",
    "contracts/1/plan.json",
    "contracts/2/contract.json",
    "analysis.json",
    "replications.json",
    "corpus.json",
]


def other_digit(content):
    return re.sub(rb"[1-8]|\[", lambda m: bytes([m[0][0] + 1]), content, count=1)


def test_a_bundle_verifies_and_names_its_key(published):
    key = fingerprint(published.key.public_key())
    for typed in (None, key, f" {key.removeprefix('SHA256:').upper()}\n"):
        verification = verify_bundle(published.path, BundleSettings(), key=typed)
        assert (verification.ok, verification.key, verification.failures) == (True, key, ())


def test_sealing_an_unchanged_copy_anew_breaks_nothing(copy, failures):
    assert not failures(copy.resealed())


@pytest.mark.parametrize("pattern", [*RECORDED, "README.md", "ro-crate-metadata.json"])
def test_a_changed_file_fails_by_name(copy, failures, pattern):
    name = copy.find(pattern)
    copy.files[name] = other_digit(copy.files[name])
    assert f"{name} has changed" in failures(copy.saved())


@pytest.mark.parametrize("pattern", RECORDED)
def test_a_changed_file_fails_by_name_even_if_the_authors_sign_it(copy, failures, pattern):
    name = copy.find(pattern)
    copy.files[name] = other_digit(copy.files[name])
    assert name in failures(copy.resealed())


@pytest.mark.parametrize(
    "pattern",
    ["runs/*/log.txt", "analysis.json", "events.jsonl", "listing.json", "signing-key.pem"],
)
def test_a_missing_file_fails_by_name(copy, failures, pattern):
    del copy.files[name := copy.find(pattern)]
    assert f"{name} is missing" in failures(copy.saved())


def test_the_authors_cannot_add_or_remove_a_file_by_signing_again(copy, failures):
    copy.files["code/1/sitecustomize.py"] = b"import os"
    assert "code/1/sitecustomize.py was added" in failures(copy.saved())
    assert "code/1/sitecustomize.py was added" in failures(copy.resealed())
    del copy.files[name := copy.find("runs/wide*/metrics.json")]
    assert f"{name} is missing" in failures(copy.resealed())


def test_putting_the_listing_right_breaks_its_signature_and_still_names_the_file(copy, failures):
    copy.files[name := copy.find("runs/*/metrics.json")] = b'{"accuracy": 0.99}'
    found = failures(copy.relist().saved())
    assert "signature of listing.json is not valid" in found
    assert f"{name} is not the file that the event log recorded" in found


def test_a_changed_signature_fails_and_names_no_key(copy):
    listing = json.loads(copy.files["listing.json"])
    copy.files["listing.json"] = canonical_json(listing | {"signature": listing["signature"][::-1]})
    verification = verify_bundle(copy.saved(), BundleSettings())
    assert verification.key is None
    assert [check.name for check in verification.checks if not check.passed] == ["signature"]


def test_another_key_fails_the_pin_and_the_manifests(published, copy, failures):
    path, key = copy.relist(Ed25519PrivateKey.generate()).saved(), published.key.public_key()
    assert "manifest's `signature` is not valid" in failures(path)
    assert f"`--key` asks for {fingerprint(key)}" in failures(path, key=fingerprint(key))
    assert "an empty one" in failures(published.path, key="")


def test_a_changed_or_removed_event_is_named(copy, failures):
    event = next(e for e in copy.events if e["type"] == "GateApproved")
    event["payload"]["by"] = "mallory"
    named = f"events.jsonl: event {event['revision']} (GateApproved) does not match its hash"
    assert named in failures(copy.write_events().saved())
    assert named in failures(copy.relist(copy.key).saved())
    copy.events.remove(event)
    assert "is missing or out of place" in failures(copy.write_events().relist(copy.key).saved())


def test_a_log_that_is_cut_short_fails(copy, failures):
    del copy.events[[e["type"] for e in copy.events].index("EvidenceAnalysed") :]
    assert "does not end with the event that was signed" in failures(copy.write_events().saved())
    assert "ends with no analysis" in failures(copy.resealed())


def test_a_contract_must_have_passed_its_gate(copy, failures):
    del copy.events[[e["type"] for e in copy.events].index("ContractApproved") - 1]
    assert "contract 1 was not approved at a gate" in failures(copy.resealed())


def test_a_run_must_follow_its_contracts_approval(copy, failures):
    types = [event["type"] for event in copy.events]
    at = types.index("ContractApproved")
    approval, copy.events[at - 1 : at + 1] = copy.events[at - 1 : at + 1], []
    copy.events[types.index("AttemptStarted") - 1 : 0] = approval
    assert "began before its contract's approval" in failures(copy.resealed())


def test_a_plan_cannot_be_changed_after_its_approval(copy, failures):
    contract = copy.payloads("ContractApproved")[1]["contract"]
    contract["plan"]["experiments"][0]["alpha"] = 0.2
    copy.files["contracts/2/contract.json"] = canonical_json(contract)
    assert "contract 2 does not hold the plan that it names" in failures(copy.resealed())


def test_a_manifests_values_must_follow_from_its_metrics_file(copy, failures):
    name = copy.find("runs/*-rerun/manifest.json")
    metrics = name.replace("manifest", "metrics")
    copy.files[metrics] = b'{"accuracy": 0.5}'
    body = json.loads(copy.files[name])["body"]
    body["run"]["metrics"] = blob_of(copy.files[metrics])
    found = failures(copy.rewrite(name, signed("manifest", body, copy.key)).resealed())
    assert re.fullmatch(r"runs/\S+: its metrics and log give 0.5 for `accuracy`, .*", found)


def test_a_manifests_values_must_follow_from_its_log(copy, failures):
    name = copy.find("runs/*-rerun/manifest.json")
    log = copy.files[name.replace("manifest.json", "log.txt")] = b"loss: 0.125\n"
    body = json.loads(copy.files[name])["body"]
    [ended] = [payload for payload in copy.payloads("JobEnded") if payload["job"] == body["job"]]
    body["run"]["log"] = ended["result"]["log"] = blob_of(log)
    found = failures(copy.rewrite(name, signed("manifest", body, copy.key)).resealed())
    assert re.fullmatch(r"runs/\S+: its metrics and log give 0.125 for `loss`, .*", found)


def with_claim(copy, change):
    analysis = copy.payloads("EvidenceAnalysed")[-1]["analysis"]
    analysis["claims"][0] |= change(analysis["claims"][0])
    copy.files["analysis.json"] = canonical_json(analysis)
    return copy.resealed()


@pytest.mark.parametrize(("field", "value"), [("verdict", "equivalent"), ("p_adjusted", 1e-9)])
def test_the_analysis_must_follow_from_the_runs(copy, failures, field, value):
    found = failures(with_claim(copy, lambda _: {field: value}))
    assert f"analysis.json: `{field}` of main, shifted, accuracy is {value}, but the runs" in found


def test_rounding_and_wording_may_differ_between_machines_and_releases(copy, failures):
    path = with_claim(copy, lambda c: {"p": c["p"] * (1 + 1e-12), "warnings": ["Older words."]})
    assert not failures(path)


def test_an_edited_macro_fails_even_if_the_log_is_rewritten(copy, failures):
    macro = rb"(\{main/shifted/accuracy/effect\})\{[^}]*\}"
    edited = re.sub(macro, rb"\1{0.9}", copy.files["manuscript/results.tex"])
    found = failures(copy.rewrite("manuscript/results.tex", edited).resealed())
    assert found.startswith("manuscript/results.tex: main/shifted/accuracy/effect is given as 0.9")


def test_the_record_of_a_failed_attempt_cannot_be_forged(lab, published, failures, tmp_path):
    crash = "if (desk / 'crash').exists(): print('accuracy: 0.51'); sys.exit(3)"
    study = lab.study(crash, {"seeds": [1, 2], "parallel": 1})
    (study.desk / "crash").touch()
    lab.settled(id := lab.submit(study))
    (study.desk / "crash").unlink()
    lab.scholar("retry", id)
    real = Published(id, study, lab.json("wait", id)["bundle"], published.key)
    assert failures(Copy(real, tmp_path / "same.zip").resealed()) == ""

    silent = Copy(real, tmp_path / "silent.zip")
    silent.events = json.loads(
        json.dumps(silent.events).replace('"shown": ["accuracy"]', '"shown": []')
    )
    assert "shows accuracy, and the event log does not say so" in failures(silent.resealed())

    edited = Copy(real, tmp_path / "edited.zip")
    name = edited.find("runs/*/attempt-1/manifest.json")
    edited.rewrite(name, edited.files[name].replace(b'"exit_status":3', b'"exit_status":4'))
    assert f"{name}: job " in failures(edited.resealed())


def test_a_log_that_no_project_could_have_written_fails_cleanly(copy, failures):
    copy.payloads("JobEnded")[0]["job"] = "nobody"
    assert "events.jsonl cannot be followed" in failures(copy.resealed())


def test_a_later_format_asks_for_an_upgrade(copy):
    with pytest.raises(ScholarError, match="Upgrade") as raised:
        verify_bundle(copy.relist(copy.key, format=4).saved(), BundleSettings())
    assert raised.value.code is Code.RECORD_TOO_NEW


@pytest.mark.parametrize("is_signed_anew", [False, True])
def test_a_script_with_one_changed_byte_fails(copy, failures, is_signed_anew):
    copy.files["code/1/train.py"] = copy.files["code/1/train.py"].replace(b"0.1 *", b"0.9 *")

    said = failures(copy.relist(copy.key).saved() if is_signed_anew else copy.saved())
    assert said.startswith("code/1/train.py")
