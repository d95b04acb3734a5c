import pytest


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    """The addresses that were handed to the user's browser."""
    addresses = []
    monkeypatch.setenv("BROWSER", "none")
    monkeypatch.setattr("webbrowser.open", lambda url: addresses.append(url) or True)
    return addresses


@pytest.fixture
def visit(tab):
    """Opens a file in the tab. A script that throws, or a request to the network, fails the test."""
    faults = []
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))

    def go(path, fragment=""):
        tab.goto(path.as_uri() + fragment)
        return tab

    yield go
    assert not faults
