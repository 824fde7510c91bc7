"""The four literature tools, on a project that a real stack has surveyed."""

import pytest

from activities.agents.tools.literature import (
    CORPUS_SNAPSHOT,
    LITERATURE_SEARCH,
    PAPER_RESOLVE,
    PASSAGE_LOOKUP,
)
from activities.agents.tools.tool import ToolContext
from activities.installation.installation import Installation
from activities.settings.literature import LiteratureSettings
from activities.settings.services import ExternalServices
from activities.settings.work import WorkSettings
from domain.bundles.layout import recorded_files
from domain.core.errors import Code
from tests.domain.stories import refused
from tests.servers.literature import LiteratureServer

SHIFTED = "okafor2021shifted"


@pytest.fixture(scope="module")
def surveyed(shared_studio):
    shared_studio.play()
    id = shared_studio.scoped(sources=["crossref", "arxiv"])
    assert shared_studio.settled(id)["gates"][0]["kind"] == "idea"
    return id


@pytest.fixture
def server():
    with LiteratureServer() as own:
        yield own


@pytest.fixture
def scene_of(shared_studio, server):
    services = ExternalServices({}, LiteratureSettings.model_validate(server.profile), {}.get)
    return lambda id: ToolContext(Installation(shared_studio.home, WorkSettings()), services, id)


@pytest.fixture
def context(scene_of, surveyed):
    return scene_of(surveyed)


def test_a_search_is_ranked_and_only_the_corpus_has_keys(context, server):
    server.add("Rotated copies", "Rotation helps. " * 90)
    result = LITERATURE_SEARCH.call(context, {"query": "rotated copies", "limit": 2})
    assert [(w.title[:7], w.key) for w in result.works] == [("Rotated", None), ("Shifted", SHIFTED)]
    assert result.found == 6 and result.works[0].abstract.endswith("helps. […]")
    assert {request.source for request in server.requests} == {"crossref", "arxiv"}


def test_nothing_goes_to_a_source_that_the_pi_has_not_approved(context, scene_of, studio, server):
    asked = {"query": "shifts", "sources": ["arxiv", "openalex"]}
    assert "crossref, arxiv" in refused(Code.FORBIDDEN, LITERATURE_SEARCH.call, context, asked)
    waiting = studio.post("projects", name="Not yet approved")["id"]
    studio.order(waiting, "AnswerQuestion", topic="problem", answer="Do shifts help?")
    studio.order(waiting, "ConfirmBrief")
    refused(Code.FORBIDDEN, LITERATURE_SEARCH.call, scene_of(waiting), {"query": "shifts"})
    refused(Code.NOT_FOUND, PAPER_RESOLVE.call, scene_of(waiting), {"identifier": "2101.00001"})
    assert server.count() == 0


def test_a_failure_is_never_told_as_nothing_found(context, server):
    server.fail("crossref", 403)
    result = LITERATURE_SEARCH.call(context, {"query": "shifts"})
    assert [source.status for source in result.sources] == ["failed", "ok"]
    unavailable = Code.LITERATURE_UNAVAILABLE
    refused(
        unavailable, LITERATURE_SEARCH.call, context, {"query": "shifts", "sources": "crossref"}
    )
    refused(unavailable, PAPER_RESOLVE.call, context, {"identifier": "10.5555/unknown"})


def test_a_work_of_the_corpus_resolves_with_no_request(context, server):
    title = "SHIFTED copies as augmentation for digit classifiers."
    for name in (SHIFTED, "https://doi.org/10.5555/SHIFT.2021.1", "arXiv:2101.00001v2", title):
        resolved = PAPER_RESOLVE.call(context, {"identifier": name})
        assert (resolved.work.key, resolved.in_corpus) == (SHIFTED, True)
    assert server.count() == 0


def test_another_resolves_where_it_can_be_known(context, server):
    server.add("Rotated copies", doi="10.5555/a#b?c", arxiv="2401.00009")
    for name in ("doi:10.5555/a#b?c", "10.48550/arXiv.2401.00009", "rotated copies"):
        resolved = PAPER_RESOLVE.call(context, {"identifier": name})
        assert (resolved.work.title, resolved.work.key) == ("Rotated copies", "")
        assert not resolved.in_corpus
    assert [request.source for request in server.requests[:2]] == ["crossref", "arxiv"]
    for name, where in [("10.5555/none", "crossref."), ("Rotated", "crossref, arxiv.")]:
        assert where in refused(Code.NOT_FOUND, PAPER_RESOLVE.call, context, {"identifier": name})


def test_the_corpus_is_listed_in_pages(context):
    first = CORPUS_SNAPSHOT.call(context, {"limit": 3})
    rest = CORPUS_SNAPSHOT.call(context, {"offset": first.next_offset})
    keys = [work.key for work in (*first.works, *rest.works)]
    assert keys == [work.key for work in context.snapshot.corpus.references]
    assert (keys[0], first.total, rest.next_offset) == (SHIFTED, 5, None)
    assert [(text.key, text.pages) for text in first.full_texts] == [(SHIFTED, 2)]
    assert CORPUS_SNAPSHOT.call(context, {"query": "estuaries"}).works[0].key == "reyes2015tidal"


def test_passages_are_found_by_their_words_or_read_in_order(context):
    [passage] = PASSAGE_LOOKUP.call(context, {"query": "stroke canvas"}).passages
    assert (passage.key, passage.origin) == (SHIFTED, "full text, page 2")
    read = PASSAGE_LOOKUP.call(context, {"key": SHIFTED, "limit": 2})
    assert [passage.origin for passage in read.passages] == ["abstract", "full text, page 1"]
    assert (read.total, read.next_offset) == (3, 2)
    assert PASSAGE_LOOKUP.call(context, {"key": "berg2020seed", "query": "canvas"}).total == 0
    assert SHIFTED in refused(Code.NOT_FOUND, PASSAGE_LOOKUP.call, context, {"key": "okafor2021"})
    refused(Code.INVALID_REQUEST, PASSAGE_LOOKUP.call, context, {})


def test_full_text_is_in_nothing_that_a_bundle_takes(context, studio):
    blobs = context.installation.blobs
    files = recorded_files(context.project, lambda _, blob: blobs.read(blob))
    bundled = repr([*map(blobs.read, files.values()), studio.events(context.scope)])
    assert SHIFTED in bundled and "off the canvas" not in bundled
    assert "off the canvas" in repr(context.snapshot)
    [text] = studio.get(f"projects/{context.scope}/survey")["full_texts"]
    assert (text["key"], text["pages"]) == (SHIFTED, 2)
