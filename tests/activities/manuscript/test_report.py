"""The built-in manuscript."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.manuscript.audit import audit_manuscript
from activities.manuscript.build import check_typesetter
from activities.manuscript.fonts import fonts_for
from activities.manuscript.typesetting import typeset
from activities.manuscript.typst_source import typst_source
from domain.literature.works import Author, Reference
from domain.manuscript import document as d
from domain.process import commands as c
from domain.study.submissions import AuthorProse
from tests.activities.manuscript.papers import (
    SETTINGS,
    WORKS,
    Paper,
    gaining,
    needs_tex,
    noise,
    pdflatex,
    squeezed,
    text_of,
)
from tests.domain.stories import experiment, submission

AWKWARD = r"""κ ≤ a_b 50% & more # $ @ \input{x} <label> // -- "q" 'r' `s` *t* [u]"""
NO_FIGURES = SETTINGS.but(max_figures=0)


def test_a_plain_study_gives_a_whole_report_with_the_same_bytes_every_time(tmp_path):
    paper = Paper(tmp_path).propose(WORKS).run().build()

    assert sorted(paper.files) == [
        *("figures/main-accuracy.pdf", "manuscript.pdf", "manuscript.tex", "manuscript.typ"),
        *("numbers.json", "references.bib", "results.tex", "runs.csv"),
        *("tables/main-effects-tabular.tex", "tables/main-effects.tex"),
        *("tables/main-means-tabular.tex", "tables/main-means.tex"),
    ]
    for said in [
        "a paired difference of 0.0191 (95% CI 0.0154 to 0.0227; p = 0.0019)",
        "An improvement of shifted over baseline is supported.",
        "Lovelace and Gödel (1843) [1]",
        "Journal of Examples, 3:666–731, 1843.",
        "The study ran as planned",
        "Linux x86_64, Test CPU, 2 CPUs, 8 GiB (6 runs)",
    ]:
        assert squeezed(said) in squeezed(paper.text)
    assert paper.manuscript.warnings == ()
    assert paper.failures() == {}
    assert not any(
        b"/tmp" in content or b"site-packages" in content for content in paper.files.values()
    )
    first = paper.manuscript
    assert paper.build().manuscript == first


@pytest.mark.parametrize(
    ("metric", "values", "said"),
    [
        ({"better": "lower"}, gaining, "An improvement is contradicted: shifted did worse"),
        ({}, lambda s: {"accuracy": s.seed / 10}, "the arms gave identical results on every seed"),
        ({}, lambda s: {"accuracy": noise(s.arm, s.seed)}, "neither shows a difference nor rules"),
        (
            {"margin": 0.05},
            lambda s: {"accuracy": noise(s.arm, s.seed) / 1000},
            "The arms are equivalent within ±0.05",
        ),
        ({}, lambda s: {"accuracy": gaining(s)["accuracy"] * 1e-9}, "difference of 1.91×10−11"),
        (
            {},
            lambda s: {"accuracy": (1e308 + s.seed * 1e306) * (-1) ** (s.arm == "baseline")},
            "could not be estimated",
        ),
    ],
)
def test_any_outcome_is_reported_as_it_is_and_passes_review(tmp_path, metric, values, said):
    metrics = [{"name": "accuracy", "better": "higher", **metric}]
    paper = Paper(tmp_path).propose(experiment=experiment(metrics=metrics)).run(values)
    paper.build(SETTINGS if "estimated" in said else NO_FIGURES)
    assert squeezed(said) in squeezed(paper.text)
    assert paper.failures() == {}
    assert audit_manuscript(paper.project, paper.files) == []


def test_a_large_matrix_and_a_second_experiment_are_reported_whole(tmp_path):
    wide = experiment(command=["train", "{size}"], matrix={"size": list(range(14))})
    paper = Paper(tmp_path).propose(experiments={"main": wide, "second one": experiment()}).run()
    paper.build(SETTINGS.but(max_figures=1))
    assert "Of 15 comparisons" in paper.text
    assert "size=13" in paper.text
    assert paper.failures() == {}
    assert paper.manuscript.warnings == (
        "Only 1 of 6 figures were drawn (setting `manuscript.max_figures`).",
    )


def test_every_turn_that_a_study_took_is_reported(tmp_path):
    paper = Paper(tmp_path).propose(code="with a leak").run()
    paper.do(c.VoidContract(version=1, reason="the test set leaked"))
    paper.do(c.RequestPilot(study=submission()))
    paper.propose(experiment=experiment(seeds=[4, 5, 6])).run()
    metrics = [{"name": "accuracy", "better": "higher", "expected": 0.5, "tolerance": 0.01}]
    paper.propose(
        experiment=experiment(seeds=[4, 5, 6, 7, 8], metrics=metrics), reason="more power"
    )
    paper.work(gaining).do(c.AcceptBaseline(reason="another split"))
    paper.start(job := paper.startable()[0])
    paper.fail(job)
    paper.do(c.DropJob(job=job, reason="out of memory"))
    paper.run().build(NO_FIGURES)

    for said in [
        "amended twice",
        "We declared it void after 6 runs had finished, for this reason: “the test set leaked.”",
        "The code changed. Seeds 4, 5 and 6 were added. Seeds 1, 2 and 3 were removed.",
        "A later amendment superseded 1 of its comparisons (Table 4)",
        "for this reason: “more power.”",
        "Of its 10 runs, 6 were reused.",
        "The run of shifted with seed 7 failed, and we went on without it: “out of memory",
        "where the plan expected 0.5 ± 0.01. We went on, for this reason: “another split.”",
        "This comparison is exploratory, and confirms nothing.",
        "The study had 1 pilot with 4 runs",
    ]:
        assert squeezed(said) in squeezed(paper.text)
    assert b'"contract2:main/shifted/accuracy/effect"' in paper.files["numbers.json"]
    assert paper.failures() == {}


def test_approval_by_policy_is_reported(tmp_path):
    paper = Paper(tmp_path).propose(mode="full-auto").run().build(NO_FIGURES)
    assert "and no person, approved the scope, idea and plan" in paper.text


def test_a_large_bibliography_is_counted_and_not_listed(tmp_path):
    paper = Paper(tmp_path).propose(WORKS).run().build(NO_FIGURES.but(max_listed_references=1))
    assert "holds 2 works, too many to list" in paper.text
    assert "Lovelace" not in paper.text


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    work = Reference(key="a b%", title=f"Work {AWKWARD}", authors=(Author(family=f"By {AWKWARD}"),))
    metric = {"name": f"Metric {AWKWARD}", "better": "higher", "unit": f"Unit {AWKWARD}"}
    return (
        Paper(tmp_path_factory.mktemp("awkward"))
        .propose(
            (work,),
            name=f"Title {AWKWARD}",
            brief={"problem": "Why?", "authors": [f"Author {AWKWARD}"]},
            experiment=experiment(
                command=["train", "{set}"],
                matrix={"set": [f"Condition {AWKWARD}"]},
                arms={"baseline": [], f"Arm {AWKWARD}": []},
                metrics=[metric],
            ),
        )
        .run(lambda spec: {metric["name"]: gaining(spec)["accuracy"]})
        .build()
    )


FIELDS = ["Title", "Author", "Arm", "Condition", "Metric", "Unit", "Work", "By"]


def test_names_are_printed_as_typed_in_the_pdf_and_its_figure(awkward):
    [figure] = (text_of(pdf) for path, pdf in awkward.files.items() if path.startswith("figures/"))
    for field in FIELDS:
        assert squeezed(f"{field} {AWKWARD}") in squeezed(awkward.text), field
    for field in ("Arm", "Condition", "Metric", "Unit"):
        assert squeezed(f"{field} {AWKWARD}") in squeezed(figure), field
    assert awkward.failures() == {}


@needs_tex
def test_names_are_printed_as_typed_by_pdflatex(awkward, tmp_path):
    done, text = pdflatex(tmp_path, awkward.files, "manuscript", bibtex=True)
    assert done.returncode == 0, done.stdout
    for field in FIELDS:
        assert squeezed(f"{field} {AWKWARD}") in squeezed(text), field
    assert "95% CI 0.0" in text


def test_a_character_with_no_font_is_reported_and_shown(tmp_path):
    paper = Paper(tmp_path).propose(name="Digits 数").run()
    paper.build(NO_FIGURES.but(system_fonts=False))
    assert "Digits [U+6570]" in paper.text
    assert paper.manuscript.warnings[0].startswith("No font has 数 (U+6570)")


@needs_tex
def test_chinese_is_set_in_a_system_font_and_pdflatex_shows_its_code_points(tmp_path):
    if fonts_for("数", system_fonts=True).missing:
        pytest.skip("no Chinese font is installed")
    arms = {"baseline": [], "平移": []}
    paper = Paper(tmp_path).propose(name="数字", experiment=experiment(arms=arms)).run().build()
    assert "数字" in paper.text
    assert "平移" in text_of(paper.files["figures/main-accuracy.pdf"])
    [warning] = paper.manuscript.warnings
    assert "xelatex or lualatex" in warning
    assert b"xelatex or lualatex" in paper.files["manuscript.tex"]
    assert "[U+6570][U+5B57]" in pdflatex(tmp_path / "tex", paper.files, "manuscript")[1]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.text("\\#$@<>*_`[](){}~/=+-\"'.:;?1a \n", min_size=1), min_size=1, max_size=4))
def test_no_text_is_markup_to_typst(parts):
    body = (d.Paragraph(tuple(parts)), d.bullets([tuple(parts)]), d.CodeBlock("".join(parts)))
    source = typst_source(d.Document("".join(parts), (), "", (), body, ()))
    text = text_of(typeset(source, {}, fonts_for("", system_fonts=False), "test"))
    typed = squeezed("".join(parts))
    assert squeezed(text) == f"{typed}Abstract{typed}•{typed}{typed}1"


def test_the_preflight_typesets_a_page():
    assert check_typesetter(AuthorProse(), SETTINGS) == "Typst typeset a test page"


@needs_tex
def test_the_latex_builds_on_a_tex_that_has_only_the_required_packages(
    awkward, tmp_path, monkeypatch
):
    page = rb"\documentclass{article}\usepackage{amsmath,graphicx}\begin{document}A\end{document}"
    pdflatex(tmp_path, {"page.tex": page}, "page", options=["-recorder"])
    found = re.findall(r"INPUT (/.+)", (tmp_path / "page.fls").read_text())
    monkeypatch.setenv("TEXINPUTS", ":".join([".", *set(map(os.path.dirname, found))]))

    done, text = pdflatex(tmp_path, awkward.files, "manuscript", bibtex=True)
    assert done.returncode == 0, done.stdout
    assert not {"lmodern.sty", "booktabs.sty"} & set(re.split(r"[/\s)]", done.stdout))
    for field in FIELDS:
        assert squeezed(f"{field} {AWKWARD}") in squeezed(text), field
