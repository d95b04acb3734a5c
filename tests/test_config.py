from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import inspect

from harvest.config import nodes, secrets, units
from harvest.config.nodes import ConfigError, Place
from harvest.config.reader import Reader
from harvest.config.schema import FetchLevel, Filter
from harvest.config.shapes import shape_of
from harvest.config.values import Count, FilePath, Secret, SecretUrl, Section, Size, about
from harvest.config.writer import typed
from harvest.errors import UsageError

URL = "url: https://example.org/docs/\n"


def load(content, *settings):
    reader = Reader()
    values = reader.read(nodes.from_yaml(content, Place("site.yaml", 1)))
    for setting in settings:
        values = reader.read(nodes.from_setting(setting), over=values)
    return reader.config(values)


def mistakes(content, *settings):
    with pytest.raises(ConfigError) as caught:
        load(content, *settings)
    return [f"{place} {message}" for place, message in caught.value.mistakes]


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("name: no", "name", "no"),
        ("name: cafe\u0301 हिन्दी", "name", "caf\u00e9 हिन्दी"),
        ("name: 1.10", "name", "1.10"),
        ("name: 2024-13-45", "name", "2024-13-45"),
        ("Fetch-Level: Site", "fetch_level", FetchLevel.SITE),
        ("fetch level: '2'", "fetch_level", FetchLevel.NEIGHBOURS),
        ("depth: 010", "depth", 10),
        ("depth: unlimited", "depth", None),
        ("depth:", "depth", None),
        ("robots: No", "robots", "false"),
        ("robots: pages", "robots", "pages"),
        ("external_images: OFF", "external_images", False),
        ("timeout: 90s", "timeout", 90),
        ("timeout: 1h 30 min", "timeout", 5400),
        ("history: {keep_for: 6 months}", "history.keep_for", 180 * 86400),
        ("delay: 250ms", "delay", 0.25),
        ("limits: {size: 2 GB}", "limits.size", 2 * 10**9),
        ("limits: {size: 1.5MiB}", "limits.size", 1572864),
        ("limits:\n  files: 50,000", "limits.files", 50000),
        ("limits.rate: 5MB/s", "limits.rate", 5 * 10**6),
        ("limits:", "limits.files", None),
        ("connections: {per-host: AUTO}", "connections.per_host", "auto"),
        ("connections: {per_host: 4}", "connections.per_host", 4),
        ("filters: {exclude: '*.zip'}", "filters", (Filter(exclude="*.zip"),)),
    ],
)
def test_values_as_people_type_them(line, key, value):
    found = load(URL + line)
    for part in key.split("."):
        found = getattr(found, part)
    assert found == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(encoding):
    assert load(f"{URL}name: café\n".replace("\n", "\r\n").encode(encoding)).name == "café"


@pytest.mark.parametrize(
    ("given_as", "url"),
    [
        ("example.org", "https://example.org/"),
        ("localhost:8000/a", "http://localhost:8000/a"),
        ("192.168.1.5/wiki/", "http://192.168.1.5/wiki/"),
        ("HTTP://Bücher.example:80/a b#top", "http://xn--bcher-kva.example/a%20b"),
        ("https://ann:secret@example.org/@ann", "https://example.org/@ann"),
        ("ftp://example.org/pub", "ftp://example.org/pub"),
        ("file:///srv/site/", "file:///srv/site/"),
        ("https://web.archive.org/web/2020/http://a.org/", "https://web.archive.org/web/2020/http://a.org/"),
    ],
)
def test_start_urls_are_normalised(given_as, url):
    assert load(f"url: {given_as}").url == (url,)


def test_all_mistakes_come_together_with_line_and_hint():
    found = mistakes(
        f"{URL}fetch_levl: 1\nthreads: 0\nlimits:\n  size: 1,5 GB\n  depth: 2\nfiles: 3\nthreads: 2\n"
        "filters:\n  - exclude: 're:('\n  - {include: a, exclude: b}\nparser: lxlm\n",
        "retries=many",
    )
    expected = [
        ("--set", "retries: expected a whole number, not 'many'"),
        ("site.yaml:2", "did you mean fetch_level?"),
        ("site.yaml:3", "at least 1"),
        ("site.yaml:5", "limits.size: expected a size"),
        ("site.yaml:6", "belongs at the top"),
        ("site.yaml:7", "did you mean limits.files"),
        ("site.yaml:8", "given twice, first at site.yaml:3"),
        ("site.yaml:10", "regular expression"),
        ("site.yaml:11", "either include or exclude"),
        ("site.yaml:12", "did you mean lxml?"),
    ]
    assert len(found) == len(expected)
    for line, (place, words) in zip(found, expected, strict=True):
        assert line.startswith(f"{place} ") and words in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the key url is missing"),
        ("url:", "needs a value"),
        ("url: docs", "https://example.org/docs/"),
        ("url: mailto:ann@example", "http, https, ftp or file"),
        ("url: https://a.org/, https://b.org/", "for several"),
        ("url:https://example.org/", "a space after each colon"),
        (URL + "fetch_level: web", "no end"),
        (URL + "filters:\n  - exclude: *.zip", "single quotes"),
        (URL + "filters:\n  - exclude: “*.zip”", "curly quotes"),
        (URL + 'filters:\n  - exclude: "re:\\d"', "backslashes"),
        (URL + "limits:\n\tfiles: 3", "tabs"),
        (URL + "depth:\xa02\nretries: 1", "no-break spaces"),
        (f"```yaml\n{URL}```", "remove the ```"),
        (URL + "name: ../up", "folder's name"),
        (URL + "name: CON", "folder's name"),
        (URL + "history: {keep_for: 6M}", "mo for months"),
        (URL + "timeout: 0", "more than 0"),
        (URL + "limits: {rate: 5Mbps}", "rate in bytes"),
        (URL + "a: &a [1]\nb: *a", "single quotes"),
        (URL + "depth: " + "[" * 5000, "nested"),
        (URL + "---\n" + URL, "one config"),
        (f"{URL}name: café".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_mistake_names_its_cause(content, cause):
    [only] = mistakes(content)
    assert cause in only


def test_a_mistake_never_repeats_a_password():
    assert "hunter" not in str(mistakes("url: https://ann:hunter/2@example.org/\npassword:hunter2: x"))


def test_settings_merge_into_sections_and_add_to_lists():
    content = URL + "limits: {files: 5}\nfilters: [{exclude: a}]"
    config = load(content, "limits.size=1kB", "filters.include=*.pdf", "contact=a: b #c")
    assert (config.limits.files, config.limits.size, config.contact) == (5, 1000, "a: b #c")
    assert config.filters == (Filter(exclude="a"), Filter(include="*.pdf"))
    assert load(content, "filters=[]").filters == ()


class Login(Section):
    user: str
    password: Secret = ""


class Everything(Section):
    login: Login | None = None
    headers: dict[str, Secret] = {}  # noqa: RUF012
    sizes: Annotated[dict[str, tuple[Size, ...]], about("By host.")] = {}  # noqa: RUF012
    sitemaps: bool | tuple[str, ...] = False
    proxy: SecretUrl | None = None
    jar: FilePath | None = None
    hops: Count | Literal["all"] = 0


def test_any_schema_is_read_and_written_by_its_types(tmp_path):
    shape = shape_of(inspect.type_info(Everything))
    reader = Reader(shape)
    content = """
        login: {user: ann, password: 1234}
        headers: {X-Key: abc, Authorization: 'Bearer ${TOKEN}'}
        sizes: {a.example.org: 1kB}
        sitemaps: [one]
        proxy: http://ann:p%40ss@proxy:3128
        jar: jars/cookies.txt
        hops: ALL
    """
    values = reader.read(nodes.from_yaml(content, Place("")), tmp_path)
    reader.raise_mistakes()
    assert Path(values["jar"]) == tmp_path / "jars/cookies.txt"
    assert values["sizes"] == {"a.example.org": [1000]}
    assert typed(values, shape, tmp_path) == {
        "login": {"user": "ann", "password": "NOT-SAVED"},
        "headers": {"X-Key": "NOT-SAVED", "Authorization": "Bearer ${TOKEN}"},
        "sizes": {"a.example.org": ["1kB"]},
        "sitemaps": ["one"],
        "proxy": "http://ann:NOT-SAVED@proxy:3128",
        "jar": "jars/cookies.txt",
        "hops": "all",
    }
    assert reader.read(nodes.from_setting("sitemaps=yes")) == {"sitemaps": True}


def test_a_secret_comes_from_the_environment_or_is_known_to_be_lacking(monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    assert secrets.reveal("Bearer ${TOKEN}", "headers") == "Bearer abc"
    with pytest.raises(UsageError, match="NO_SUCH_TOKEN"):
        secrets.reveal("${NO_SUCH_TOKEN}", "headers")
    with pytest.raises(UsageError, match="not saved"):
        secrets.reveal(secrets.withhold("hunter2${TOKEN}"), "password")


@given(st.integers(0, 10**15))
def test_sizes_and_durations_read_back_as_written(amount):
    assert units.read_size(units.write_size(amount)) == amount
    assert units.read_duration(units.write_duration(amount % 10**8 / 1000)) == amount % 10**8 / 1000
