from contextlib import ExitStack

import msgspec
import pytest

from harvest import registry
from harvest.config.schema import Config
from harvest.events import Events
from harvest.net.connector import Connector
from harvest.net.identity import Identity
from harvest.net.messages import Request
from harvest.net.semaphore import ConnectionSemaphore
from tests.net.servers import Authority
from tests.support.server import Site


@pytest.fixture
def connect():
    """Makes a connector for a crawl that starts at `url`."""
    with ExitStack() as stack:

        def make(url, **settings):
            config = msgspec.convert({"url": [url] if isinstance(url, str) else url, **settings}, Config)
            parts = stack.enter_context(registry.fresh())
            parts.add(config)
            parts.add(Events())
            parts.add(ConnectionSemaphore(config.connections.total))
            parts.add(Identity({}))
            return parts.add(Connector())

        yield make


def get(connector, url, **request):
    """The response, with its whole body as `body`."""
    with connector.open(Request(url, **request)) as response:
        response.body = b"".join(response.chunks())
    return response


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def secure_site(authority):
    """HTTPS without HTTP/2."""
    with Site(tls=authority.server_context()) as server:
        yield server


def assert_nowhere(secret, result):
    """Neither printed nor in any file of the project, compressed bodies aside."""
    assert secret not in result.output
    for path in result.folder.rglob("*"):
        assert secret not in path.name
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path
