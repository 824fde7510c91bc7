"""Which files are the paper's, and which are the code's."""

import pytest

from activities.manuscript.export import export_results
from activities.manuscript.sources import pin_writing
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree
from domain.study.study_file import ManuscriptFiles
from domain.study.submissions import AuthorProse
from tests.activities.manuscript.papers import SETTINGS, Paper

CODE = {"train.py": "", "train.log": "", "input.pdf": "", "samples/cat.png": "", "data.csv": ""}


def pinned(paper, **manuscript):
    """The pinned paths, and the paths that stay in the code's snapshot."""
    writing, left_out = paper.pin(**manuscript)
    files = {path for path in paper.folder.rglob("*") if path.is_file()}
    kept = {path.relative_to(paper.folder).as_posix() for path in files - set(left_out)}
    return {file.path for file in paper.blobs.read_value(writing.files, Tree).files}, kept


def test_a_study_with_no_prose_pins_nothing(tmp_path):
    assert Paper(tmp_path).write(CODE).pin() == (AuthorProse(), ())


def test_markdown_is_pinned_with_its_figures(tmp_path):
    prose = {"paper/d.md": "![](<../图 1.png>) `![](no.png)`", "图 1.png": ""}
    paper = Paper(tmp_path).write({**CODE, **prose})
    assert pinned(paper, sections={"discussion": "./paper/d.md"}) == (set(prose), set(CODE))


def test_a_paper_beside_the_code_takes_none_of_it_and_building_it_changes_nothing(tmp_path):
    own = {
        "main.tex": r"""\documentclass{venue} \usepackage[x]{amsmath, ours} \graphicspath{{art/}}
            \input{parts/intro} \input{results} \bibliography{refs} \lstinputlisting{train.py}
            50\% \includegraphics[width=1cm]{plot} % \includegraphics{samples/cat}
            \newcommand\photo[1]{\includegraphics{photos/#1}}""",
        "parts/intro.tex": r"\input parts/deep",
        **dict.fromkeys(["parts/deep.tex", "venue.cls", "ours.sty", "refs.bib"], ""),
        **dict.fromkeys(["art/plot.pdf", "photos/one.jpg"], ""),
    }
    paper = Paper(tmp_path).write({**CODE, **own})
    assert pinned(paper, latex="main.tex") == ({*own, "train.py"}, set(CODE))

    before = paper.pin(latex="main.tex")[0]
    products = ["aux", "log", "pdf", "bbl", "blg", "fls", "out", "fdb_latexmk", "synctex.gz"]
    paper.write({f"main.{suffix}": "" for suffix in products} | {"parts/intro.aux": ""})
    paper.write(export_results(paper.propose().run().project, paper.blobs))
    assert paper.pin(latex="main.tex")[0] == before
    assert pinned(paper, latex="main.tex")[1] == set(CODE)


def test_a_folder_for_the_paper_keeps_only_its_scripts_in_the_snapshot(tmp_path):
    own = dict.fromkeys(["paper/main.tex", "paper/results.tex", "paper/new/unused.png"], "Ours.")
    paper = Paper(tmp_path).write({**own, "paper/plot.py": "", "paper/build/main.pdf": ""})
    assert pinned(paper, latex="paper/main.tex") == (set(own), {"paper/plot.py"})


def test_a_paper_among_the_code_leaves_its_pictures_alone(tmp_path):
    code = {"src/train.py": "", "src/samples/cat.png": ""}
    paper = Paper(tmp_path).write({**code, "src/main.tex": ""})
    assert pinned(paper, latex="src/main.tex") == ({"src/main.tex"}, set(code))


@pytest.mark.parametrize("name", ["../outside", "{outside}", "link"])
def test_a_path_or_link_that_leaves_the_folder_is_refused(tmp_path, name):
    (outside := tmp_path / "outside.tex").write_text("private")
    paper = Paper(tmp_path).write({"main.tex": f"\n\\input{{{name.format(outside=outside)}}}"})
    (paper.folder / "link.tex").symlink_to(outside)
    with pytest.raises(ScholarError, match=r"main\.tex, line 2: ") as refusal:
        paper.pin(latex="main.tex")
    assert refusal.value.code is Code.LINK_ESCAPES
    assert str(tmp_path) not in refusal.value.message


@pytest.mark.parametrize(
    ("files", "limits", "named"),
    [
        ({"latex": "gone.tex"}, {}, "study.toml: there is no file gone.tex"),
        ({"latex": "a.md"}, {}, "Name a .tex file"),
        ({"sections": {"a": "a.md"}}, {"max_section_size": 3}, "max_section_size"),
        ({"latex": "main.tex"}, {"max_writing_size": 3}, "max_writing_size"),
        ({"latex": "main.tex"}, {"max_writing_files": 1}, "max_writing_files"),
    ],
)
def test_what_is_missing_or_too_much_is_refused(tmp_path, files, limits, named):
    paper = Paper(tmp_path).write({"a.md": "Words.", "main.tex": "Words.", "b.tex": ""})
    with pytest.raises(ScholarError, match=named):
        pin_writing(paper.folder, ManuscriptFiles(**files), paper.blobs, type(SETTINGS)(**limits))
