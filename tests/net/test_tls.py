"""Servers whose TLS a browser accepts and Python, as it comes, does not."""

import datetime
import os
import socket
import ssl
import threading
from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from harvest.errors import FetchError, RefusedError
from harvest.net import addresses, tls
from tests.net.conftest import get
from tests.net.servers import apache
from tests.support.server import Reply, Site


class Certificate:
    def __init__(self, name, issuer=None, issuer_at=None, is_authority=True, issuer_name=None):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), name
        now, day, issuer = datetime.datetime.now(datetime.UTC), datetime.timedelta(1), issuer or self
        names = (x509.Name.from_rfc4514_string(f"CN={one}") for one in (issuer_name or issuer.name, name))
        builder = x509.CertificateBuilder(*names, self.key.public_key(), 1, now - day, now + day)
        builder = builder.add_extension(x509.BasicConstraints(is_authority, None), True)
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        if issuer_at:
            place = x509.UniformResourceIdentifier(issuer_at)
            access = [x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, place)]
            builder = builder.add_extension(x509.AuthorityInformationAccess(access), False)
        self.signed = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = map(self.signed.public_bytes, (Encoding.DER, Encoding.PEM))

    def server(self, folder):
        form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (folder / "leaf.pem").write_bytes(self.pem + self.key.private_bytes(Encoding.PEM, *form))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "leaf.pem")
        return Site(tls=context)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = Certificate("root")
    (tmp_path / "root.pem").write_bytes(root.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    monkeypatch.setattr(addresses, "look_up", lambda host: ["127.0.0.1"])
    return root


@pytest.mark.parametrize("http2", [True, False])
def test_missing_intermediates_are_downloaded_once(connect, site, root, tmp_path, http2):
    upper = Certificate("upper", root)
    lower = Certificate("lower", upper, site.url + "upper.p7c")
    site.routes = {
        "/lower.der": Reply(lower.der),
        "/upper.p7c": Reply(pkcs7.serialize_certificates([upper.signed], Encoding.DER)),
    }
    with Certificate("site.test", lower, site.url + "lower.der", False).server(tmp_path) as server:
        server.routes["/"] = Reply("page", headers={"Connection": "close"})
        connector = connect(url := f"https://site.test:{server.server_port}/", http2=http2)
        assert [get(connector, url).body for _ in range(2)] == [b"page"] * 2
    assert site.asked() == ["/lower.der", "/upper.p7c"]


@pytest.mark.parametrize(
    "kind", ["self-signed", "renamed", "forged", "no authority", "garbage", "other host"]
)
def test_what_is_downloaded_earns_no_trust(connect, site, root, tmp_path, kind):
    issuer = {
        "self-signed": Certificate("middle", issuer_at=site.url),
        "renamed": Certificate("middle", issuer_name="MIDDLE"),  # the same name, to OpenSSL
        "forged": Certificate("middle", Certificate("root")),
        "no authority": Certificate("middle", root, is_authority=False),
    }.get(kind) or Certificate("middle", root)
    site.routes["/"] = Reply(b"garbage" if kind == "garbage" else issuer.der)
    name = "other.test" if kind == "other host" else "site.test"
    with Certificate(name, issuer, site.url, False).server(tmp_path) as server:
        url = f"https://site.test:{server.server_port}/"
        with pytest.raises(FetchError, match="was not accepted"):
            get(connect(url), url)
        assert site.seen and not server.seen


def test_an_intermediate_is_not_taken_from_a_private_address(connect, site, root, tmp_path, monkeypatch):
    def only_the_site(hosts, host):
        if host != "site.test":
            raise RefusedError("private_addresses", "private")
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses.Addresses, "vetted", only_the_site)
    with Certificate("site.test", Certificate("middle", root), site.url, False).server(tmp_path) as server:
        url = f"https://site.test:{server.server_port}/"
        with pytest.raises(FetchError, match="intermediate"):
            get(connect(url), url)
    assert not site.seen


def test_an_older_cipher_that_browsers_offer(connect, authority):
    context = authority.server_context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE-ECDSA-AES128-SHA")
    with Site(tls=context) as server:
        assert get(connect(server.url, tls={"ca": authority.file}, http2=False), server.url).status == 404


def test_apache_asks_for_the_client_certificate_after_the_handshake(connect, authority, tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/members.html").write_text("members")
    directives = f"""SSLEngine on
        SSLProtocol TLSv1.3
        SSLCertificateFile {authority.issue("server.pem")}
        SSLCACertificateFile {authority.file}
        <Location /members.html>
        SSLVerifyClient require
        </Location>"""
    settings = {"ca": authority.file, "certificate": authority.issue("client.pem", "ann@example.org")}
    with apache(tmp_path, directives, "ssl") as url:
        url = url.replace("http:", "https:") + "members.html"
        assert get(connect(url, tls=settings, http2=False), url).body == b"members"


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine cannot verify by a private authority")
def test_with_truststore_a_silent_host_holds_up_no_other(connect, authority, secure_site, monkeypatch):
    def ask_the_silent_one():
        with suppress(FetchError):
            get(connector, f"https://127.0.0.1:{silent.getsockname()[1]}/")

    monkeypatch.setattr(tls, "_system_verifies", lambda: True)
    connector = connect(secure_site.url, tls={"ca": authority.file}, http2=False, timeout=600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (waiting := threading.Thread(target=ask_the_silent_one)).start()
        with silent.accept()[0] as held:
            assert held.recv(1)  # its handshake is under way
            assert get(connector, secure_site.url).status == 404
            with Site(tls=authority.server_context("other.test")) as impostor, pytest.raises(FetchError):
                get(connector, impostor.url)
            assert waiting.is_alive() and not impostor.seen
        waiting.join()
