import gc
import signal

import pytest
from hypothesis import settings

from tests.lab import Lab
from tests.servers import cluster
from tests.skips import pytest_sessionfinish  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """One home with a real stack, for every test that leaves the stack alone."""
    with Lab(tmp_path_factory.mktemp("lab")) as shared:
        shared.usual = cluster.profile(shared.root)
        shared.configure()
        shared.url()
        yield shared


@pytest.fixture
def own_lab(tmp_path):
    """A home for one test, which may kill its stack or change its profile."""
    with Lab(tmp_path) as private:
        yield private


@pytest.fixture(scope="session")
def shared_studio(tmp_path_factory):
    from tests.studio import Studio

    with Studio(tmp_path_factory.mktemp("studio")) as shared:
        shared.url()
        yield shared


@pytest.fixture
def studio(shared_studio):
    """One home with a real stack, a scripted model and a literature server."""
    shared_studio.play()
    return shared_studio


@pytest.fixture(scope="session")
def postgres():
    from tests.servers.stores import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run a file stays on one process, and so do all that share the one bundle.

    Files that need a stack go first, so that quick ones fill the end.
    """

    def using(*fixtures):
        return {item.path for item in items if set(fixtures) & set(item.fixturenames)}

    on_bundle, slow = using("published"), using("lab", "own_lab", "shared_studio", "postgres")
    for item in items:
        group = "bundle" if item.path in on_bundle else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda x: x.path not in slow and x.path.parent.name != "workers")
