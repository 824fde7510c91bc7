from dataclasses import replace
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from domain.analysis.evidence import accept_evidence, cited_jobs
from domain.core.errors import Code, ScholarError
from domain.core.signatures import sign
from domain.core.values import Blob, canonical_json, digest
from domain.process import commands as c
from domain.process.manifests import manifest_of
from domain.study.jobs import JobResult
from domain.study.runs import Hardware, Manifest, Run
from tests.domain.stories import approved, blob, experiment, rising, submission

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
OTHER = "f" * 64


def run_all(story, manifests):
    """Runs each job as a worker would, and keeps its signed manifest."""
    while story.action.step:
        story.finish_step()
    while ids := story.startable():
        story.start(ids[0])
        job = story.project.jobs[ids[0]]
        run = Run(
            outcome="succeeded",
            exit_status=0,
            started_at=story.now,
            ended_at=story.now,
            isolation=(),
            hardware=Hardware(system="Linux", machine="x86_64", processor="", cpus=1, memory=1),
            values=rising(job.spec),
            log=blob("log"),
        )
        signed = manifests[ids[0]] = sign("manifest", manifest_of(story.project, job, run), KEY)
        stored = Blob(sha256=digest(signed), size=len(canonical_json(signed)))
        result = JobResult(manifest=stored, log=run.log, values=run.values, seconds=0)
        story.do(c.EndJob(job=ids[0], attempt=job.attempt, outcome="succeeded", result=result))


@pytest.fixture
def ran():
    story, manifests = approved(), {}
    run_all(story, manifests)
    return story, manifests


def rejection(project, manifests):
    with pytest.raises(ScholarError) as raised:
        accept_evidence(project, manifests, KEY.public_key())
    assert raised.value.code is Code.EVIDENCE_REJECTED
    return raised.value.message


def test_a_reused_run_is_evidence_once_under_the_contract_that_it_ran_under(ran):
    story, manifests = ran
    arms = experiment()["arms"] | {"wide": ["--shift", "2"]}
    story.submit(
        submission(experiments={"renamed": experiment(arms=arms)}), amend=True, approve=True
    )
    run_all(story, manifests)
    evidence = accept_evidence(story.project, manifests, KEY.public_key())
    assert len(evidence) == 9
    assert {e.job: e.manifest for e in evidence} == {id: digest(m) for id, m in manifests.items()}


def test_the_runs_of_a_void_contract_are_not_cited(ran):
    story, manifests = ran
    story.submit(submission("mended"), amend=True, approve=True)
    run_all(story, manifests)
    assert len(cited_jobs(story.project)) == 12
    story.do(c.VoidContract(version=1, reason="A bug."))
    assert cited_jobs(story.project) == story.project.contract.jobs


FORGERIES = {
    "project": "another",
    "job": "another",
    "attempt": 2,
    "purpose": "pilot",
    "contract": 2,
    "plan": OTHER,
    "experiment": "another",
    "condition": "size=large",
    "arm": "shifted",
    "seed": 99,
    "inputs": OTHER,
    "code": OTHER,
    "data": {"data": OTHER},
    "environment": OTHER,
    "command": ("true",),
    "runner": "process",
}


@pytest.mark.parametrize("field", sorted(Manifest.model_fields.keys() - {"format", "run"}))
def test_a_signed_manifest_that_departs_from_the_contract_is_named(ran, field):
    story, manifests = ran
    id = cited_jobs(story.project)[0]
    forged = Manifest.model_validate(manifests[id].body).but(**{field: FORGERIES[field]})
    message = rejection(story.project, manifests | {id: sign("manifest", forged, KEY)})
    assert f"job {id} " in message
    assert f"`{field}`" in message


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"values": {"accuracy": 0.99}}, "`values.accuracy`"),
        ({"outcome": "failed"}, "`outcome`"),
        ({"exit_status": 3}, "`exit_status`"),
        ({"log": blob("another")}, "`log`"),
        ({"isolation": ("no network",)}, "not the one that the log recorded"),
    ],
)
def test_a_signed_run_that_departs_from_the_log_is_named(ran, change, named):
    story, manifests = ran
    id = cited_jobs(story.project)[0]
    manifest = Manifest.model_validate(manifests[id].body)
    forged = sign("manifest", manifest.but(run=manifest.run.but(**change)), KEY)
    assert named in rejection(story.project, manifests | {id: forged})


def test_a_clock_that_was_set_back_after_approval_rejects_no_run(ran):
    story, manifests = ran
    late = story.project.contract.but(approved_at=story.now + timedelta(days=1))
    accepted = accept_evidence(
        replace(story.project, contracts=(late,)), manifests, KEY.public_key()
    )
    assert [each.job for each in accepted] == list(cited_jobs(story.project))


def test_a_cell_cannot_cite_another_seeds_run(ran):
    story, manifests = ran
    first, second = story.project.contract.cells
    swapped = story.project.contract.but(cells=(first.but(jobs=first.jobs[::-1]), second))
    assert "`inputs`" in rejection(replace(story.project, contracts=(swapped,)), manifests)


def test_a_manifest_must_be_there_and_signed_as_one_by_our_key(ran):
    story, manifests = ran
    id = cited_jobs(story.project)[0]
    manifest = Manifest.model_validate(manifests[id].body)
    for forged in (
        sign("manifest", manifest, Ed25519PrivateKey.generate()),
        sign("bundle", manifest, KEY),
        manifests[id].but(body=manifests[id].body | {"seed": 7}),
    ):
        assert "`signature`" in rejection(story.project, manifests | {id: forged})
    del manifests[id]
    assert "no manifest" in rejection(story.project, manifests)
