"""FTP trees and sites on disk."""

import os
import random
import sys
import threading

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from harvest.data.bodies import LARGE
from tests.net.conftest import assert_nowhere, get
from tests.support.docs import example_file
from tests.support.programs import free_port, running
from tests.support.server import linking, moved

TREE = {"a.txt": "first", "sub/b c#%.txt": "second", "sub/deep/café &lt.txt": "third"}
ADDRESSES = ("a.txt", "sub/b%20c%23%25.txt", "sub/deep/caf%C3%A9%20%26lt.txt")


@pytest.fixture
def root(tmp_path):
    for name, text in TREE.items():
        path = tmp_path / "root" / "pub" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "root" / "outside.txt").write_text("outside")
    return tmp_path / "root"


@pytest.fixture
def ftp(root):
    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()
        proto_cmds = FTPHandler.proto_cmds.copy()
        auth_failed_timeout = 0

        def pre_process_command(self, line, command, argument):
            server.heard.append(line)
            super().pre_process_command(line, command, argument)

    def serve():
        while not over.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    Handler.authorizer.add_anonymous(str(root))
    Handler.authorizer.add_user("ann", "hunter2", str(root / "pub" / "sub"))
    server, over = FTPServer(("127.0.0.1", 0), Handler, IOLoop()), threading.Event()
    server.heard, server.url = [], f"ftp://127.0.0.1:{server.address[1]}/"
    thread = threading.Thread(target=serve)
    thread.start()
    yield server
    over.set()
    thread.join()


@pytest.mark.parametrize("unknown", [(), ("MLSD", "EPSV")], ids=["modern", "old"])
def test_the_ftp_recipe_and_its_refresh(mirror, ftp, root, tmp_path, unknown):
    for command in unknown:
        del ftp.handler.proto_cmds[command]
    config = example_file(tmp_path / "c.yaml", "network.md", "FTP", {"ftp://ftp.example.org/": ftp.url})
    result = mirror(config)
    assert result.status == 0
    assert [result.text(f"{ftp.url}pub/{address}") for address in ADDRESSES] == list(TREE.values())
    assert "café &amp;lt.txt" in result.text(ftp.url + "pub/sub/deep/")
    assert not result.file(ftp.url + "outside.txt")

    (root / "pub" / "a.txt").write_text("changed")
    ftp.heard.clear()
    assert mirror(config).text(ftp.url + "pub/a.txt") == "changed"
    assert [line for line in ftp.heard if line.startswith("RETR") and ".txt" in line] == ["RETR /pub/a.txt"]


def test_an_ftp_download_goes_on_where_it_stopped(mirror, ftp, root):
    content = random.Random(1).randbytes(3 * LARGE)
    (root / "large.bin").write_bytes(content)
    assert mirror(ftp.url + "large.bin", limits={"size": 2 * LARGE}).status == 3
    result = mirror.command("resume", limits={"size": None})
    assert result.file(ftp.url + "large.bin").read_bytes() == content
    assert any(line.startswith("REST") for line in ftp.heard)


def test_an_ftp_password_is_used_and_not_kept(mirror, ftp):
    refused = mirror(ftp.url.replace("//", "//ann:wrong@"))
    assert refused.status == 1 and "password" in refused.output
    result = mirror(ftp.url.replace("//", "//ann:hunter2@"))
    assert result.text(ftp.url + "b%20c%23%25.txt") == "second"
    assert_nowhere("hunter2", result)


def test_a_line_break_in_a_path_stays_out_of_ftp_commands(connect, ftp):
    assert get(connect(ftp.url), ftp.url + "a%0D%0ANOOP").status == 404
    assert "NOOP" not in ftp.heard


def test_ftp_goes_through_socks(connect, ftp):
    port = free_port()
    with running("microsocks", "-i", "127.0.0.1", "-p", port, port=port):
        connector = connect(ftp.url, proxy=f"socks5://127.0.0.1:{port}")
        assert get(connector, ftp.url + "pub/a.txt").body == b"first"


def test_the_disk_recipe_stays_in_its_folder(mirror, root, tmp_path):
    folder = root / "pub"
    escapes = ["../outside.txt", "%2e%2e%2foutside.txt", "link.txt", (root / "outside.txt").as_uri(), "%00"]
    (folder / "index.html").write_text(linking("a.txt", "sub", *escapes, text='<img src="../outside.txt">'))
    os.symlink(root / "outside.txt", folder / "link.txt")
    swaps = {"file:///home/ann/site": folder.as_uri()}
    result = mirror(example_file(tmp_path / "c.yaml", "network.md", "A site on disk", swaps))
    assert result.status == 0
    assert [result.text(f"{folder.as_uri()}/{address}") for address in ADDRESSES] == list(TREE.values())
    assert "outside" not in [(result.site / name).read_text("utf-8") for name in result.files]
    if (folder / "link.txt").is_symlink():  # Wine only pretends to make one
        assert "outside the start folder" in result.entry(f"{folder.as_uri()}/link.txt").verdict.reason


def test_a_folder_that_holds_the_project_is_mirrored_without_it(mirror):
    (mirror.projects.parent / "a.txt").write_text("first")
    start = mirror.projects.parent.as_uri() + "/"
    assert mirror(start).urls == {start, start + "a.txt"}


def test_a_web_page_never_leads_to_a_local_file(mirror, site, root):
    local = (root / "outside.txt").as_uri()
    site.routes = {"/": linking(local, "on"), "/on": moved(local), "/robots.txt": moved(local)}
    (root / "index.html").write_text("local")
    result = mirror(site.url, url=[site.url, (root / "index.html").as_uri()], fetch_level=2)
    assert result.status == 0 and not result.file(local)


def test_links_from_the_root_of_a_local_site_mean_its_folder(mirror, tmp_path):
    top = tmp_path / "built"
    (top / "blog").mkdir(parents=True)
    (top / "index.html").write_text("<a href=/blog/post.html>post</a>")
    (top / "blog/post.html").write_text("<link rel=stylesheet href=/style.css><a href=/>home</a>")
    (top / "style.css").write_text("a {color: red}")
    result = mirror(top.as_uri())
    post = result.text((top / "blog/post.html").as_uri())
    assert "../style.css" in post and "../index.html" in post
    assert result.text((top / "style.css").as_uri()) == "a {color: red}"


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege there")
def test_a_symbolic_link_to_a_folder_above_is_saved_once(mirror, tmp_path):
    top = tmp_path / "tree"
    (top / "a").mkdir(parents=True)
    (top / "a/note.txt").write_text("once")
    (top / "a/up").symlink_to(top)
    result = mirror(top.as_uri())
    assert result.urls == {top.as_uri() + path for path in ("/", "/a/", "/a/note.txt")}
