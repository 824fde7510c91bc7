"""Each check of review, and of the audit that `verify` makes, can fail."""

import json
from dataclasses import replace

import pytest

from activities.manuscript.audit import audit_manuscript
from domain.literature.works import Corpus
from domain.study.submissions import draft_of
from tests.activities.manuscript.papers import WORKS, Paper

EFFECT = "main/shifted/accuracy/effect"


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Paper(tmp_path_factory.mktemp("review")).propose(WORKS).run().build()


def test_a_run_that_is_not_accepted_evidence_fails(paper):
    analysis = paper.project.analysis
    first, second, *rest = analysis.evidence
    evidence = (second.but(manifest="0" * 64), *rest)
    [(check, detail)] = paper.failures(analysis=analysis.but(evidence=evidence)).items()
    assert check == "evidence"
    assert first.job in detail and second.job in detail


def test_a_claim_that_the_runs_or_the_paper_do_not_bear_out_fails(paper):
    [claim] = paper.project.analysis.claims
    forged = claim.but(effect=0.5, pairs=(claim.pairs[0].but(value=1), *claim.pairs[1:]))
    detail = paper.failures(analysis=paper.project.analysis.but(claims=(forged,)))["evidence"]
    assert f"job {claim.pairs[0].job} did not record" in detail
    assert f"{EFFECT} is given as 0.0191" in detail


def test_a_citation_outside_the_corpus_fails(paper):
    study = paper.project.study.but(corpus=paper.blobs.put_value(Corpus(references=WORKS[:1])))
    assert paper.failures(draft=draft_of(study)) == {
        "citations": "`survey` is cited, but is in no bibliography."
    }


def test_a_dropped_seed_that_is_not_reported_fails(paper):
    id, job = next(iter(paper.project.jobs.items()))
    jobs = {**paper.project.jobs, id: job.but(dropped="unlucky")}
    assert paper.failures(jobs=jobs) == {
        "disclosures": "The paper does not report: Dropped seed 1."
    }


def test_a_pdf_that_is_broken_or_lacks_the_results_fails(paper):
    def failures(content):
        return paper.failures(manuscript=paper.manuscript.but(pdf=paper.blobs.put(content)))

    assert "does not open" in failures(b"%PDF-1.7 and no more")["pdf"]
    other = failures(paper.files["figures/main-accuracy.pdf"])
    assert f"does not show 0.0191, the value of {EFFECT}" in other["pdf"]
    assert "Original plan" in other["disclosures"]


@pytest.mark.parametrize(
    ("path", "old", "new", "finding"),
    [
        (
            "results.tex",
            "{0.0191}",
            "{0.0192}",
            f"{EFFECT} is given as 0.0192, but the runs give 0.0191",
        ),
        ("results.tex", "{0.0191}", "{$-$0.0191}", f"{EFFECT} is given as -0.0191"),
        ("results.tex", "{0.0191}", "{0.02}", "but numbers.json has 0.0191"),
        ("results.tex", "{supported}", "{equivalent}", "verdict is given as equivalent"),
        ("results.tex", "accuracy/p_adjusted}", "accuracy/q}", "q is not a result"),
        ("results.tex", rf"\ScholarDefine{{{EFFECT}}}", "", f"the macro for {EFFECT} is missing"),
        (
            "results.tex",
            rf"\ScholarDefine{{{EFFECT}}}",
            rf"%\ScholarDefine{{{EFFECT}}}",
            "is missing",
        ),
        ("numbers.json", '"0.0191"', '"0.0911"', f"{EFFECT} is given as 0.0911"),
        ("numbers.json", "{", "[", "is damaged"),
        ("manuscript.pdf", "obj", "", "does not open"),
    ],
)
def test_the_audit_names_the_file_and_the_number(paper, path, old, new, finding):
    files = {**paper.files, path: paper.files[path].replace(old.encode(), new.encode())}
    first = audit_manuscript(paper.project, files)[0]
    assert first.startswith(path)
    assert finding in first


def test_the_audit_needs_the_macros(paper):
    files = {path: content for path, content in paper.files.items() if path != "results.tex"}
    assert audit_manuscript(paper.project, files) == ["results.tex is missing."]


def test_the_audit_reads_the_first_format_whatever_the_report_now_says(paper):
    study = paper.project.study.but(name="Another title")
    numbers = {EFFECT: "0.019", "main/shifted/accuracy/p": "2e-3"}
    ledger = {"format": 1, "source": "latex", "citations": [], "disclosures": []}
    files = {
        "manuscript.pdf": paper.files["manuscript.pdf"],
        "numbers.json": json.dumps({**ledger, "numbers": numbers}).encode(),
        "results.tex": rb"""\ScholarDefine{main/shifted/accuracy/effect}{0.019}
            \ScholarDefine{main/shifted/accuracy/p}{2$\times$10\textsuperscript{$-$3}}""",
    }
    assert audit_manuscript(replace(paper.project, draft=draft_of(study)), files) == []
