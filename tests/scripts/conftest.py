import pytest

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
