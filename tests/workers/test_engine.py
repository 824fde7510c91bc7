import subprocess

import pytest
from temporalio.api.operatorservice.v1 import ListSearchAttributesRequest

from activities.home import Home
from activities.programs.locate import find_program
from domain.errors import ScholarError
from workers.engine import connect, ui_url
from workers.settings import Settings, TemporalSettings
from workers.stack.ports import LOOPBACK, free_ports
from workers.stack.temporal import SEARCH_ATTRIBUTES, temporal_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    # What a first start leaves when it is killed before the tables exist.
    (folder / "store").mkdir()
    (folder / "store" / "store.sqlite").touch()
    with temporal_server(find_program("temporal", Settings().programs), folder) as server:
        create = ["operator", "namespace", "create", "-n", "lab", "--address", server.address]
        subprocess.run([server.program, *create], check=True, env=server.environment)
        yield server


def using(**temporal):
    return Settings(temporal=TemporalSettings(**temporal))


async def test_an_existing_server_is_given_the_search_attributes(server, tmp_path):
    client = await connect(Home(tmp_path), using(address=server.address, namespace="lab"))
    request = ListSearchAttributesRequest(namespace="lab")
    known = await client.operator_service.list_search_attributes(request)
    assert set(known.custom_attributes) == set(SEARCH_ATTRIBUTES)


async def test_a_missing_namespace_is_named(server, tmp_path):
    with pytest.raises(ScholarError, match=r"INVALID_SETTINGS.*no namespace `labs`"):
        await connect(Home(tmp_path), using(address=server.address, namespace="labs"))


async def test_with_no_server_the_error_says_what_to_do(tmp_path):
    with pytest.raises(ScholarError, match=r"STACK_UNAVAILABLE.*`scholar up`"):
        await connect(Home(tmp_path), Settings())
    address = f"{LOOPBACK}:{free_ports([(LOOPBACK, 0)])[0]}"
    with pytest.raises(ScholarError, match=rf"STACK_UNAVAILABLE.*{address}"):
        await connect(Home(tmp_path), using(address=address, connect_timeout=0.1))


def test_an_existing_server_has_a_ui_only_if_the_profile_names_it(tmp_path):
    home = Home(tmp_path)
    assert ui_url(home, Settings()) is None
    assert ui_url(home, using(address="lab:7233")) is None
    assert ui_url(home, using(address="lab:7233", ui_url="https://lab/ui/")) == "https://lab/ui"
