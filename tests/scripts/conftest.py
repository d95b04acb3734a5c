import re
from contextlib import closing

import pytest

from tests.support.firefox import FirefoxTab, firefox
from tests.support.server import Reply


def js(code):
    return Reply(code, "text/javascript")


def data(text):
    return Reply(text, "application/json")


def shows(tab, text):
    tab.wait_for_function(
        "text => document.querySelector('#out')?.textContent === text", arg=text, timeout=20_000
    )


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setenv("HARVEST_BROWSER", "no-such-browser")


@pytest.fixture(scope="session")
def running_firefox(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as call:
        yield call


@pytest.fixture(params=["chromium", "firefox"])
def any_tab(request):
    """In each browser in turn. It reaches the test's own servers, and no other."""
    if request.param == "firefox":
        with closing(FirefoxTab(request.getfixturevalue("running_firefox"))) as tab:
            yield tab
    else:
        with request.getfixturevalue("chromium").new_context() as context:
            context.route(re.compile(r"^http(?!://127\.0\.0\.1:)"), lambda route: route.abort())
            yield context.new_page()
