import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.literature.identifiers import arxiv_in, doi_in
from domain.literature.merging import deduplicate, keys_among, merge_works
from domain.literature.works import Author, Reference

TITLE = "Shifted copies for digit classifiers"


def work(title=TITLE, by="Okafor", key="", **fields):
    authors = tuple(Author(family=name) for name in by.split(",") if name)
    return Reference(key=key, title=title, authors=authors, **fields)


@pytest.mark.parametrize(
    ("text", "doi", "arxiv"),
    [
        ("doi:10.5555/AB.1.", "10.5555/ab.1", ""),
        ("https://doi.org/10.5555%2Fa(1)b?via=x", "10.5555/a(1)b", ""),
        ("10.48550/arXiv.2101.00001", "10.48550/arxiv.2101.00001", "2101.00001"),
        ("https://arxiv.org/pdf/2101.00001v3.pdf", "", "2101.00001"),
        ("arXiv: math.GT/0309136v2", "", "math/0309136"),
        (" astro-ph/0601001 ", "", "astro-ph/0601001"),
        ("10.5555/2101.00001", "10.5555/2101.00001", ""),
        ("A gain of 1234.5678", "", ""),
    ],
)
def test_ids_are_found_as_people_write_them(text, doi, arxiv):
    assert (doi_in(text), arxiv_in(text)) == (doi, arxiv)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (work(doi="10.5555/A"), work("Another title", "Li", doi="https://doi.org/10.5555/a")),
        (work(arxiv="2101.00001v2"), work("Renamed", doi="10.48550/arXiv.2101.00001")),
        (work("Naïve Bayes: re-visited"), work("NAIVE BAYES, REVISITED.")),
        (work(by="van der Maaten", doi="10.5555/a"), work(by="Li,Maaten", doi="10.5555/b")),
        (work("数据增强：一项综述", "张"), work("数据增强: 一项综述", "张")),
        (work(), work(by="", url="https://blog.invalid/a")),
    ],
)
def test_records_of_one_work_become_one(one, other):
    assert len(deduplicate([one, other])) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (work("Deep learning", "LeCun"), work("Deep learning", "Goodfellow")),
        (work("Editorial", "", doi="10.5555/a"), work("Editorial", "", doi="10.5555/b")),
        (work("Introduction"), work("Introduction", "", url="https://blog.invalid/a")),
        (work("数据增强综述", "张"), work("模型压缩综述", "张")),
        (work("Shifts, part 1"), work("Shifts, part 2")),
        (work("", doi="10.5555/a"), work("", doi="10.5555/b")),
    ],
)
def test_namesakes_stay_apart(one, other):
    assert len({found.key for found in deduplicate([one, other])}) == 2


def test_the_published_version_is_cited_and_the_preprint_lends_its_text():
    preprint = work(
        "An early title", year=2019, month=1, arxiv="1901.00001", abstract="All of it.", pdf="p"
    )
    article = work(kind="article", year=2021, venue="Journal", doi="10.5555/a")
    snippet = work(by="", doi="10.5555/a", arxiv="1901.00001", abstract="All")
    assert deduplicate([snippet, preprint.but(retracted=True), article]) == (
        article.but(key="okafor2021shifted", arxiv="1901.00001", abstract="All of it.", pdf="p"),
    )


def test_own_works_keep_their_keys_and_their_words():
    mine = work(key="Mine:19", year=2019, venue="A workshop")
    twice = mine.but(key="again")
    found = work(key="x", kind="article", year=2021, doi="10.5555/a", pages="1–9", abstract="Hi.")
    new = work("Something else", "Li", key="mine:19")
    first, second, third = merge_works([mine, twice], [found, new])
    assert (first, second) == (mine.but(abstract="Hi."), twice.but(abstract="Hi."))
    assert third.title == new.title and re.fullmatch(r"mine:19-\w{4}", third.key)
    assert keys_among([mine], [new, found]) == [None, "Mine:19"]


def test_a_pdf_known_by_its_title_gains_a_whole_citation():
    found = work(key="x", kind="article", year=2021, venue="Journal", doi="10.5555/a")
    assert merge_works([work(by="", key="mine")], [found]) == (found.but(key="mine"),)


hits = st.lists(
    st.builds(
        work,
        title=st.sampled_from([TITLE, TITLE.upper(), "Shifted", "Shifted again", "数据增强"]),
        by=st.sampled_from(["", "Okafor", "Li,Okafor", "Li", "张"]),
        key=st.sampled_from("abA"),
        year=st.sampled_from([None, 2021]),
        doi=st.sampled_from(["", "", "10.5555/a", "10.5555/b"]),
        arxiv=st.sampled_from(["", "", "2101.00001"]),
    ),
    max_size=7,
)


@given(hits, st.randoms())
def test_keys_are_unique_citable_and_independent_of_order(found, random):
    works = deduplicate(found)
    assert len({work.key for work in works}) == len(works)
    assert all(re.fullmatch(r"[a-z][a-z0-9-]*", work.key) for work in works)
    assert set(deduplicate(random.sample(found, len(found)))) == set(works)


@given(hits, hits)
def test_merging_loses_no_key_and_repeats_none(first, second):
    keys = [work.key for work in merge_works(first, second)]
    assert len(set(keys)) == len(keys)
    assert {work.key for work in first} <= set(keys)
