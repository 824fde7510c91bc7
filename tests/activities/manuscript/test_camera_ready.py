"""Labels, a control of any name, and what a two-column paper takes from the export."""

import csv
import io
import re

import pytest
from pypdf import PdfReader

from domain.core.errors import Code
from domain.process import commands as c
from domain.study.submissions import AuthorProse
from tests.activities.manuscript.papers import Paper, needs_tex, noise, pdflatex, squeezed, text_of
from tests.domain.stories import Story, experiment, refused, submission

LABEL = r"Ours & 50% \bf{x} #1 $a_b$"


def design(ours=LABEL, shift="1", **changes):
    written = {
        "command": ["python", "{@study}/train.py", "--seed", "{seed}", "{set}"],
        "arms": {"plain": {"label": "No shift"}, "s1": {"args": [shift], "label": ours}},
        "matrix": {"set": [{"value": "iris", "label": "Iris flowers"}, "{@home}/wine"]},
        "metrics": [{"name": "acc", "label": "Test accuracy", "better": "higher"}],
    }
    return experiment(**written | changes)


def scores(spec):
    return {"acc": 0.9 + 0.02 * (spec.arm == "s1") + noise(spec.arm, spec.seed) / 500}


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    paper = Paper(tmp_path_factory.mktemp("labelled")).propose(experiment=design()).run(scores)
    more = design(seeds=4, mounts=["{@path/cache-0123abcd}"])
    study = submission(experiment=more).but(
        corpus=paper.project.study.corpus, writing=AuthorProse(deviations_in_appendix=True)
    )
    paper.submit(study, approve=True, amend=True, reason="more power")
    paper.finish_step()
    return paper.run(scores).build()


def test_labels_are_printed_as_typed_and_names_stay_in_the_keys(paper):
    figure = text_of(paper.files["figures/main-acc.pdf"])
    for label in (LABEL, "No shift", "Iris flowers", "Test accuracy"):
        assert squeezed(label) in squeezed(paper.text) and squeezed(label) in squeezed(figure)
    assert not re.search(r"\b(s1|plain|acc)\b", paper.text + figure)
    assert b"{main/iris/s1/acc/effect}" in paper.files["results.tex"]
    rows = csv.DictReader(io.StringIO(paper.files["runs.csv"].decode()))
    assert {(r["arm"], r["arm_label"]) for r in rows} == {("plain", "No shift"), ("s1", LABEL)}
    assert paper.failures() == {}


def test_no_token_is_printed_and_deviations_can_be_an_appendix(paper):
    for path, content in paper.files.items():
        text = text_of(content) if path.endswith(".pdf") else content.decode()
        assert not re.search(r"@(study|home|path)|0123abcd|\bPI\b", text), path
    assert "./train.py" in paper.text and "~/wine" in paper.text
    assert re.search(r"Use of AI.* A Deviations Original plan\..*Amendment 1\.", paper.text)
    assert b"\\appendix\n\\section{Deviations}" in paper.files["manuscript.tex"]


def test_a_figures_text_is_legible_in_one_column_of_two(paper):
    [page] = PdfReader(io.BytesIO(paper.files["figures/main-acc.pdf"])).pages
    sizes = []

    def measure(text, page_matrix, text_matrix, font, size):
        if text.strip():
            sizes.append(abs(size * page_matrix[0] * text_matrix[0]))

    page.extract_text(visitor_text=measure)
    assert min(sizes) * 3.25 * 72 / float(page.mediabox.width) >= 7


@needs_tex
def test_tables_fit_a_two_column_paper_as_floats_and_bare(paper, tmp_path):
    source = r"""\documentclass[twocolumn]{article}\usepackage{graphicx}\input{results}
        \begin{document}\input{tables/main-acc-effects}
        \begin{table}\caption{Mine}\ScholarFit{\input{tables/main-acc-means-tabular}}\end{table}
        \appendix\section{Deviations}\ScholarDeviations\end{document}"""
    done, text = pdflatex(tmp_path, paper.files | {"paper.tex": source.encode()}, "paper")
    assert done.returncode == 0, done.stdout
    assert "Mine" in text and "Ours & 50%" in text and "Iris" in text
    assert not re.search(
        rb"\\caption|\\begin\{table", paper.files["tables/main-acc-means-tabular.tex"]
    )


def test_editing_a_label_costs_no_run_and_no_gate(tmp_path):
    paper = Paper(tmp_path).propose(experiment=design()).run(scores)
    before = paper.project
    paper.submit(submission(experiment=design("Shifted")).but(corpus=before.study.corpus))
    after = paper.project
    assert after.labels_in(1).arm("main", "s1") == "Shifted"
    assert after.draft.targets.prose != before.draft.targets.prose
    assert (after.contracts, after.analysis) == (before.contracts, before.analysis)
    assert after.gates == before.gates and not after.queue

    # A label that comes with other arguments describes runs that were not made.
    paper.submit(submission(experiment=design("Shifted twice", "2")))
    assert paper.project.labels_in(1).arm("main", "s1") == "Shifted"


@pytest.mark.parametrize(
    ("changes", "control"),
    [({}, "plain"), ({"control": "s1"}, "s1"), ({"compare": [["plain", "s1"]]}, "s1")],
)
def test_the_control_runs_first_and_is_held_to_its_expected_value(changes, control):
    metrics = [{"name": "acc", "better": "higher", "expected": 0.5, "tolerance": 0.01}]
    story = Story()
    story.submit(submission(experiment=design(metrics=metrics, **changes)), approve=True)
    story.work(scores)
    assert {job.spec.arm for job in story.project.jobs.values() if job.values} == {control}
    assert story.project.parked.code is Code.BASELINE_MISMATCH
    assert {each.against for each in story.project.contract.comparisons} == {control}
    story.do(c.AcceptBaseline(reason="another split"))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"control": "plan"}, "no arm is named `plan`. Nearest: `plain`"),
        ({"ours": "No shift"}, "two arms would both be shown as 'No shift'"),
        ({"ours": "\beta"}, "holds a control character"),
        ({"arms": {"a": [], "b": {"arg": []}}}, "nearest valid key is `experiment.arms.b.args`"),
        ({"arms": {"a": [], "b": "--x"}}, "`experiment.arms.b` should be a list"),
        ({"matrix": {"set": [{"label": "Iris"}]}}, "`experiment.matrix.set[1].value` is required"),
    ],
)
def test_a_faulty_arm_or_label_is_named(changes, said):
    assert said in refused(Code.INVALID_STUDY, submission, experiment=design(**changes))
