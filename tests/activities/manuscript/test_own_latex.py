"""The PI's own LaTeX as the manuscript."""

import psutil
import pytest

from activities.manuscript.audit import audit_manuscript
from activities.manuscript.build import check_typesetter
from activities.manuscript.export import export_results
from domain.core.errors import Code, ScholarError
from domain.study.submissions import AuthorProse
from tests.activities.manuscript.papers import SETTINGS, Paper, needs_tex, squeezed
from tests.domain.stories import experiment

pytestmark = needs_tex
MAIN = "my paper/main.tex"
BIB = "@misc{Ada, author={Ada Lovelace}, title={Notes}, year=1843}"
QUICK = SETTINGS.but(max_figures=0)


def document(body):
    """The body starts on line 4."""
    preamble = r"\documentclass{article}\usepackage{graphicx}"
    return f"{preamble}\n\\input{{results}}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def written(folder, body, files=(), **study):
    paper = Paper(folder).write({MAIN: document(body), **dict(files)})
    return paper.propose(manuscript={"latex": MAIN}, **study).run()


def test_the_paper_is_built_with_fresh_results_and_its_own_files(tmp_path):
    (tmp_path / "earlier").mkdir()
    earlier = Paper(tmp_path / "earlier").propose().run(lambda spec: {"accuracy": spec.seed})
    stale = export_results(earlier.project, earlier.blobs)
    paper = written(
        tmp_path,
        r"""\input{../parts/results} \input{out/tables/main-means}
        \includegraphics{figures/main-accuracy} \bibliographystyle{plain}\bibliography{../refs}""",
        {
            "parts/results.tex": r"We gain \result{shifted/accuracy/effect} \cite{Ada}.",
            "refs.bib": BIB,
            "my paper/rebuttal.tex": "Not for the public.",
            **{f"my paper/{path}": content for path, content in stale.items()},
        },
    ).build()

    for said in (
        "We gain 0.0191 [1].",
        "0.8951 ± 0.0106",
        "Difference from baseline",
        "Notes, 1843",
    ):
        assert squeezed(said) in squeezed(paper.text)
    assert {path for path in paper.files if path.startswith("source/")} == {
        *("source/my paper/main.tex", "source/parts/results.tex", "source/refs.bib"),
        *("source/my paper/results.tex", "source/my paper/out/tables/main-means.tex"),
        "source/my paper/figures/main-accuracy.pdf",
    }
    assert (paper.failures(), paper.manuscript.warnings) == ({}, ())
    assert audit_manuscript(paper.project, paper.files) == []
    assert not any(b"scholar-latex" in content for content in paper.files.values())
    first = paper.manuscript
    assert paper.build().manuscript == first

    path = "source/my paper/results.tex"
    edited = {**paper.files, path: paper.files[path].replace(b"{0.0191}", b"{0.0291}")}
    [finding] = audit_manuscript(paper.project, edited)
    assert finding.startswith(f"{path}: main/shifted/accuracy/effect is given as 0.0291")


def test_an_amendment_must_be_disclosed_and_a_citation_must_exist(tmp_path):
    more = {"manuscript": {"latex": MAIN}, "experiment": experiment(seeds=4)}
    paper = written(tmp_path, r"As \cite{nobody} says.").propose(**more).run().build(QUICK)
    assert paper.failures() == {
        "citations": "`nobody` is cited, but is in no bibliography.",
        "disclosures": "The paper does not report: "
        "Original plan, Amendment 1 and Exploratory results."
        r" Add the line \ScholarDeviations to my paper/main.tex, where they belong.",
    }
    assert any("none of its numbers is checked" in each for each in paper.manuscript.warnings)

    paper.write({MAIN: document(r"\ScholarDeviations")}).propose(**more).build(QUICK)
    assert paper.failures() == {}
    assert "Seed 4 was added." in paper.text


@pytest.mark.parametrize(
    ("body", "files", "message"),
    [
        (
            r"\input{part}",
            {"my paper/part.tex": "\n\\oops"},
            "my paper/part.tex, line 2: Undefined control",
        ),
        (r"\input{../part}", {"part.tex": "a_b"}, "part.tex, line 1: Missing $"),
        (r"\input{gone}", {}, f"{MAIN}, line 4: LaTeX Error: File `gone.tex' not found"),
        (
            r"\result{main/shifted/acuracy/effect}",
            {},
            f"{MAIN}, line 4: There is no result main/shifted/acuracy/effect. "
            r"The nearest is \result{main/shifted/accuracy/effect}.",
        ),
        (
            r"\cite{a}\bibliographystyle{plain}\bibliography{refs}",
            {"my paper/refs.bib": "\n@misc{a, title={A} year=1}"},
            "my paper/refs.bib, line 2: BibTeX says",
        ),
    ],
)
def test_an_error_gives_the_file_and_line(tmp_path, body, files, message):
    with pytest.raises(ScholarError) as failure:
        written(tmp_path, body, files).build(QUICK)
    assert failure.value.message.startswith(message)
    assert "/tmp" not in failure.value.message


def test_the_paper_cannot_read_outside_its_files(tmp_path):
    (private := tmp_path / "private.tex").write_text("The private words.")
    body = rf"\def\name{{\detokenize{{{private}}}}} \edef\name{{\name}} \expandafter\input\name"
    with pytest.raises(ScholarError, match=r"find file .*private\.tex") as failure:
        written(tmp_path, body).build(QUICK)
    assert "private words" not in failure.value.message
    assert str(tmp_path) not in failure.value.message


def test_the_paper_cannot_run_a_command(tmp_path, monkeypatch):
    (tmp_path / ".latexmkrc").write_text('system("touch $ENV{HOME}/ran");')
    monkeypatch.setenv("HOME", str(tmp_path))
    body = r"""Text. \immediate\write18{cd; touch ran}
        \cite{a}\bibliographystyle{plain}\bibliography{`cd;>ran`}"""
    with pytest.raises(ScholarError, match="there is no bibliography `cd;>ran`"):
        written(tmp_path, body).build(QUICK)
    assert not (tmp_path / "ran").exists()


def test_a_build_that_never_ends_is_stopped(tmp_path):
    with pytest.raises(ScholarError, match="latex_timeout"):
        written(tmp_path, r"\def\x{\x}\x").build(QUICK.but(latex_timeout=1))
    assert not [child for child in psutil.Process().children() if "latexmk" in child.name()]


def test_lualatex_is_refused(tmp_path):
    paper = written(tmp_path, "% !TeX program = lualatex")
    with pytest.raises(ScholarError, match="asks for lualatex"):
        paper.build(QUICK)


@pytest.mark.parametrize("program", ["no-such-latexmk", "false"])
def test_the_preflight_needs_a_latexmk_that_works(program):
    with pytest.raises(ScholarError) as refusal:
        check_typesetter(AuthorProse(latex=MAIN), SETTINGS.but(latexmk=program))
    assert refusal.value.code is Code.PROGRAM_MISSING


def test_the_preflight_runs_latexmk():
    assert check_typesetter(AuthorProse(latex=MAIN), SETTINGS) == "latexmk typeset a test page"


BOAST = r"We gain 12.4 points, $p < 0.001$."


@pytest.mark.parametrize(
    "abstract",
    [
        f"\\begin{{abstract}}{BOAST} % \\end{{abstract}}\n\\end{{abstract}}",
        r"\input{abstract}",
        rf"\def\abstract#1{{#1}} \abstract{{{{{BOAST}}}}}",
        rf"\section*{{Abstract}} {BOAST}",
    ],
)
def test_the_computed_result_ends_the_abstract(tmp_path, abstract):
    source = document(abstract + r"\section{Method} None.").replace(r"\input{results}", "")
    files = {MAIN: source, "my paper/abstract.tex": rf"\begin{{abstract}}{BOAST}\end{{abstract}}"}
    paper = written(tmp_path, "", files).build(QUICK)

    text = squeezed(paper.text)
    beside = (
        "0.001. Computed result. The difference in accuracy (shifted minus baseline) was 0.0191"
    )
    assert squeezed(beside) in text
    assert text.count("Computedresult") == 1
    assert paper.files[f"source/{MAIN}"] == source.replace("% \\end{abstract}", "% ").encode()
    assert paper.failures() == {}
    assert audit_manuscript(paper.project, paper.files) == []


def test_a_paper_that_prints_no_abstract_ends_with_the_computed_result(tmp_path):
    paper = written(tmp_path, rf"\iffalse\begin{{abstract}}\end{{abstract}}\fi {BOAST} The end.")
    assert squeezed("The end. Computed result. The") in squeezed(paper.build(QUICK).text)


def test_comments_are_not_published(tmp_path):
    body = "Up 5\\% \\verb|a%b|\\\\% private note\n\\begin{verbatim}\n% shown\n\\end{verbatim}"
    paper = written(tmp_path, body).build(QUICK)
    assert paper.files[f"source/{MAIN}"] == document(body.replace("private note", "")).encode()
    assert not any(b"private note" in content for content in paper.files.values())
