import gzip
import itertools
import json
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from domain.literature.works import SearchResults
from tests.servers.literature import LiteratureServer
from tests.servers.literature_protocols import SOURCES, error_feed, feed

THREE = ("one", "two", "three")


def gaps(requests):
    return [later.at - earlier.at for earlier, later in itertools.pairwise(requests)]


def test_four_sources_give_each_work_once(library):
    found = library.search(*SOURCES, queries=THREE)
    assert [work.key for work in found.works] == [
        "okafor2021shifted",
        "tanaka2022augmentation",
        "menon2019elastic",
        "berg2020seed",
        "reyes2015tidal",
    ]
    assert [(s.source, s.status, s.found) for s in found.sources] == [
        ("openalex", "ok", 5),
        ("crossref", "ok", 4),
        ("arxiv", "ok", 3),
        ("web", "ok", 5),
    ]
    assert found.works[0].abstract == library.server.works[0].abstract
    assert (found.works[0].doi, found.works[0].arxiv) == ("10.5555/shift.2021.1", "2101.00001")


def test_no_sources_ask_nobody(library, server):
    assert library.search() == SearchResults()
    assert server.count() == 0


def test_sources_are_asked_side_by_side(library, server):
    both = threading.Barrier(2, timeout=20)

    def when_both_ask():
        both.wait()
        yield b'{"results": [], "message": {"items": []}}'

    for source in ("openalex", "crossref"):
        server.fail(source, 200, when_both_ask)
    assert [s.status for s in library.search("openalex", "crossref").sources] == ["ok", "ok"]


def test_a_query_is_words_and_never_syntax(library, server):
    library.configure(crossref={"mailto": "pi@lab.invalid"})
    server.reset(shelf=())
    query = 'ti:"shifts" AND (数据)&rows=9?'
    assert {s.status for s in library.search(*SOURCES, queries=[query]).sources} == {"ok"}
    assert server.asked("openalex")[0].query["search"] == "ti shifts 数据 rows 9"
    [asked] = server.asked("crossref")
    assert (asked.query["query.bibliographic"], asked.query["rows"]) == (query, "50")
    assert [r.source for r in server.requests if "pi@lab" in repr(r)] == ["crossref"]
    assert [request.query["search_query"] for request in server.asked("arxiv")] == [
        "all:ti AND all:shifts AND all:数据 AND all:rows AND all:9",
        "all:ti OR all:shifts OR all:数据 OR all:rows OR all:9",
    ]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("status", "requests"), [(429, 4), (503, 4), (403, 1), (401, 1)])
def test_a_source_that_refuses_is_failed_after_bounded_tries(
    library, server, source, status, requests
):
    server.fail(source, status)
    failed = library.status(source, queries=THREE)
    assert (failed.status, failed.problem.code) == ("failed", "LITERATURE_UNAVAILABLE")
    assert f"answered {status}" in failed.problem.message
    assert server.count(source) == requests


def test_a_failed_source_costs_the_others_nothing_and_says_what_to_do(library, server):
    library.secrets.clear()
    server.fail("openalex", 429)
    found = library.search("openalex", "arxiv", "web")
    assert [s.status for s in found.sources] == ["failed", "ok", "failed"]
    assert "set OPENALEX_API_KEY" in found.sources[0].problem.message
    assert found.sources[2].problem.code == "PROVIDER_UNAVAILABLE"
    assert len(found.works) == 3


def test_retries_back_off_or_wait_as_long_as_they_are_told(library, server):
    library.configure(first_pause="30ms")
    server.fail("arxiv", 500, times=2)
    server.fail("crossref", 429, headers={"retry-after": "0.2"}, times=1)
    assert [s.status for s in library.search("arxiv", "crossref").sources] == ["ok", "ok"]
    first, second = gaps(server.asked("arxiv"))
    assert first >= 0.03 and second >= 0.06
    assert gaps(server.asked("crossref"))[0] >= 0.2


@pytest.mark.parametrize("when", ["36000", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_reset_hours_away_is_respected_until_the_key_changes(library, server, when):
    server.fail("openalex", 429, headers={"retry-after": when}, times=1)
    for _ in range(2):
        assert "asks for a pause of" in library.status("openalex").problem.message
    assert server.count() == 1
    library.secrets["OPENALEX_API_KEY"] = "another"
    assert library.status("openalex").status == "ok"


@pytest.mark.parametrize(
    ("source", "status", "body", "cause"),
    [
        ("openalex", 200, {"meta": {"count": 0}}, "no `results`"),
        ("openalex", 200, {"results": None}, "no `results`"),
        ("openalex", 200, {"results": [{"name": "A new shape"}]}, "none of the 1 records"),
        ("openalex", 200, "<html>Sign in</html>", "not JSON"),
        ("openalex", 200, "[" * 5000, "not JSON"),
        ("crossref", 200, {"status": "ok", "message": {}}, "no `message.items`"),
        ("crossref", 200, '{"message": {"items": [', "not JSON"),
        ("crossref", 400, {"message": [{"message": "No such select"}]}, "No such select"),
        ("arxiv", 200, "<html>Sign in</html>", "no `totalResults`"),
        ("arxiv", 200, "", "not Atom"),
        ("arxiv", 200, '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "not Atom"),
        ("arxiv", 200, error_feed("bad id"), "bad id"),
        ("arxiv", 400, error_feed("bad id"), "bad id"),
        ("arxiv", 200, feed([], 120), "counts 120 results and holds none"),
        ("web", 200, {"related_searches": []}, "no `organic`"),
        ("web", 200, {"organic": [{}]}, "none of the 1 records"),
        ("web", 200, {"organic": [], "base_resp": {"status_code": 1004}}, "MINIMAX_API_KEY"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_reply_without_results_is_an_error(library, server, source, status, body, cause):
    server.fail(source, status, body)
    failed = library.status(source)
    assert failed.status == "failed" and cause in failed.problem.message


def test_a_feed_that_is_empty_once_is_asked_again(library, server):
    server.fail("arxiv", 200, feed([], 3), times=1)
    assert library.status("arxiv").found == 3


def test_one_bad_query_or_page_makes_a_source_partial(library, server):
    server.fail("crossref", 400, times=1)
    status = library.status("crossref", queries=THREE)
    assert (status.status, status.found, server.count()) == ("partial", 4, 3)
    for number in range(150):
        server.add(f"Work {number}")
    library.configure(hits=200)
    server.fail("openalex", 403, after=1)
    status = library.status("openalex")
    assert (status.status, status.found) == ("partial", 100)


def test_replies_are_bounded_in_size_and_time(library, server):
    library.configure(max_reply_size="100KiB", attempts=1)
    packed = {"content-encoding": "gzip"}
    for body, headers in [
        (lambda: itertools.repeat(b" " * 4096), {}),
        ("", {"content-length": 10**12}),
        (gzip.compress(b" " * 10**7), packed),
    ]:
        server.fail("crossref", 200, body, headers)
        assert "`literature.max_reply_size`" in library.status("crossref").problem.message
    server.fail("crossref", 200, gzip.compress(b'{"message": {"items": []}}'), packed)
    assert library.status("crossref").status == "ok"
    server.fail("crossref", 200, "{", {"content-length": 99})
    assert "broke off" in library.status("crossref").problem.message

    def trickle():
        while not threading.Event().wait(0.01):
            yield b" "

    library.configure(timeout="200ms")
    server.fail("crossref", 200, trickle)
    assert "within 0.2 s" in library.status("crossref").problem.message


def test_a_redirect_stays_on_its_host(library, server):
    moved = f"{server.url}/openalex/works"
    server.fail("openalex", 301, headers={"location": moved}, times=1)
    assert library.status("openalex").found == 5
    server.fail("openalex", 301, headers={"location": moved.replace("127.0.0.1", "localhost")})
    assert "another address" in library.status("openalex").problem.message
    assert server.count() == 3
    server.fail("openalex", 301, headers={"location": moved})
    assert "more than 5 times" in library.status("openalex").problem.message


def test_the_environments_proxy_is_used_or_its_fault_is_named(library, server, monkeypatch):
    with LiteratureServer() as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", proxy.url)
        assert (library.status("arxiv").found, proxy.count(), server.count()) == (3, 1, 0)
        monkeypatch.setenv("http_proxy", proxy.url.replace("http", "ftp"))
        assert "not an HTTP proxy" in library.status("arxiv").problem.message


def test_keys_and_queries_reach_their_service_and_no_log(library, server, caplog):
    caplog.set_level(logging.DEBUG)
    library.configure(cache_for="1h")
    found = [library.search("openalex", "web", queries=["confidential"])]
    assert server.asked("openalex")[0].query["api_key"] == "planted+key/77"
    assert server.asked("web")[0].headers["authorization"] == "Bearer planted-key-88"
    echo = {"message": "planted+key/77 is wrong in planted%2Bkey%2F77"}
    server.fail("openalex", 401, echo, {"link": "?api_key=planted"})
    server.fail("web", 200, {"base_resp": {"status_code": 2049, "status_msg": "planted-key-88?"}})
    found.append(library.search("openalex", "web"))
    assert "… is wrong in …" in found[1].sources[0].problem.message
    for pasted in ("planted\nkey", "planted密钥"):
        library.secrets["MINIMAX_API_KEY"] = pasted
        found.append(library.search("web"))
        assert "HTTP does not allow" in found[-1].sources[0].problem.message
    files = [path for path in library.home.root.rglob("*") if path.is_file()]
    kept = repr([found, caplog.text, files, [path.read_bytes() for path in files]])
    assert "Shifted copies" in kept and "planted" not in kept and "confidential" not in kept


def test_replies_are_cached_until_they_age_and_failures_never(library, server):
    library.configure(cache_for="1h")
    server.fail("crossref", 403, times=1)
    assert library.status("crossref").status == "failed"
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: library.search(*SOURCES), range(3))
    assert others == [first, first] and server.count() == 1 + 4
    old, damaged, *_ = (library.home.cache / "literature").iterdir()
    os.utime(old, (0, 0))
    damaged.write_text("{")
    assert library.search(*SOURCES) == first and server.count() == 1 + 4 + 2


def test_crossref_sets_the_pace_in_its_headers(library, server):
    server.headers["crossref"] = {"x-rate-limit-limit": "8", "x-rate-limit-interval": "1s"}
    library.search("crossref", queries=THREE[:2])
    library.search("crossref")
    assert min(gaps(server.requests)) >= 0.125


WORKER = """
import json, pathlib, sys
from activities.portable.home import Home
from activities.literature.search import search
from activities.settings.literature import LiteratureSettings
from activities.settings.services import ExternalServices
outside = ExternalServices({}, LiteratureSettings.model_validate_json(sys.argv[2]), {}.get)
print(flush=True), input()
search(Home(pathlib.Path(sys.argv[1])), outside, ["arxiv"], ["x", "y", "z"])
"""


def test_the_pause_holds_across_processes(library, server):
    library.configure(arxiv={"pause": "100ms"})
    command = [sys.executable, "-c", WORKER, library.home.root, json.dumps(library.table)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        worker.stdin.write(b"\n")
        worker.stdin.flush()
        library.search("arxiv", queries=THREE)
    assert server.count() == 6 and min(gaps(server.requests)) >= 0.1
