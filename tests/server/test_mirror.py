import http.client
import re
import signal
import sys
from contextlib import closing
from urllib.request import urlopen

import pytest

from tests.support.mirror import Mirror
from tests.support.server import Reply, Site, linking

FILM = bytes(range(200))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Site() as site, closing(Mirror(tmp_path_factory.mktemp("serve"))) as mirror:
        site.routes = {
            "/": linking("film.mp4", "a%20b.txt", "model.odd"),
            "/film.mp4": Reply(FILM, "video/mp4"),
            "/a%20b.txt": Reply("café".encode("latin-1"), "text/plain; charset=iso-8859-1"),
            "/model.odd": Reply("odd", "model/x-odd"),
        }
        mirror.host = mirror(site.url).file(site.url).parent.name
        announcement = mirror.spawn("serve", mirror.folder, "--port", "0").stdout.readline()
        mirror.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", announcement)[1])
        yield mirror


def get(served, target, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", served.port)) as connection:
        connection.request("GET", target.replace("HOST", served.host), headers=headers)
        response = connection.getresponse()
        response.body = response.read()
    return response


def test_the_root_leads_to_the_start_page(served):
    page = get(served, get(served, "/").headers["Location"])
    assert page.headers["Content-Type"] == "text/html" and b"film.mp4" in page.body
    assert get(served, get(served, "/HOST").headers["Location"]).body == page.body


def test_types_are_those_that_the_site_gave(served):
    assert get(served, "/HOST/a%20b.txt?v=1").headers["Content-Type"] == "text/plain; charset=iso-8859-1"
    assert get(served, "/HOST/model.odd").headers["Content-Type"] == "model/x-odd"


@pytest.mark.parametrize(
    ("asked", "status", "body", "told"),
    [
        ("bytes=10-19", 206, FILM[10:20], "bytes 10-19/200"),
        ("bytes=190-", 206, FILM[190:], "bytes 190-199/200"),
        ("bytes=190-999", 206, FILM[190:], "bytes 190-199/200"),
        ("bytes=-5", 206, FILM[-5:], "bytes 195-199/200"),
        ("bytes=200-", 416, b"", "bytes */200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ranges(served, asked, status, body, told):
    response = get(served, "/HOST/film.mp4", Range=asked)
    assert (response.status, response.body, response.headers["Content-Range"]) == (status, body, told)


def test_several_ranges(served):
    response = get(served, "/HOST/film.mp4", Range="bytes=65-67,97-99")
    assert response.status == 206 and b"\nABC\r" in response.body and b"\nabc\r" in response.body


def test_no_service_worker_is_installed(served):
    assert get(served, "/HOST/model.odd", **{"Service-Worker": "script"}).status == 403


def test_an_unchanged_file_is_not_sent_again(served):
    tag = get(served, "/HOST/film.mp4").headers["ETag"]
    assert get(served, "/HOST/film.mp4", **{"If-None-Match": tag}).status == 304


@pytest.mark.parametrize("name", ["project.yaml", "harvest.log", ".harvest/format"])
def test_nothing_outside_site_is_served(served, name):
    assert (served.folder / name).is_file()
    for way in (
        "/",
        "/../",
        "/%2e%2e/",
        "/HOST/..%2f..%2f",
        "/..%5c",
        "/%00",
        f"/{served.folder.as_posix()}/",
    ):
        assert get(served, way + name).status == 404


def test_a_foreign_host_is_refused(served):
    for host, status in (("localhost:80", 200), ("example.org", 403), ("localhost.example.org", 403)):
        assert get(served, "/HOST/film.mp4", Host=host).status == status


def test_a_port_in_use_is_named(served):
    result = served.command("serve", "--port", served.port)
    assert result.status == 1 and str(served.port) in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT to send")
def test_ctrl_c_does_not_wait_for_a_paused_video(served):
    (served.folder / "site" / "long.mp4").write_bytes(bytes(30_000_000))
    server = served.spawn("serve", served.folder, "--port", "0")
    with urlopen(re.search(r"http://\S+", server.stdout.readline())[0] + "long.mp4"):
        server.send_signal(signal.SIGINT)
        result = served.wait(server)
    assert (result.status, result.stderr) == (130, "")
