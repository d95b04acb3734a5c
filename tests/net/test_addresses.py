"""The address guard. A stand-in resolves names and takes the place of connecting, so nothing is sent."""

import pytest

from harvest.errors import RefusedError, UnreachableError
from harvest.net import addresses, dialling
from harvest.net.addresses import Addresses
from tests.net.conftest import get

PUBLIC = "93.184.216.34"


@pytest.fixture
def names(monkeypatch):
    known = {"site.test": [PUBLIC], "intranet.test": ["10.0.0.1"], "mixed.test": ["10.0.0.2", PUBLIC]}
    monkeypatch.setattr(addresses, "look_up", lambda host: known.get(host) or [host.strip("[]")])
    return known


@pytest.fixture
def dialled(monkeypatch):
    def refuse(address, port):
        attempts.append(address)
        raise ConnectionRefusedError

    attempts = []
    monkeypatch.setattr(dialling, "begin", refuse)
    return attempts


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1",
     "fe80::1", "fc00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
)  # fmt: skip
def test_a_public_start_reaches_no_private_address(names, address):
    names["inside.test"] = [address]
    with pytest.raises(RefusedError) as refusal:
        Addresses(["https://site.test/"], False).vetted("inside.test")
    assert refusal.value.remedy == "private_addresses: true"


@pytest.mark.parametrize("url", ["http://intranet.test/", "ftp://intranet.test/", "http://10.0.0.1/"])
@pytest.mark.parametrize("proxy", ["none", "http://proxy.test:1"])
def test_no_connection_is_even_tried(connect, names, dialled, url, proxy):
    with pytest.raises(RefusedError):
        get(connect("http://site.test/", proxy=proxy), url)
    assert dialled == []


def test_libcurl_gets_only_vetted_addresses(connect, names, monkeypatch):
    from harvest.net.multiplexer import Multiplexer

    monkeypatch.setattr(Multiplexer, "start", lambda *given: pytest.fail("it would have connected"))
    with pytest.raises(RefusedError):
        get(connect("http://site.test/"), "https://intranet.test/")


@pytest.mark.parametrize(
    ("start", "lifted", "url", "reached"),
    [
        ("http://site.test/", False, "http://mixed.test/", [PUBLIC]),
        ("http://site.test/", True, "http://intranet.test/", ["10.0.0.1"]),
        ("http://intranet.test/", False, "http://10.9.9.9/", ["10.9.9.9"]),
        (["http://site.test/", "http://intranet.test/"], False, "http://intranet.test/", ["10.0.0.1"]),
    ],
)
def test_what_is_allowed_goes_to_the_vetted_address(connect, names, dialled, start, lifted, url, reached):
    with pytest.raises(UnreachableError):
        get(connect(start, private_addresses=lifted), url)
    assert dialled == reached


def test_a_public_site_cannot_turn_into_an_intranet(names, monkeypatch):
    monkeypatch.setattr(addresses, "_REMEMBERED_SECONDS", 0)
    hosts = Addresses(["http://site.test/"], False)
    assert hosts.vetted("site.test") == [PUBLIC]
    names["site.test"] = ["10.0.0.1"]
    with pytest.raises(RefusedError):
        hosts.vetted("site.test")


def test_a_proxy_that_resolves_names_causes_no_query_here(monkeypatch):
    monkeypatch.setattr(addresses, "look_up", lambda host: [{"10.0.0.1": "10.0.0.1"}[host]])
    hosts = Addresses(["http://site.test/"], False)
    hosts.vet_for_proxy("other.test", may_look_up=False)
    with pytest.raises(RefusedError):
        hosts.vet_for_proxy("10.0.0.1", may_look_up=False)
