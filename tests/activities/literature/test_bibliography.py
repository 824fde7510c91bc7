import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.literature.bibliography import read_bibliography
from activities.literature.tex import plain_text
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.literature.works import Author, Reference

BIBTEX = r"""% Saved by a reference manager
@comment{jabref-meta: databaseType:bibtex;}
@String{JEx = "Journal of " # {Examples}}
@Article{muller2019,
  Author = {M{\"u}ller, J\'{e}r\^ome and Ludwig van Beethoven and {Barnes and Noble} and others},
  TITLE = "The {LSTM} of $\alpha$--{R}\'enyi",  % checked
  journal = jex,
  % note = {old},
  year = 2019, month = jun, volume = {3}, number = 2, pages = {1 -- 11},
  doi = {https://doi.org/10.0000/a\_b},
}
"""
RIS = """Provider: A publisher

TY  - JOUR
ID  - muller2019
AU  - Müller, Jérôme
AU  - van Beethoven, Ludwig
AU  - Barnes and Noble
AU  - et al.
TI  - The LSTM of
  α–Rényi
T2  - Journal of Examples
PY  - 2019
DA  - 2019/06/01/
VL  - 3
IS  - 2
SP  - 1
EP  - 11
DO  - 10.0000/a_b
ER  -
"""
MULLER = Reference(
    key="muller2019",
    kind="article",
    title="The LSTM of α–Rényi",
    authors=(
        Author(family="Müller", given="Jérôme"),
        Author(family="van Beethoven", given="Ludwig"),
        Author(family="Barnes and Noble"),
    ),
    more_authors=True,
    year=2019,
    month=6,
    venue="Journal of Examples",
    volume="3",
    number="2",
    pages="1–11",
    doi="10.0000/a_b",
)


@pytest.fixture
def read(tmp_path):
    def read(content, **limits):
        path = tmp_path / "文 献.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_bibliography(path, "refs.bib", ManuscriptSettings(**limits)).references

    return read


@pytest.mark.parametrize("text", [BIBTEX, RIS])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text + text,
        lambda text: f"\ufeff{text}\ufeff{text.removeprefix('Provider: A publisher').lstrip()}",
        lambda text: text.replace("AU  - van", "AU  – van"),
        str.strip,
    ],
)
def test_both_formats_give_the_same_work_however_they_were_saved(read, text, saved):
    assert read(saved(text)) == (MULLER,)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("date = {2020-03-09}, journaltitle = {J}", {"year": 2020, "month": 3, "venue": "J"}),
        ("title = {A}, subtitle = {B}", {"title": "A: B"}),
        ("month = {September}", {"month": 9}),
        ('month = sept # "~3"', {"month": 9}),
        ("eprint = {2001.00001v2}, archivePrefix = {arXiv}", {"arxiv": "2001.00001"}),
        ("journal = {arXiv preprint arXiv:1412.6980}", {"arxiv": "1412.6980"}),
        (r"howpublished = {\url{https://example.org/~a_b}}", {"url": "https://example.org/~a_b"}),
        ("title = {{Mice &amp; <i>men</i>}}", {"title": "Mice & men"}),
        (r"keywords = {a}, keywords = {b}, file = {C\:\\a b.pdf:PDF}, year = 1999", {"year": 1999}),
        ("editor = {King, Jr., Martin}", {"authors": (Author(family="King Jr.", given="Martin"),)}),
        ("year = {in press}", {"year": None}),
    ],
)
def test_fields_as_reference_managers_write_them(read, fields, expected):
    [work] = read(f" @online{{k, {fields} }}")
    assert {name: getattr(work, name) for name in expected} == expected


def test_a_crossref_lends_what_the_entry_lacks(read):
    paper, _ = read(
        "@inproceedings{p, title={Paper}, crossref={Conf}}\n"
        "@proceedings{conf, title={Proceedings}, year=2001, doi={10.0000/whole}}"
    )
    assert (paper.title, paper.venue, paper.year, paper.doi) == ("Paper", "Proceedings", 2001, "")


def test_repeats_that_agree_are_merged(read):
    [work] = read("@misc{k, title={T}}\n@misc{k, title={{T}}, year=2001}")
    assert (work.title, work.year) == ("T", 2001)


def test_generated_keys_do_not_depend_on_the_order_of_records(read):
    records = [
        f"TY  - JOUR\nAU  - Gödel, K.\nPY  - 1931\nTI  - {title}\nER  - \n"
        for title in ("On formal systems", "The formal limits", "A proof")
    ]
    keys = [{w.title: w.key for w in read("".join(each))} for each in (records, records[::-1])]
    assert keys[0] == keys[1]
    assert keys[0]["A proof"] == "godel1931proof"
    assert len(set(keys[0].values())) == 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (
            "@misc{k, title={A}}\n\n@misc{k, title={B}}",
            "line 3: the key `k` is also used on line 1",
        ),
        ("@misc{a}\n@misc{b, title={open,\n@misc{c}", "line 2: the entry `@misc{b"),
        ("@misc{a,\n title={A}\n year={1}}", "line 2: the value `{A}` needs a comma"),
        ("@misc{a,\n title={A}},\n year={1}}", "line 3: this is outside any entry"),
        ("@misc{a}\nmisc{b,\n title={B}}", "line 3: this is outside any entry"),
        ("@misc{a,\n ;title={A}}", "line 2: ';title' is not the name of a field"),
        ("@misc{, title={A}}", "line 1: this entry has no key"),
        ("@misc{a,\n year=1,\n YEAR=2}", "line 3: `a` has two different `year`"),
        ("\n@misc{a, crossref={b}}", "line 2: `a` has the crossref `b`"),
        ("TY  - JOUR\nER  - \nTY  - JOUR\nTI  - Cut", "line 3: this record never ends"),
        ("TY  - JOUR\nTI  - A\nTY  - JOUR\nER  - ", "line 1: this record never ends"),
        ("TY  - JOUR\nER  - \nTI  - Lost\nER  - ", "line 3: this is outside any record"),
        ("Smith, J. (2001). A title.", "holds no BibTeX entry and no RIS record"),
        (b"@misc{a,\n title={M\xfcller}}", "line 2: this is not UTF-8"),
    ],
)
def test_a_broken_entry_is_named_and_never_dropped(read, text, named):
    with pytest.raises(ScholarError) as refusal:
        read(text)
    assert refusal.value.code is Code.INVALID_BIBLIOGRAPHY
    assert refusal.value.message.startswith("refs.bib")
    assert named in refusal.value.message


def test_an_empty_file_is_an_empty_corpus(read):
    assert read("% nothing yet\n") == ()


def test_a_missing_or_huge_file_is_refused(read, tmp_path):
    with pytest.raises(ScholarError, match=r"LIMIT_EXCEEDED.*max_bibliography_size"):
        read(BIBTEX, max_bibliography_size=10)
    with pytest.raises(ScholarError, match=r"FILE_MISSING.*gone\.bib"):
        read_bibliography(tmp_path / "gone.bib", "gone.bib", ManuscriptSettings())


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"κ ≤ a_b 50% & more # $ @ \input{x} <label>", None),
        (r"from $5 to $10", None),
        (r"$O(n^2 \log n)$ for $\ell_1$", "O(n² log n) for ℓ₁"),
        (r"\emph{E. coli} \& {\L}ukasz \v{S}koda", "E. coli & Łukasz Škoda"),
    ],
)
def test_tex_becomes_the_text_that_it_means(tex, text):
    assert plain_text(tex) == (text or tex)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'{}$\\"~ a', r"\frac", r"\sqrt", r"\'", r"\href", r"\item"])))
def test_no_tex_loses_the_words_before_it(pieces):
    assert plain_text("Kept " + "".join(pieces)).startswith("Kept")


def test_what_the_api_and_verify_import_is_light():
    modules = "literature.bibliography manuscript.sources manuscript.audit".split()  # noqa: SIM905
    code = "".join(f"import activities.{name}; " for name in modules)
    code += "import sys; print(sorted({'matplotlib', 'typst', 'scipy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
