"""The PI's Markdown sections, and the math in them."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from activities.manuscript import formulas
from activities.manuscript.fonts import fonts_for
from activities.manuscript.symbols import SYMBOLS
from activities.manuscript.typesetting import typeset
from domain.core.errors import Code, ScholarError
from tests.activities.manuscript.papers import SETTINGS, WORKS, Paper, needs_tex, pdflatex, squeezed

DISCUSSION = r"""---
tags: draft
---
# What it means

The gain is **{{shifted/accuracy/effect}}** [@lovelace1843, p. 3],
with $p = {{main/shifted/accuracy/p}}$.
It costs $5 or $10.[^cost] <!-- secret --> See [the site](https://example.org/a_b?x=1&y=2#z).
Typed <label> and #read("x") and \input{x} and `{{code}}` stay text.

<!--
another

secret
-->

$$\frac{1}{n} \sum_{i=1}^n x_i$$

## Details

3. third
   - nested

| Arm | Mean |
|:--|--:|
| control | {{baseline/accuracy/mean}} |

![A *blue* picture](fig%20one.png)

![](../shapes.svg)

[^cost]: In tokens.
"""
SAID = [
    "What it means",
    "The gain is 0.0191 [1, p. 3]",
    "It costs $5 or $10.",
    "In tokens.",
    r"<label> and #read(“x”) and \input{x} and {{code}} stay text.",
    "3. third",
    "control 0.8951",
    "A blue picture",
    "drawn words",
    "Our own abstract.",
]
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="200" height="40">
<text y="20">drawn words</text></svg>"""


def built(folder, text, **files):
    paper = Paper(folder).write({"paper/d.md": text, "a.md": "Our own abstract.", **files})
    sections = {"discussion": "paper/d.md", "abstract": "a.md"}
    return (
        paper.propose(WORKS, {"sections": sections})
        .run()
        .build(SETTINGS.but(max_figures=0, max_listed_references=1))
    )


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    Image.new("RGB", (1600, 400), "lightblue").save(png := io.BytesIO(), "PNG")
    files = {"paper/fig one.png": png.getvalue(), "shapes.svg": SVG}
    saved = "\ufeff" + DISCUSSION.replace("\n", "\r\n")
    return built(tmp_path_factory.mktemp("markdown"), saved, **files)


def test_the_pdf_holds_the_prose_with_results_and_citations_filled_in(paper):
    for said in SAID:
        assert squeezed(said) in squeezed(paper.text)
    for unsaid in ("secret", "draft", "A survey", "We tested the hypothesis"):
        assert unsaid not in paper.text
    assert paper.failures() == {}


@needs_tex
def test_the_latex_holds_the_same(paper, tmp_path):
    done, _ = pdflatex(tmp_path, paper.files, "manuscript", bibtex=True)
    assert done.returncode == 0, done.stdout
    _, text = pdflatex(tmp_path, {}, "manuscript")
    for said in SAID:
        assert squeezed(said) in squeezed(text)


def test_prose_opens_a_section_and_cannot_replace_what_the_record_shows(tmp_path):
    paper = Paper(tmp_path).write({"r.md": "It went well.", "d.md": "None."})
    sections = {"Results": "r.md", "deviations": "d.md"}
    paper.propose(manuscript={"sections": sections}).run().build()
    assert "Results Computed result. The mean accuracy was" in paper.text
    assert "every run. It went well." in paper.text
    assert "Deviations None. The study ran as planned" in paper.text
    assert paper.failures() == {}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("{{shifted/acuracy/effect}}", "The nearest is {{shifted/accuracy/effect}}."),
        (
            "$x = {{main/shifted/accuracy/efect}}$",
            "The nearest is {{main/shifted/accuracy/effect}}.",
        ),
        ("[@lovelace]", "@lovelace is not in the bibliography. The nearest is @lovelace1843."),
        (r"$\input{notes}$", r"`\input` is not an allowed command"),
        (r"$\text{\input{notes}}$", r"`\text` is not an allowed command"),
        (r"$\text{\input notes}$", r"`\input` cannot be used inside `\text`"),
        (r"$^^5cinput x$", "`^` is out of place"),
        (r'$#read("notes")$', "`#` is out of place"),
        (r"$\begin{filecontents}x\end{filecontents}$", "not an allowed environment"),
        (r"$\frac{1}{2$", "`}` is missing"),
        (f"${'{' * 500}$", "nested too deeply"),
        ("![](gone.png)", "there is no file paper/gone.png"),
        ("![](../../outside.png)", "outside the study folder"),
        ("![](https://example.org/a.png)", "must be a file in the study folder"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, text, named):
    with pytest.raises(ScholarError) as refusal:
        built(tmp_path, f"Fine.\n\nStill\nfine {text}\n")
    assert refusal.value.message.startswith("paper/d.md, line 4: ")
    assert named in refusal.value.message


def test_a_damaged_picture_is_named(tmp_path):
    with pytest.raises(ScholarError, match=r"paper/x\.png: ") as refusal:
        built(tmp_path, "![](x.png)", **{"paper/x.png": "not a picture"})
    assert refusal.value.code is Code.TYPESETTING_FAILED


def every_command():
    yield from (f"a \\{name} b" for name in (*SYMBOLS, *formulas._ALONE))
    yield from (rf"\{name}{{A}}{{b, c}}" for name in formulas._WITH_ARGUMENTS)
    for name in (*formulas._MATRICES, "cases", "aligned", "align*"):
        yield rf"\begin{{{name}}} [a] & b; \\ [c] & d \\ \end{{{name}}}"
    yield r"\sqrt[3]{x'_i} \left\{ a \middle| b \right. \Big( \sum\limits_i \operatorname*{top}_k κ"


def typesets(maths):
    source = "\n\n".join(f"${math.typst}$ $ {math.typst} $" for math in maths)
    return typeset(source, {}, fonts_for("", system_fonts=False), source).startswith(b"%PDF")


@needs_tex
def test_every_allowed_command_is_set_by_both_typesetters(tmp_path):
    maths = [formulas.formula(source, display=False) for source in every_command()]
    body = "\n\n".join(rf"\({math.tex}\)" for math in maths)
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}"
    source = rf"{preamble}\begin{{document}}{body}\end{{document}}"
    done, _ = pdflatex(tmp_path, {"math.tex": source.encode()}, "math")
    assert done.returncode == 0, done.stdout
    assert typesets(maths)


PIECES = [
    *"{}^_'()[]|,;:.\"/<>!*-1xκ",
    r"\frac",
    r"\sqrt",
    r"\left",
    r"\right",
    r"\!",
    r"\sin ",
    r'\text{"}',
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7))
def test_a_formula_is_either_refused_or_typeset(pieces):
    try:
        math = formulas.formula(" ".join(pieces), display=False)
    except formulas.FormulaError:
        return
    assert typesets([math])


def test_comments_are_not_published(tmp_path):
    text = "Text <!-- private --> and `<!-- code -->`.\n\n<!-- private\nnote -->\n\nMore."
    paper = Paper(tmp_path).write({"d.md": text})
    paper.propose(manuscript={"sections": {"discussion": "d.md"}}).run()
    published = paper.build(SETTINGS.but(max_figures=0)).files["source/d.md"]
    assert published == b"Text <!-- --> and `<!-- code -->`.\n\n<!--\n-->\n\nMore."
