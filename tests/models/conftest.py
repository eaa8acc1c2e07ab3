import pytest

from tests.models.helpers import Stub


@pytest.fixture
def stub():
    """Starts servers on loopback that answer through a function, and stops them afterwards."""
    started = []

    def start(answer, tls=None):
        started.append(Stub(answer, tls))
        return started[-1]

    yield start
    for server in started:
        server.close()
