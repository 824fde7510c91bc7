import csv
import io

import pytest

from activities.manuscript.export import export_results
from domain.core.errors import ScholarError
from domain.manuscript.ledger import is_exported
from tests.activities.manuscript.papers import Paper, gaining, needs_tex, pdflatex, squeezed
from tests.domain.stories import experiment

ARM = '=HYPERLINK("ą") <50%>'


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    design = experiment(
        command=["train", "{set}"],
        matrix={"set": ["iris", "breast_cancer"]},
        arms={"baseline": [], "no shift": [], ARM: []},
        metrics=[{"name": "accuracy", "better": "lower"}],
    )
    paper = Paper(tmp_path_factory.mktemp("export")).propose(experiment=design)
    paper.run(lambda spec: {"accuracy": -gaining(spec)["accuracy"]})
    return export_results(paper.project, paper.blobs)


def paper_with(body):
    links = r"\IfFileExists{hyperref.sty}{\usepackage{hyperref}}{}"
    preamble = rf"\documentclass{{article}}{links}\input{{results}}"
    return {"paper.tex": rf"{preamble}\begin{{document}}{body}\end{{document}}".encode()}


def test_every_file_can_be_told_from_the_pis_own(exported):
    assert {path for path, content in exported.items() if is_exported(content)} == {
        *("results.tex", "runs.csv", "figures/main-accuracy.pdf"),
        *("tables/main-accuracy-means.tex", "tables/main-accuracy-effects.tex"),
        *("tables/main-accuracy-means-tabular.tex", "tables/main-accuracy-effects-tabular.tex"),
    }


def test_the_csv_has_every_run_in_full_and_no_formula(exported):
    rows = list(csv.DictReader(io.StringIO(exported["runs.csv"].decode("utf-8-sig"))))
    assert len(rows) == 18
    assert {row["arm"] for row in rows} == {"baseline", "no shift", f"'{ARM}"}
    first = type("Spec", (), {"arm": "baseline", "seed": 1})
    assert float(rows[0]["value"]) == -gaining(first)["accuracy"]


@needs_tex
def test_macros_and_tables_build_with_plain_pdflatex(exported, tmp_path):
    body = r"""\section{Over \result{iris/baseline/accuracy/n} seeds}
        In math $x = \result{main/breast_cancer/baseline/accuracy/mean}$, and it is
        \result{iris/no
        shift/accuracy/verdict}. \ScholarDeviations
        \input{tables/main-accuracy-means} \input{tables/main-accuracy-effects}"""
    done, text = pdflatex(tmp_path, exported | paper_with(body), "paper")
    assert done.returncode == 0, done.stdout
    for said in ("Over 3 seeds", "x = −0.895", "it is supported", "<50%>", "Original plan."):
        assert squeezed(said) in squeezed(text)


@needs_tex
def test_an_unknown_key_stops_pdflatex(exported, tmp_path):
    done, _ = pdflatex(tmp_path, exported | paper_with(r"\result{no/such}"), "paper")
    assert done.returncode != 0
    assert "There is no result no/such." in done.stdout


def test_there_is_nothing_to_export_before_the_analysis(tmp_path):
    paper = Paper(tmp_path).propose()
    with pytest.raises(ScholarError, match="WRONG_STATE"):
        export_results(paper.project, paper.blobs)
