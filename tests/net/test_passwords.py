"""Basic, Digest and tokens: where secrets come from, and where they may go."""

import hashlib
import os
import sys
from base64 import b64encode
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

import keyring
import msgspec
import pytest

from harvest import engine
from harvest.data.plan import plan_for_url
from harvest.events import CredentialsNeeded, Events
from tests.net.conftest import assert_nowhere
from tests.support.docs import example_file
from tests.support.server import Reply, linking, moved

BASIC = "Basic " + b64encode("ann:hunter2é".encode()).decode()
GIVEN = {"user": "ann", "password": "hunter2é"}


def guard(
    site, accepts=lambda request: request.headers["Authorization"] == BASIC, challenge='Basic realm="r"'
):
    """Puts a small site behind a check. Gives its pages, to add to."""
    pages = {"/": linking("a?b=c", "logout"), "/a?b=c": "private"}
    refusal = Reply(status=401, headers={"WWW-Authenticate": challenge})
    site.fallback = lambda request: (
        pages.get(request.target, Reply(status=404)) if accepts(request) else refusal
    )
    return pages


def assert_signed_in(result, site):
    assert (result.status, result.text(site.url + "a?b=c")) == (0, "private")
    assert not site.asked("/logout")
    assert sys.platform == "win32" or result.folder.stat().st_mode & 0o077 == 0
    assert_nowhere("hunter2", result)
    assert_nowhere(BASIC.split()[1], result)


@pytest.mark.parametrize(
    ("heading", "authorization"), [("Basic and Digest", BASIC), ("A token", "Bearer hunter2é")]
)
def test_the_recipes_keep_their_secret_to_its_origin(
    mirror, site, other_site, tmp_path, monkeypatch, heading, authorization
):
    expected = authorization.encode().decode("latin-1")
    pages = guard(site, lambda request: request.headers["Authorization"] == expected)
    pages |= {"/": linking("a?b=c", "logout", text="<img src=i.png>"), "/i.png": moved(other_site.url)}
    if heading == "A token":
        pages["/a?b=c"] = Reply("private", headers={"Authorization": expected})
    guard(other_site)
    for name in ("SITE_PASSWORD", "SITE_TOKEN"):
        monkeypatch.setenv(name, "hunter2é")
    config = example_file(tmp_path / "c.yaml", "logins.md", heading, {"https://example.org/": site.url})
    assert_signed_in(mirror(config, "-v"), site)
    assert other_site.asked() and not any(seen.headers["Authorization"] for seen in other_site.seen)

    for name in ("SITE_PASSWORD", "SITE_TOKEN"):
        monkeypatch.delenv(name)
    site.seen.clear()
    result = mirror.command("refresh")
    assert (result.status, site.seen) == (2, []) and "SITE_" in result.output


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256", "MD5-sess"])
def test_digest_is_preferred_and_follows_a_new_nonce(mirror, site, algorithm):
    def digest(*parts):
        return hashlib.new("md5" if "MD5" in algorithm else "sha256", ":".join(parts).encode()).hexdigest()

    def answer(request):
        nonce = "early" if len(site.seen) < 4 else "late"
        if sent := request.headers["Authorization"]:
            got = parse_keqv_list(parse_http_list(sent.removeprefix("Digest ")))
            key = digest("ann", "a, b", "hunter2é")
            key = digest(key, nonce, got["cnonce"]) if "sess" in algorithm else key
            right = digest(key, nonce, got["nc"], got["cnonce"], "auth", digest("GET", request.target))
            if (got["response"], got["opaque"]) == (right, "o"):
                return pages.get(request.target, Reply(status=404))
        offer = (
            f'Digest realm="a, b", qop="auth,auth-int", algorithm={algorithm}, nonce="{nonce}", opaque="o"'
        )
        return Reply(status=401, headers={"WWW-Authenticate": f'Basic realm="r", {offer}'})

    pages, site.fallback = guard(site), answer
    assert_signed_in(mirror(site.url, auth=GIVEN), site)
    assert not any("Basic" in str(seen.headers) for seen in site.seen)


@pytest.mark.parametrize("place", ["url", "config"])
def test_a_literal_password_works_once_and_a_refresh_then_wants_it(mirror, site, place):
    guard(site)
    url = site.url.replace("//", "//ann:hunter2%C3%A9@")
    assert_signed_in(mirror(url) if place == "url" else mirror(site.url, auth=GIVEN), site)
    site.seen.clear()
    result = mirror.command("refresh")
    assert (result.status, site.seen) == (2, []) and "not saved" in result.output


def test_a_password_follows_its_host_to_https(mirror, site, secure_site, authority):
    site.fallback = lambda request: moved(secure_site.url + request.target[1:])
    guard(secure_site)
    assert_signed_in(mirror(site.url, auth=GIVEN, tls={"ca": authority.file}), secure_site)


def test_a_wrong_password_fails_the_run(mirror, site):
    guard(site)
    result = mirror(site.url, auth=GIVEN | {"password": "wrong"})
    assert result.status == 1 and "does not accept the password" in result.output


def test_a_password_that_is_never_asked_for_is_not_sent(mirror, site):
    site.routes["/"] = "public"
    assert "never asked for the password" in mirror(site.url, auth=GIVEN).output
    assert not any(seen.headers["Authorization"] for seen in site.seen)


def test_netrc_needs_no_config_but_is_then_needed_for_a_refresh(mirror, site):
    guard(site, lambda request: request.headers["Authorization"] == "Basic YW5uOmh1bnRlcjI=")
    netrc = Path(os.environ["NETRC"])
    netrc.write_text("machine 127.0.0.1 login ann password hunter2\n")
    assert_signed_in(mirror(site.url), site)
    assert_signed_in(mirror(site.url), site)
    netrc.write_text("default login ann password hunter2\n")
    site.seen.clear()
    assert (mirror(site.url).status, site.seen) == (2, [])
    assert "asks for a user and password" in mirror.command("refresh", "--accept").output
    assert not any(seen.headers["Authorization"] for seen in site.seen)


def test_the_keyring(mirror, site, monkeypatch):
    guard(site)
    stored = {}
    monkeypatch.setattr(keyring, "get_password", lambda service, user: stored.get((service, user)))
    auth = {"user": "ann", "keyring": True}
    assert f"keyring set {site.url[:-1]} ann" in mirror(site.url, auth=auth).output
    stored[site.url[:-1], "ann"] = "hunter2é"
    assert_signed_in(mirror(site.url, auth=auth), site)


def test_a_program_answers_the_event_once(mirror, site):
    guard(site)
    events, asked = Events(), []
    events.listen(CredentialsNeeded, lambda question: question.answer("ann", "hunter2é"))
    events.listen(CredentialsNeeded, asked.append)
    run = engine.run(plan_for_url(site.url, mirror.projects), events=events)
    assert (run.status, run.totals.pages) == (0, 2)
    assert asked == [CredentialsNeeded(site.url[:-1], realm="r")]
    assert "hunter2" not in f"{asked} {msgspec.json.encode(asked)}"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_is_asked_and_does_not_echo(mirror, site):
    guard(site)
    ours, theirs = os.openpty()
    words = ["run", site.url, "--projects", mirror.projects, "--name", mirror.name]
    child = mirror.spawn(*words, stdin=theirs, stderr=theirs, start_new_session=True, env={"TERM": "dumb"})
    shown = b""
    for awaited, typed in ((b"User", "ann\n"), (b"Password for ann", "hunter2é\n"), (b"ann: \r\n", "")):
        while awaited not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed.encode())
    assert_signed_in(mirror.wait(child), site)
    assert b"hunter2" not in shown
    os.close(ours)
    os.close(theirs)
