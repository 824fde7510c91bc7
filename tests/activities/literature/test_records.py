"""Replies of our own, in the shapes that the services send."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.literature.markup import as_text
from activities.literature.sources import arxiv, crossref, openalex
from activities.literature.sources.records import parse_author
from domain.core.values import canonical_json
from domain.literature.works import Author, Reference
from tests.servers.literature_protocols import feed


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        (
            "<jats:title>Abstract</jats:title><jats:p>A.</jats:p><jats:p>B.</jats:p>",
            "A. B.",
        ),
        ("<sec><title>Methods</title><p>We <italic>did</italic>.</p></sec>", "Methods: We did."),
        ("10<sup>3</sup> of CO<jats:sub>2</jats:sub>, 10<sup>−4</sup>", "10³ of CO₂, 10⁻⁴"),
        ("&amp;lt;i&amp;gt;E. coli&amp;lt;/i&amp;gt; &amp;amp; R&D", "E. coli & R&D"),
        ("if a<b and c>d, p &lt; 0.05, List<T>", "if a<b and c>d, p < 0.05, List<T>"),
        ('<a href="x">Go</a><script>alert(1)</script><!-- hidden -->', "Go"),
        (
            "<tex-math>$10^3$</tex-math><mml:math><mml:msup><mml:mn>10</mml:mn>"
            "<mml:mn>3</mml:mn></mml:msup></mml:math>",
            "10^3",
        ),
        (r"$\ell_1$ and $\alpha$-mixing in \emph{deep} {\bf nets}", "ℓ₁ and α-mixing in deep nets"),
        (r"Erd\"{o}s and Poincar\'e gain 5\%", "Erdös and Poincaré gain 5%"),
        (r"~5% for $3 or $4, {a, b} \input{x}", r"~5% for $3 or $4, {a, b} \input{x}"),
        ("JosÃ© RamÃ\xadrez", "José Ramírez"),
        pytest.param("<title>" + " " * 15_000 + "Open", "Open", id="an unclosed heading"),
        ("12 Å² in SÃO PAULO", "12 Å² in SÃO PAULO"),
        ("a\x1b[2J\u202eb\ud800\U000e0041\n 数据", "a[2Jb 数据"),
    ],
)
def test_markup_becomes_the_text_that_it_stands_for(marked, text):
    assert as_text(marked) == text


def test_a_long_text_is_not_cut_inside_a_number():
    assert as_text("A gain of 12.75 points", 14) == "A gain of…"


@given(
    st.lists(st.sampled_from([*"<>/${}\\^_&;\n\0", "frac", "sqrt", "sup", "&#xd800;", "i", "1"]))
)
def test_any_markup_gives_one_line_that_can_be_stored(parts):
    text = as_text("".join(parts), 40)
    assert len(text) <= 40 and text.isprintable() and canonical_json(text)


@pytest.mark.parametrize(
    ("name", "family", "given"),
    [
        ("B. Ada Okafor Jr.", "Okafor", "B. Ada"),
        ("Lena van der Berg", "van der Berg", "Lena"),
        ("Okafor, Ada", "Okafor", "Ada"),
        ("The Tide Collaboration", "The Tide Collaboration", ""),
        ("张伟", "张伟", ""),
    ],
)
def test_names(name, family, given):
    assert parse_author(name) == Author(family=family, given=given)


def test_openalex():
    record = {
        "doi": "https://doi.org/10.5555/AB",
        "title": "On <i>shifts</i>",
        "publication_date": "2021-12-03",
        "authorships": [{"author": {"display_name": None}, "raw_author_name": "Ada Okafor"}],
        "primary_location": {"source": {"display_name": "Meeting", "type": "conference"}},
        "best_oa_location": None,
        "locations": [
            {"is_oa": False, "pdf_url": "https://closed.invalid/a"},
            {"is_oa": True, "pdf_url": "https://open.invalid/a b"},
            {"landing_page_url": "http://arxiv.org/abs/2101.00001"},
        ],
        "biblio": {"volume": 7, "issue": None, "first_page": "5", "last_page": "5"},
        "abstract_inverted_index": {"help": [1, 3], "Shifts": [0], "and": [2]},
    }
    untitled = {"id": "https://openalex.org/W2", "title": None, "abstract_inverted_index": None}
    assert openalex.read_list({"results": [untitled, "damaged", record]}).works == (
        Reference(
            key="",
            kind="inproceedings",
            title="On shifts",
            authors=[Author(family="Okafor", given="Ada")],
            year=2021,
            month=12,
            venue="Meeting",
            volume="7",
            pages="5",
            doi="10.5555/ab",
            arxiv="2101.00001",
            url="https://doi.org/10.5555/AB",
            abstract="Shifts help and help",
            pdf="https://open.invalid/a%20b",
        ),
    )


def test_crossref():
    record = {
        "DOI": "10.5555/a",
        "URL": "javascript:alert(1)",
        "type": "book-chapter",
        "title": ["Shifts"],
        "subtitle": ["A study"],
        "author": [{"name": "Tide Society"}, *[{"family": "Li", "given": "Na"}] * 40],
        "issued": {"date-parts": [[None]]},
        "article-number": "e12",
        "link": [{"URL": "https://press.invalid/a.pdf", "content-type": "application/pdf"}],
        "updated-by": [{"type": "retraction"}],
    }
    licensed = record | {"license": [{"URL": "https://creativecommons.org/licenses/by/4.0"}]}
    items = [record, licensed, {"type": "component", "title": ["Figure 1"]}]
    closed, opened = crossref.read_list({"message": {"items": items}}).works
    assert closed == Reference(
        key="",
        kind="incollection",
        title="Shifts: A study",
        authors=[Author(family="Tide Society"), *[Author(family="Li", given="Na")] * 29],
        more_authors=True,
        pages="e12",
        doi="10.5555/a",
        retracted=True,
    )
    assert opened.pdf == "https://press.invalid/a.pdf"


def test_arxiv():
    entry = """<entry><id>http://arxiv.org/abs/astro-ph/0601999v2</id><title>Hot
      planets</title><summary> V_max&lt;17.5 </summary><published>2006-01-02T14:57:58Z</published>
      <author><name>Ada Okafor</name><arxiv:affiliation>Lagos</arxiv:affiliation></author>
      <link href="https://arxiv.org/pdf/astro-ph/0601999v2" title="pdf"/>
      <arxiv:comment>This paper has been withdrawn</arxiv:comment>
      <arxiv:doi>10.5555/a 10.5555/erratum</arxiv:doi></entry>"""
    assert arxiv.read_feed(feed([entry], 1).encode()).works == (
        Reference(
            key="",
            title="Hot planets",
            authors=[Author(family="Okafor", given="Ada")],
            year=2006,
            month=1,
            doi="10.5555/a",
            arxiv="astro-ph/0601999",
            url="https://arxiv.org/abs/astro-ph/0601999",
            abstract="V_max<17.5",
            pdf="https://arxiv.org/pdf/astro-ph/0601999v2",
            retracted=True,
        ),
    )
