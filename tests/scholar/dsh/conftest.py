import pytest

from tests.scholar.dsh.hosts import StreamingModel


@pytest.fixture(scope="module")
def model():
    with StreamingModel() as server:
        yield server
