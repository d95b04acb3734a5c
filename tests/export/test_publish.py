import http.client
import os
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.mirror import Mirror
from tests.support.server import Reply, Site, html, image, linking, moved

ODD = [
    *("/?p=12", "/?p=13", "/wiki/A", "/wiki/a", "/wiki/A/B", "/wiki/$uri$1", "/wiki/It's;%22x%22%7By%7D"),
    *("/wiki/K%C3%B6ln", "/wiki/What%3F", "/wiki/C++", "/wiki/a%20b%23c%5C", "/wiki/100%25", "/wiki/Talk:A"),
    *(
        "/index.php",
        "/index.php/Title",
        "/q?a=$host&b={x}%22\\",
        "/q?a=1+2",
        "/q?a=1%2B2",
        "/a.html",
        "/a.html/b",
    ),
    *("/dir", "/dir/", "/dir/x.html", "/dir/X.html", "/a%2Fb", "/a/b", "/x.php.html"),
    *("/a$%7BHOME%7D", "/q?a=%{HTTP_HOST}${PATH}", "/long" + ("/$" + "%E6%97%A5" * 50) * 2),
]
MOVES = {"/old": "/wiki/K%C3%B6ln#part", "/?p=1": "/?p=12", "/cost": "/wiki/$uri$1"}
BASE = "https://new.example"


@pytest.fixture(scope="module")
def published():
    """In a folder that a server's own user can enter."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    with closing(Mirror(folder / "projects")) as mirror, Site() as site, Site() as other:
        head = (
            f'<link rel="canonical" href="{site.url}"><link rel="stylesheet" href="{other.url}s.css?v=1">'
            f'<link rel="alternate" type="application/rss+xml" href="{site.url}feed/">'
        )
        body = f'<form action="{site.url}"><input name="s"></form><a href="{site.url}wiki/A">{site.url}</a>'
        item = f"<item><link>{site.url}?p=12</link><guid>{site.url}?p=12</guid></item>"
        feed = f"<rss><channel>{item}</channel></rss>"
        site.routes = {target: html(f"page{number}x") for number, target in enumerate(ODD)}
        site.routes |= {target: moved(location) for target, location in MOVES.items()}
        site.routes |= {
            "/": html(body + linking(*ODD, *MOVES, "/latin.html", "/tool"), head),
            "/dir/": Reply(site.routes["/dir/"], headers={"Link": f"<{site.url}?p=7>; rel=shortlink"}),
            "/feed/": Reply(feed, "application/rss+xml"),
            "/tool": Reply("#!/bin/sh", "application/x-httpd-cgi"),
            "/latin.html": Reply("Crêpes".encode("cp1252"), "text/html; charset=cp1252"),
        }
        other.routes = {
            "/s.css?v=1": Reply("body { background: url(/b.png) }", "text/css"),
            "/b.png": image(),
        }
        assert mirror(site.url, render="never").status == 0
        result = mirror.command("export", "-f", "publish", "-o", folder / "out", "--base-url", BASE)
        assert result.status == 0, result.output
    yield folder / "out", site.url
    shutil.rmtree(folder)


@contextmanager
def served(server, out):
    programs.program(server)
    port, config = programs.free_port(), out.parent / f"{server}.conf"
    if server == "nginx":
        temporary = "".join(
            f"{kind}_temp_path {out.parent}/t;"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        config.write_text(
            f"daemon off; master_process off; pid {config}.pid; events {{}}"
            f"http {{ access_log off; {temporary}"
            f"server {{ listen 127.0.0.1:{port}; root {out}/public; include {out}/nginx.conf; }} }}"
        )
        words = "-e", "stderr", "-c", config
    else:
        modules = ("mpm_prefork", "authz_core", "dir", "mime", "rewrite", "cgi")
        config.write_text(
            "".join(f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so\n" for m in modules)
            + ("User nobody\nGroup nogroup\n" if os.geteuid() == 0 else "")
            + f"ServerName 127.0.0.1\nListen 127.0.0.1:{port}\nPidFile {config}.pid\nErrorLog {config}.log\n"
            "TypesConfig /dev/null\nAddType text/html html\n"
            "KeepAlive Off\nAllowEncodedSlashes NoDecode\n"
            f"DocumentRoot {out}/public\n<Directory {out}/public>\nAllowOverride All\n</Directory>\n"
        )
        words = "-X", "-f", config
    with programs.running(server, *words, port=port):
        yield port


def get(port, target):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", target)
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read().decode("latin-1")


@pytest.mark.parametrize("server", ["nginx", "apache2"])
def test_every_address_answers_as_it_did(published, server):
    with served(server, published[0]) as port:
        for number, target in enumerate(ODD):
            status, headers, body = get(port, target)
            assert (target, status, headers["Content-Type"]) == (target, 200, "text/html; charset=utf-8")
            assert f"page{number}x" in body
        for target, location in (MOVES | {"/?p=7": "/dir/"}).items():
            status, headers, _ = get(port, target)
            given = headers["Location"].removeprefix(f"http://127.0.0.1:{port}")
            assert (status, given) == (301, location.replace("$", "%24"))
        for spelling in (
            "/wiki/K%c3%b6ln",
            "/wiki/%24uri%241",
            "/wiki/C%2B%2B",
            "/wiki/A?utm_source=x&fbclid=y",
        ):
            assert get(port, spelling)[0] == 200
        for absent in (
            "/?p=99",
            "/wiki/",
            "/wiki/B",
            "/q",
            "/index.html",
            "/_headers",
            "/_harvest/as/1/a.html",
        ):
            assert (absent, get(port, absent)[0]) == (absent, 404)
        assert get(port, "/latin.html")[1]["Content-Type"] == "text/html; charset=cp1252"
        assert get(port, "/tool")[::2] == (200, "#!/bin/sh")
        assert get(port, "/_harvest/search.html")[0] == 200
        _, headers, feed = get(port, "/feed/")
        assert headers["Content-Type"] == "application/rss+xml"
        assert f"<link>{BASE}/?p=12</link><guid>{published[1]}?p=12</guid>" in feed
    assert not list(published[0].rglob("*.php*"))


def test_it_needs_no_old_server_and_can_be_searched(published, visit):
    out, old = published
    with served("nginx", out) as port:
        home, new = get(port, "/")[2], f"http://127.0.0.1:{port}/"
        assert f'rel="canonical" href="{BASE}/"' in home
        assert f'<a href="/wiki/A">{old}</a>' in home
        tab = visit(new)
        picture = tab.evaluate("getComputedStyle(document.body).backgroundImage").split('"')[1]
        assert get(port, "/" + picture.removeprefix(new))[1]["Content-Type"] == "image/png"
        tab.fill("input", "page1x")
        tab.press("input", "Enter")
        tab.click("#results a")
        tab.wait_for_url(lambda url: url.startswith(f"{new}?p=13"))


def test_static_hosts_get_what_they_can_express(published):
    out = published[0]
    rules = {
        line.split()[0]: line.split()[1:] for line in (out / "public/_redirects").read_text().splitlines()
    }
    assert rules["/old"] == ["/wiki/K%C3%B6ln#part", "301"]
    assert "page2x" in (out / f"public{rules['/wiki/A'][0]}").read_text()
    assert "/feed/\n  Content-Type: application/rss+xml\n" in (out / "public/_headers").read_text()
    left_out = (out / "left-out.txt").read_text()
    assert "static hosts\t/?p=12\t" in left_out
    assert "nginx" not in left_out


def test_a_private_project_is_refused_unless_the_user_insists(site, mirror, tmp_path):
    site.routes = {"/?token=s3cret-value-123": html("Mine")}
    mirror(f"{site.url}?token=s3cret-value-123")
    words = "export", "-f", "publish", "-o", tmp_path / "out"
    assert "--allow-private" in mirror.command(*words).stderr
    assert mirror.command(*words, "--allow-private", "--base-url", f"{BASE}/blog/").status == 2
    assert not (tmp_path / "out").exists()
    assert mirror.command(*words, "--allow-private").status == 0
