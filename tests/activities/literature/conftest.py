import pytest

from activities.literature.search import search
from activities.literature.snapshots import build_snapshot
from activities.portable.home import Home
from activities.settings.literature import LiteratureSettings
from activities.settings.services import ExternalServices
from domain.literature.works import Corpus
from tests.servers.literature import LiteratureServer


class Library:
    """A home, and a profile whose every address is the loopback server."""

    def __init__(self, root, server):
        self.home, self.server, self.table = Home(root), server, server.profile
        self.secrets = {"OPENALEX_API_KEY": "planted+key/77", "MINIMAX_API_KEY": "planted-key-88"}

    def configure(self, **changes):
        for name, value in changes.items():
            self.table[name] = self.table[name] | value if isinstance(value, dict) else value

    @property
    def services(self):
        return ExternalServices({}, LiteratureSettings.model_validate(self.table), self.secrets.get)

    def search(self, *sources, queries=("shifted digits",)):
        return search(self.home, self.services, sources, queries)

    def status(self, source, **options):
        return self.search(source, **options).sources[0]

    def snapshot(self, *sources, topic="shifted copies", own=(), passages=()):
        found = self.search(*sources or ["openalex"])
        given = {"queries": [topic], "own": Corpus(references=own), "passages": passages}
        return build_snapshot(self.home, self.services, found, topic=topic, **given)


@pytest.fixture
def server():
    with LiteratureServer() as running:
        yield running


@pytest.fixture
def library(tmp_path, server):
    return Library(tmp_path / "home", server)
