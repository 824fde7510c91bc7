import pytest

from tests.activities.models.rows import PROVIDERS
from tests.servers.models import ModelServer, say


@pytest.fixture
def server():
    with ModelServer(lambda request: say("Hello.")) as serving:
        yield serving
    assert serving.refused == []


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param
