import re
import threading
from urllib.parse import urlsplit

import pytest

from harvest.api import Library
from harvest.server.library import serve_library
from tests.support.server import html, linking

LOOPBACK = re.compile(r"127\.0\.0\.1|\w+\.localhost")


@pytest.fixture
def library(mirror):
    """The served library of the `mirror` fixture's folder."""
    with serve_library(Library(mirror.projects)) as served:
        yield served


@pytest.fixture
def page(chromium):
    """A tab that reaches loopback alone. A script that throws fails the test."""
    context, faults = chromium.new_context(), []
    context.route(
        lambda url: not LOOPBACK.fullmatch(urlsplit(url).hostname or ""), lambda route: route.abort()
    )
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def gate(site):
    """The site's last page is not answered until this is set."""
    opened = threading.Event()
    site.routes = {
        "/": linking("a", "slow"),
        "/a": html("first"),
        "/slow": lambda _: [opened.wait(60), html("slow")][1],
    }
    yield opened
    opened.set()
