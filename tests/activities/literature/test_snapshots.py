import io
import socket

import pytest
from pypdf import PdfWriter

from activities.literature.addresses import is_public
from activities.literature.pdfs import pages_of_pdf
from domain.core.errors import ScholarError
from domain.literature.works import Author, Passage, Reference
from tests.servers.literature_protocols import pdf_of


def keys(snapshot):
    return [work.key for work in snapshot.corpus.references]


def test_of_thousands_of_hits_the_relevant_last_one_leads(library, server):
    server.reset(shelf=())
    for source in ("openalex", "crossref"):
        for number in range(1000 - (source == "openalex")):
            server.add(f"Copies of {source} {number}", "Small things.", sources=[source])
    server.add("Shifted copies", sources=["openalex"])
    library.configure(hits=1000)
    snapshot = library.snapshot("crossref", "openalex")
    assert [source.found for source in snapshot.sources] == [1000, 1000]
    assert server.count("openalex") == 10
    assert snapshot.corpus.references[0].title == "Shifted copies"
    assert len(set(keys(snapshot))) == 80


def test_own_works_stay_and_retracted_ones_do_not(library, server):
    server.add("Shifted copies, shifted copies", retracted=True)
    own = (
        Reference(key="far", title="Glaciers", authors=[Author(family="Li")]),
        Reference(key="Mine", title="As I call it", year=2021, doi="10.5555/SHIFT.2021.1"),
    )
    note = Passage(id="adopted-1", origin="notes.md", text="Try two pixels.")
    library.configure(max_works=1, cache_for="1h")
    snapshot = library.snapshot(topic="shifted copies of seeds", own=own, passages=[note])
    assert set(keys(snapshot)[:2]) == {"Mine", "berg2020seed"} and keys(snapshot)[2:] == ["far"]
    assert [p.origin for p in snapshot.passages if p.key == "Mine"] == [
        "abstract",
        "full text, page 1",
        "full text, page 2",
    ]
    assert snapshot.passages[-2].text == server.works[0].pages[1]
    assert snapshot.passages[-1] == note
    again = library.snapshot(topic="shifted copies of seeds", own=own, passages=[note])
    assert again == snapshot and server.count() == 2


def test_only_the_most_relevant_pdfs_are_fetched(library, server):
    server.add("Glaciers", pages=["Ice."], pdf=f"{server.url}/pdf/5?download=1")
    library.configure(full_text={"works": 1})
    [text] = library.snapshot(topic="glaciers").full_texts
    assert (text.key, text.pages) == ("okafor2021glaciers", 1)
    [request] = server.asked("pdf")
    assert request.query == {"download": "1"} and "planted" not in repr(request)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (404, "", "answered 404"),
        (503, "", "answered 503"),
        (200, "<html>Buy this article</html>", "is not a PDF"),
        (200, b"%PDF-" + bytes(20_000), "`literature.full_text.max_size`"),
        (200, pdf_of([""]), "pictures and no text"),
    ],
    ids=range(5),
)
def test_a_pdf_that_cannot_be_had_leaves_the_abstract(library, server, status, body, cause):
    library.configure(full_text={"max_size": "10KiB"})
    server.fail("pdf", status, body)
    snapshot = library.snapshot()
    assert cause in snapshot.full_texts[0].problem.message and server.count("pdf") == 1
    assert {passage.origin for passage in snapshot.passages} == {"abstract"}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_link_to_this_machine_is_not_followed(library, server, host):
    server.reset(shelf=())
    server.add("Shifts", pages=["Private."], pdf=f"{server.url}/pdf/0".replace("127.0.0.1", host))
    library.configure(full_text={"private_hosts": []})
    [text] = library.snapshot().full_texts
    assert text.problem.code == "FORBIDDEN" and server.count("pdf") == 0


def test_the_address_that_is_reached_counts_whatever_the_resolver_said(library, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [])
    library.configure(full_text={"private_hosts": []})
    [text] = library.snapshot().full_texts
    assert text.problem.code == "FORBIDDEN" and library.server.count("pdf") == 0


@pytest.mark.parametrize("start", ["http://localhost", "ftp://127.0.0.1", "http://a:b@127.0.0.1"])
def test_nor_is_a_redirect(library, server, start):
    link = f"{server.url}/pdf/0".replace("http://127.0.0.1", start)
    server.fail("pdf", 302, headers={"location": link}, times=1)
    [text] = library.snapshot().full_texts
    assert text.problem.code == "FORBIDDEN" and server.count("pdf") == 1


def test_a_redirect_to_an_allowed_host_is(library, server):
    library.configure(full_text={"private_hosts": ["127.0.0.1", "LocalHost"]})
    link = f"{server.url}/pdf/0".replace("127.0.0.1", "localhost")
    server.fail("pdf", 302, headers={"location": link}, times=1)
    assert library.snapshot().full_texts[0].pages == 2


def test_which_addresses_are_public():
    """Only their text is judged here. Nothing is sent."""
    private = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1
        ::1 :: fd00::1 fe80::1 fec0::1 ::ffff:127.0.0.1 2002:7f00:1:: 64:ff9b::a00:1 ::a00:1"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.0.1", "2a00::1", "64:ff9b::5db8:1"]))


def test_a_pdf_is_read_within_limits(library):
    pdf = pdf_of(["Café", "It rose by 12.75", "More"])
    library.configure(full_text={"max_characters": 18})
    assert pages_of_pdf(pdf, "a.pdf", library.services.literature) == ("Café", "It rose by ")
    library.configure(full_text={"max_pages": 1})
    assert pages_of_pdf(pdf, "a.pdf", library.services.literature) == ("Café",)
    library.configure(full_text={"timeout": "1ms"})
    with pytest.raises(ScholarError, match=r"a\.pdf takes more than"):
        pages_of_pdf(pdf, "a.pdf", library.services.literature)


def test_a_damaged_or_locked_pdf_says_which(library):
    writer, locked = PdfWriter(io.BytesIO(pdf_of(["Secret"]))), io.BytesIO()
    writer.encrypt("password")
    writer.write(locked)
    for pdf, fault in [(locked.getvalue(), "needs a password"), (pdf_of(["A"])[:90], "is damaged")]:
        with pytest.raises(ScholarError, match=f"a.pdf {fault}"):
            pages_of_pdf(pdf, "a.pdf", library.services.literature)
