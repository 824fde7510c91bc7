"""Numbers that look like results, but that an author typed."""

from dataclasses import replace

import pytest

from domain.core.values import File
from domain.manuscript.typed_results import typed_results
from domain.study.papers import Manuscript
from tests.activities.manuscript.drafted import Drafted
from tests.activities.manuscript.papers import SETTINGS, Paper

NO_FIGURES = SETTINGS.but(max_figures=0)
BOAST = "We gain 12.4 points, p < 0.001."


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """What is listed for a text, as the Markdown or the LaTeX of a finished study."""
    paper = Paper(tmp_path_factory.mktemp("typed")).write({"a.md": "Text."})
    paper.propose(manuscript={"sections": {"abstract": "a.md"}}).run()

    def of(text, name):
        blob = paper.blobs.put(text.encode())
        files = (File(path=f"source/{name}", sha256=blob.sha256, size=blob.size),)
        project = replace(paper.project, manuscript=Manuscript(pdf=blob, files=files))
        return "\n".join(typed_results(project, paper.blobs.read))

    return of


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("a.md", f"First.\r\n\r\n{BOAST}", "line 3: “12.4 points”, “p < 0.001”"),
        ("a.md", "We gain **12**\npoints (*p*&nbsp;=&nbsp;.03).", "“12 points”, “p = .03”"),
        ("a.md", r"It is $97.3\%$, or 1&#50;\.4.", "“97.3%”, “12.4”"),
        ("a.md", "| arm | F1 |\n|--|--|\n| ours | 0,93 |", "“0,93”"),
        ("a.md", "Twelve percent better, 3× faster.", "“Twelve percent”, “3×”"),
        ("a.md", "It won in 20 of 20 seeds, with an accuracy of 97.", "“20 of 20”, “97”"),
        ("a.md", "Each arm gets 5 seeds. Ours gets 97 on the test set.", "line 1: “97”"),
        ("a.md", "Accuracy rose from 81 to 99.", "“81”, “99”"),
        ("a.md", "准确率提高了１２．４个百分点。", "“12.4个百分点”"),
        ("a.md", "![Up 12.4%](plot.png)", "“12.4%”"),
        ("a.tex", r"We gain 12.4~points, $p<10^{-3}$.", "“12.4 points”, “p<10^-3”"),
        ("a.tex", r"\newcommand{\gain}{12.4} \SI{97}{\percent}", "“12.4”, “97 %”"),
        ("a.tex", r"\title{Up 12\%} ours & \textbf{0.93} \\", "“12%”, “0.93”"),
    ],
)
def test_a_typed_result_is_listed_with_its_place(listed, name, text, found):
    assert listed(text, name).startswith(f"{name}, line ")
    assert listed(text, name).endswith(found)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "It gains {{shifted/accuracy/effect}} points (95% CI; p = {{a,0.1/b/p}})."),
        ("a.md", "In 2021, GPT-3.5 and CIFAR-10 had 64 units and 5 seeds [@ada, p. 3.1]."),
        ("a.md", "See Section 3.2 and [it](https://example.org/1.5), at α = 0.05. <!-- 12.4 -->"),
        ("a.tex", r"\result{a,0.1/b/effect}\% \includegraphics[width=0.8\linewidth]{a-0.5} % 12.4"),
        ("a.tex", r"\usepackage[margin=2.5cm]{geometry}\renewcommand{\arraystretch}{1.2}"),
        (
            "a.tex",
            r"\begin{minipage}{.45\textwidth} A\\[0.5em]",
        ),
        ("a.tex", r"\begin{tikzpicture}(1.5,2)\end{tikzpicture}"),
    ],
)
def test_placeholders_names_and_layout_are_not_listed(listed, name, text):
    assert listed(text, name) == ""


def test_a_source_too_long_to_search_is_named(listed):
    assert listed("a" * 2**21, "a.tex") == "a.tex: too long to search"


def test_the_writers_sections_and_the_brief_are_searched_too(tmp_path):
    paper = Drafted(tmp_path).analysed().drafted().build(NO_FIGURES)
    project = replace(paper.project, manuscript=paper.manuscript)
    assert list(typed_results(project, paper.blobs.read)) == [
        "writer/introduction.md, line 1: “37%”",
        "writer/related_work.md, line 1: “0.4 points”",
        "The brief: “2.5%”",
    ]
