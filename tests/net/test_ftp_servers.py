"""FTP servers that insist on TLS, or on few clients."""

import threading
from contextlib import contextmanager

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from harvest.net import addresses
from tests.net.conftest import get
from tests.support.programs import free_port, running

ANN = {"user": "ann", "password": "hunter2"}
FILES = 20


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    for n in range(FILES):
        (tmp_path / f"root/{n}.txt").write_text(f"{n} " * 20_000)
    return tmp_path / "root"


def assert_whole(result, url):
    assert result.status == 0, result.output
    assert all(result.text(f"{url}{n}.txt") == f"{n} " * 20_000 for n in range(FILES))


@contextmanager
def serving(root, base, **attributes):
    """Gives the URL, and the commands that came without TLS."""

    def pre_process_command(self, line, *parts):
        if not getattr(self, "_ssl_established", False):
            in_the_clear.append(line)
        base.pre_process_command(self, line, *parts)

    def serve():
        while not over.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    users, in_the_clear, over = DummyAuthorizer(), [], threading.Event()
    users.add_anonymous(str(root))
    users.add_user("ann", "hunter2", str(root))
    attributes |= {"authorizer": users, "pre_process_command": pre_process_command, "ssl_context": None}
    server = FTPServer(("127.0.0.1", 0), type("Handler", (base,), attributes), IOLoop())
    (thread := threading.Thread(target=serve)).start()
    try:
        yield f"ftp://127.0.0.1:{server.address[1]}/", in_the_clear
    finally:
        over.set()
        thread.join()


@contextmanager
def vsftpd(root, *settings):
    port, config = free_port(), root.parent / "vsftpd.conf"
    own = ("listen=YES", "listen_address=127.0.0.1", f"listen_port={port}", f"anon_root={root}")
    plain = ("anonymous_enable=YES", "run_as_launching_user=YES", "seccomp_sandbox=NO", "background=NO")
    config.write_text("\n".join((*own, *plain, *settings, "")))
    with running("vsftpd", config, port=port):
        yield f"ftp://127.0.0.1:{port}/"


def test_vsftpd_that_insists_on_tls_and_its_session(mirror, root, authority):
    forced = (
        "allow_anon_ssl",
        "force_anon_logins_ssl",
        "force_anon_data_ssl",
        "require_ssl_reuse",
        "ssl_enable",
    )
    with vsftpd(
        root, f"rsa_cert_file={authority.issue('ftp.pem')}", *(f"{one}=YES" for one in forced)
    ) as url:
        assert "certificate" in mirror(url).output
        assert_whole(mirror(url, tls={"ca": authority.file}), url)


def test_vsftpd_with_room_for_two(mirror, root):
    with vsftpd(root, "max_per_ip=2") as url:
        assert_whole(mirror(url), url)


def test_a_server_that_says_530_to_a_second_client(mirror, root):
    def sign_in(self, password):
        if any(other.connected for other in clients):
            self.respond("530 Sorry.")
            self.close_when_done()
        else:
            clients.append(self)
            FTPHandler.ftp_PASS(self, password)

    clients = []
    with serving(root, FTPHandler, ftp_PASS=sign_in) as (url, heard):
        assert_whole(mirror(url), url)
    assert heard.count("USER anonymous") > 1


@pytest.mark.parametrize("required", [True, False])
def test_a_password_goes_only_over_verified_tls_where_that_is_offered(mirror, root, authority, required):
    tls = {
        "certfile": authority.issue("ftp.pem"),
        "tls_control_required": required,
        "tls_data_required": True,
    }
    with serving(root, TLS_FTPHandler, **tls) as (url, in_the_clear):
        refused = mirror(url, auth=ANN)
        assert refused.status == 1 and "tls.ca" in refused.output
        assert_whole(mirror(url, auth=ANN, tls={"ca": authority.file}), url)
    assert set(in_the_clear) == {"AUTH TLS"}


def test_an_anonymous_login_does_without_tls_that_fails(mirror, root, authority):
    with serving(root, TLS_FTPHandler, certfile=authority.issue("ftp.pem")) as (url, _):
        assert mirror(url, tls={"ftp": "always"}).status == 1
        assert_whole(mirror(url, tls={"ftp": "auto"}), url)


def test_tls_can_be_insisted_on_or_left_out(mirror, root):
    with serving(root, FTPHandler) as (url, heard):
        assert "does not offer TLS" in mirror(url, auth=ANN, tls={"ftp": "always"}).output
        assert set(heard) == {"AUTH TLS"}
        heard.clear()
        assert_whole(mirror(url, auth=ANN, tls={"ftp": "never"}), url)
        assert "AUTH TLS" not in heard


def test_data_comes_from_the_machine_that_was_asked(connect, root, monkeypatch):
    answers = iter([["127.0.0.1"]])
    monkeypatch.setattr(addresses, "_REMEMBERED_SECONDS", 0)
    monkeypatch.setattr(addresses, "look_up", lambda host: next(answers, ["127.0.0.2"]))
    with serving(root, FTPHandler) as (url, _):
        url = url.replace("127.0.0.1", "pool.test")
        assert get(connect(url), url + "1.txt").body.startswith(b"1 1")
