import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest import urls
from harvest.localize.names import NameGiver
from tests.support.documents import check_names

AWKWARD = [
    *(
        "a",
        "A",
        "/",
        "/",
        "?",
        ".",
        "%2e%2e",
        "%2F",
        "%5C",
        "%00",
        "%ff",
        "%20",
        ":",
        "*",
        "~1",
        "con",
        "NUL",
    ),
    *(".html", ".png", "index", "é", "e\u0301", "ß", "ss", "x" * 90, "한" * 60, "😀" * 40),
]
paths = st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
types = st.sampled_from(["text/html", "image/png", "application/octet-stream"])


@given(st.lists(st.tuples(paths, types), max_size=25))
def test_names_are_portable_distinct_and_inside_the_site(wanted):
    giver = NameGiver()
    check_names([(giver.give(urls.resolve("http://h/", f"./{path}"), kind), kind) for path, kind in wanted])


@pytest.mark.parametrize(
    ("url", "media_type", "name"),
    [
        ("http://h:8080/", "text/html", "h_8080/index.html"),
        ("http://h/docs", "text/html", "h/docs.html"),
        ("http://h/a.php?id=7&b", "text/html", "h/a.php_id=7&b.html"),
        ("http://h/cat.jpg", "text/html", "h/cat.jpg.html"),
        ("http://h/a.HTM", "text/html", "h/a.HTM"),
        ("http://h/s.css?v=3", "text/css", "h/s.css"),
        ("http://h/caf%C3%A9%201/logo", "image/svg+xml", "h/café 1/logo.svg"),
        ("http://h/a.whl", "application/zip", "h/a.whl"),
        ("http://h/a.html", "text/plain", "h/a.html.txt"),
        ("http://h/get?f=a.html", "application/octet-stream", "h/get_f=a_html"),
        ("http://h/.git/aux.txt", "text/plain", "h/_git/_aux.txt"),
        ("file:///docs/a.html", "text/html", "localhost/docs/a.html"),
    ],
)
def test_a_name_is_readable(url, media_type, name):
    assert NameGiver().give(url, media_type) == name


def test_a_download_takes_the_name_that_the_server_offers():
    assert NameGiver().give("http://h/get.php?1", "application/x-unknown", "a.7z") == "h/a.7z"


def test_the_folder_for_harvests_own_files_is_never_given():
    assert not NameGiver().give("http://_harvest/a.js", "text/javascript").startswith("_harvest/")
