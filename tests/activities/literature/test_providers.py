import sys

import pytest

from activities.literature.search import check_sources
from domain.core.errors import ScholarError

PLUGIN = """
from activities.literature.sources.providers import WebResult

class Atlas:
    id = "atlas"
    def __init__(self, outside):
        self.key = outside.secret("ATLAS_KEY")
    def available(self):
        return bool(self.key)
    def search(self, query, max_results):
        if query == "crash":
            raise RuntimeError(self.key)
        return [WebResult(f"[PDF] On <b>{query}</b>", "https://www.blog.invalid/a", "Hi.", "2024")]
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package with a provider that works, and one that does not import."""
    (tmp_path / "atlas_search.py").write_text(PLUGIN)
    (info := tmp_path / "atlas_search-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: atlas-search\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[durable_scholar.web_search]\natlas = atlas_search:Atlas\nbroken = atlas_search:Gone\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("atlas_search", None)


@pytest.mark.parametrize(
    ("named", "keys", "code", "words"),
    [
        ("atlass", ["ATLAS_KEY"], "PROVIDER_MISSING", "Installed: atlas, broken, minimax"),
        ("atlas", ["MINIMAX_API_KEY"], "PROVIDER_UNAVAILABLE", "`atlas` is not set up"),
        ("broken", [], "PROVIDER_UNAVAILABLE", "does not load (AttributeError)"),
        (None, [], "PROVIDER_UNAVAILABLE", "needs its key in MINIMAX_API_KEY"),
        (None, ["ATLAS_KEY", "MINIMAX_API_KEY"], "PROVIDER_AMBIGUOUS", "atlas, minimax"),
    ],
)
def test_an_unusable_choice_is_named_with_no_request(library, installed, named, keys, code, words):
    library.secrets = dict.fromkeys(keys, "key")
    library.configure(web={"provider": named})
    check_sources(library.services, ["arxiv"])
    with pytest.raises(ScholarError) as refusal:
        check_sources(library.services, ["arxiv", "web"])
    assert refusal.value.code == code and words in refusal.value.message
    assert library.server.count() == 0


def test_the_only_usable_provider_is_used_and_a_named_one_wins(library, installed):
    library.secrets = {"ATLAS_KEY": "planted"}
    [work] = library.search("web", queries=["shifts"]).works
    assert (work.title, work.venue, work.year) == ("On shifts", "blog.invalid", 2024)
    failed = library.status("web", queries=["crash"])
    assert failed.problem.message == "`atlas` failed with RuntimeError."
    library.secrets["MINIMAX_API_KEY"] = "key"
    library.configure(web={"provider": "minimax"})
    assert library.status("web").found == 5
