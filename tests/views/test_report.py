"""The report, opened from disk."""

import shlex
import signal
import sys
import threading
import time

import pytest
from playwright.sync_api import expect

from harvest.data.reading import ProjectReader
from harvest.history.words import word_diff
from harvest.views import news
from tests.support.mirror import Mirror
from tests.support.server import Reply, html, image, linking, moved
from tests.views.test_pages import EVIL

PROSE = "The orchard lies on a slope above the river, and its trees are pruned in winter. "


@pytest.fixture
def report(mirror, visit):
    return lambda: visit(mirror.folder / "report.html")


def obey(mirror, code):
    """Runs a command as the page prints it."""
    program, *words = shlex.split(code.inner_text())
    assert program == "harvest"
    return mirror.cli(*words)


def test_a_whole_copy_with_dead_links_skips_and_embeds(site, other_site, mirror, report):
    embed = f'<img src="{other_site.url}far.png">'
    site.routes = {
        "/docs/": linking("a", "b", "lost", "../shop", text=embed),
        "/docs/a": linking("lost"),
        "/docs/b": linking("via"),
        "/docs/via": moved("/docs/lost"),
    }
    mirror(site.url + "docs/", external_images=False)
    tab = report()
    expect(tab.locator("main h2").first).to_have_text("This copy is whole.")
    expect(tab.locator("#answer code")).to_have_count(0)
    expect(tab.locator("#saved tbody tr").first).to_contain_text("text/html3")
    expect(tab.locator("#run svg")).to_have_count(2)
    lost = tab.locator("#dead tr", has_text="docs/lost")
    expect(lost).to_contain_text("HTTP 404")
    pages = lost.locator("td:last-child a").all_text_contents()
    assert sorted(pages) == [f"{site.authority}/docs/{name}" for name in ("", "a", "b")]
    expect(tab.locator("#skipped details", has_text="/shop").locator("summary code")).to_have_text(
        "fetch_level: site"
    )
    expect(tab.locator("#online")).to_contain_text("far.png")


def test_failures_stand_apart_from_dead_links_and_the_printed_command_mends_them(site, tmp_path, visit):
    mirror = Mirror(tmp_path / "it's elsewhere")
    site.routes = {"/": linking("lost", "sick"), "/sick": Reply(status=500)}
    assert mirror(site.url, retries=0).status == 3
    tab = visit(mirror.folder / "report.html")
    expect(tab.locator("#answer h2")).to_have_text("This copy is not whole.")
    expect(tab.locator("#answer")).to_contain_text("/sick (HTTP 500)")
    expect(tab.locator("#failed td:first-child")).to_have_text([f"{site.authority}/sick"])
    expect(tab.locator("#dead td:first-child")).to_have_text([f"{site.authority}/lost"])
    site.routes["/sick"] = html("well")
    folder = mirror.folder.rename(tmp_path / "moved $HOME")
    assert obey(mirror, visit(folder / "report.html").locator("#answer p code")).status == 0
    expect(visit(folder / "report.html").locator("#answer h2")).to_have_text("This copy is whole.")


def test_a_file_that_another_site_failed_to_give_is_in_the_answer(site, other_site, mirror, report):
    site.routes["/"] = html(f'<img src="{other_site.url}far.png">')
    other_site.routes["/far.png"] = Reply(status=500)
    assert mirror(site.url, retries=0).status == 0
    expect(report().locator("#answer h2")).to_have_text("This copy has all its pages, but lacks 1 file.")


def test_held_pages_and_notes_show_what_to_type_as_code(site, mirror, report):
    site.routes = {"/": linking("p.png?utm_source=x"), "/p.png": image()}
    mirror(site.url)
    site.routes = {"/": linking("p.png?utm_source=y"), "/p.png": html("This is no picture")}
    assert mirror(site.url).status == 3
    tab = report()
    expect(tab.locator("#held td:first-child")).to_have_text([f"{site.authority}/p.png"])
    expect(tab.locator("#answer li code")).to_have_text("--accept")
    expect(tab.locator(".note code")).to_have_text("keep_params")
    assert "`" not in tab.locator("main").inner_text()
    assert obey(mirror, tab.locator("#answer p code").last).status == 0


def test_every_skipped_url_can_be_seen_with_a_page_that_links_to_it(site, mirror, report):
    site.routes = {
        "/docs/": linking("list"),
        "/docs/list": linking(*(f"/shop/{n}" for n in range(130)), "out"),
        "/docs/out": moved("/shop/behind"),
    }
    mirror(site.url + "docs/")
    group = report().locator("#skipped details")
    group.locator("summary").click()
    group.get_by_role("button", name="Show 31 more").click()
    expect(group.locator("li .remedy")).to_have_text([f"found on {site.authority}/docs/list"] * 131)
    expect(group.locator("p:visible")).to_have_count(0)


def test_a_page_that_dropped_its_link_is_not_blamed(site, mirror, report):
    site.routes = {"/": linking("a", "b", "old"), "/a": linking("lost"), "/b": linking("lost"), "/old": "old"}
    mirror(site.url)
    site.routes |= {"/": linking("a", "b"), "/a": linking("b")}
    del site.routes["/old"]
    mirror(site.url)
    tab = report()
    expect(tab.locator("#dead tr", has_text="/old").locator("td").last).to_have_text(
        "No page links to it any more."
    )
    expect(tab.locator("#dead tr", has_text="/lost").locator("td").last).to_have_text(f"{site.authority}/b")
    site.routes["/a"] = linking("old")
    mirror(site.url)
    expect(report().locator("#dead tr", has_text="/old").locator("td").last).to_have_text(
        f"{site.authority}/a"
    )


def test_every_change_of_a_refresh_is_listed_with_its_diff(site, mirror, report):
    def publish(numbers, changed=()):
        name = str.maketrans("0123456789", "abcdefghij")
        site.routes = {
            f"/{n}": html(
                f"<p>{PROSE} Tree {str(n).translate(name)} is {'old' if n in changed else 'young'}."
            )
            for n in numbers
        }
        site.routes["/"] = linking(*numbers)

    publish(range(300))
    mirror(site.url)
    publish(range(10, 310), changed=range(100, 158))
    mirror(site.url)
    tab = report()
    expect(tab.locator("#totals")).to_have_text("10 added, 59 changed, 10 gone.")
    for what, total in {"added": 10, "changed": 59, "gone": 10}.items():
        expect(tab.locator(f"#changes .pill.{what}")).to_have_count(total)
    assert tab.locator("#changes ins").all_text_contents() == ["old"] * 58


def test_a_diff_marks_the_words_and_a_move_says_where_to(site, mirror, report):
    def publish(price, nonce):
        site.routes |= {
            "/": linking("long", "old", "nonce", "clock"),
            "/long": html(f"<p>{PROSE * 20}It costs {price} today.</p>"),
            "/nonce": html(f'<p data-nonce="{nonce}">The same{" " * nonce} words.</p>'),
            "/clock": html(f"<p>It is {nonce} o'clock.</p>"),
        }

    publish("ten", 1)
    site.routes["/old"] = site.routes["/new"] = html(PROSE)
    mirror(site.url)
    publish(f"twelve {EVIL}", 2)
    site.routes["/old"] = moved("/new")
    mirror(site.url)
    tab = report()
    expect(tab.locator("#totals")).to_have_text("1 added, 2 changed, 1 moved. 1 page changed only in markup.")
    long = tab.locator("#changes details", has_text="/long")
    expect(long.locator("del")).to_have_text("ten")
    expect(long.locator("ins")).to_have_text("twelve </script><img src=x onerror=alert(1)>")
    expect(long.locator("summary")).to_contain_text("8 words added, 1 removed")
    assert len(long.locator(".passage").inner_text()) < 200
    expect(tab.locator("[data-change=moved] .why")).to_have_text(
        f"{site.authority}/old to {site.authority}/new"
    )


def test_word_diffs_of_unspaced_scripts_and_of_texts_too_long_to_match():
    assert word_diff(["今日は晴れです"], ["今日は雨です"]).passages == [
        [("same", "今日は"), ("gone", "晴れ"), ("added", "雨"), ("same", "です ")]
    ]
    diff = word_diff([f"same {'a b ' * 50_000}"], [f"same {'b c ' * 50_000}"])
    assert [what for what, _ in diff.passages[0]] == ["same", "gone", "added", "same"][
        : len(diff.passages[0])
    ]
    assert diff.added == diff.gone == 100_000 and len(str(diff.passages)) < 4000


def test_changes_are_told_though_no_old_version_is_kept(site, mirror, report):
    for price in ("ten", "twelve"):
        site.routes["/"] = html(f"{PROSE} It costs {price}")
        mirror(site.url, history={"keep_versions": 0})
    expect(report().locator("#changes del")).to_have_text("ten")
    mirror.command("report")
    expect(report().locator("#changes del")).to_have_text("ten")


def test_words_that_were_pruned_on_request_leave_the_report(site, mirror, report):
    for price in ("ten", "twelve"):
        site.routes["/"] = html(f"{PROSE} It costs {price}")
        mirror(site.url)
    mirror.command("prune", "--yes")
    mirror.command("report")
    expect(report().locator("#changes")).to_contain_text("1 URL gave a new answer, which cannot be compared")
    expect(report().locator("#changes del")).to_have_count(0)


def test_work_is_not_done_twice_and_a_damaged_cache_does_no_harm(site, mirror, report, monkeypatch):
    site.routes = {"/": linking("a", "lost"), "/a": html(f"{PROSE} ten")}
    mirror(site.url)
    read, link_ids = [], ProjectReader.link_ids
    monkeypatch.setattr(ProjectReader, "link_ids", lambda data, e: read.append(e.url) or link_ids(data, e))
    site.routes["/a"] = linking("lost", text=f"{PROSE} twelve")
    mirror(site.url)
    assert read == [site.url + "a"]
    page = (mirror.folder / "report.html").read_bytes()
    with monkeypatch.context() as patch:
        patch.delattr(news, "change_of")
        patch.delattr(news, "word_diff")
        assert mirror.command("report").status == 0 and len(read) == 1
    for path in (mirror.folder / ".harvest/pages").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    mirror.command("report")
    assert (mirror.folder / "report.html").read_bytes() == page and len(read) == 3


@pytest.fixture
def stalled(site, mirror):
    """A refresh that has fetched two pages and waits for a third, and the event that lets it go on."""
    release = threading.Event()
    site.routes = {"/": linking("a"), "/a": html("a")}
    mirror(site.url)
    site.routes |= {"/a": linking("slow"), "/slow": lambda request: release.wait(60) and html("slow")}
    child = mirror.start(site.url)
    deadline = time.monotonic() + 60
    while not any(seen.target == "/slow" for seen in site.seen) and time.monotonic() < deadline:
        time.sleep(0.02)
    yield child, release
    release.set()


def test_during_a_run_the_report_follows_it_and_then_gives_way(stalled, report):
    tab = report()
    expect(tab.locator("#answer h2")).to_have_text("A run is at work on this copy.")
    expect(tab.locator("#progress")).to_contain_text("2 pages and 0 other files, with 1 URL", timeout=30_000)
    stalled[1].set()
    expect(tab.locator("#answer h2")).to_have_text("This copy is whole.", timeout=30_000)


def test_after_a_crash_the_pages_say_so_and_how_to_resume(stalled, mirror, report, visit, tab):
    child, release = stalled
    expect(report().locator("#progress")).to_contain_text("2 pages", timeout=30_000)
    child.kill()
    mirror.wait(child)
    release.set()
    tab.clock.set_fixed_time(time.time() + 60)
    expect(visit(mirror.projects / "index.html").locator(".pill")).to_have_text("crashed")
    expect(visit(mirror.folder / "gallery.html").locator("#count")).to_contain_text("did not finish")
    expect(report().locator("#answer h2")).to_have_text("The run did not finish.")
    obey(mirror, tab.locator("#rest code"))
    expect(report().locator("#answer")).to_contain_text("1 URL is still waiting")
    expect(tab.locator(".tiles b").first).to_have_text("2")
    assert obey(mirror, tab.locator("#answer p code")).status == 0


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_after_ctrl_c_the_report_says_what_it_left_out(stalled, mirror, report):
    stalled[0].send_signal(signal.SIGINT)
    assert mirror.wait(stalled[0]).status == 130
    tab = report()
    expect(tab.locator("#answer")).to_contain_text("interrupted")
    expect(tab.locator("#answer p code")).to_contain_text("harvest resume")
    obey(mirror, tab.locator("#brief code"))
    expect(report().locator("#totals")).to_have_text("1 changed.")
