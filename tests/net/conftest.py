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
