"""The commands that run the engine, and what they print."""

import io
import re
import signal
import subprocess
import sys
import threading

import pytest
from rich.console import Console

from harvest.cli.commands import COMMANDS
from harvest.cli.live import LivePrinter
from harvest.cli.terminal import safe
from harvest.events import LogLine, Statistics, Working
from harvest.wording import size, span
from tests.support.server import Reply, Wire, html, image, linking
from tests.support.terminal import Terminal, needs_posix


@pytest.fixture
def small(site):
    site.routes = {"/": linking("a", "missing", text='<img src="i.png">'), "/a": html("A"), "/i.png": image()}
    return site


@pytest.fixture
def stalled(site):
    """Its second page does not answer; `asked_for_it` tells when the crawl has got there."""
    site.asked_for_it, site.release = threading.Event(), threading.Event()

    def slow(request):
        site.asked_for_it.set()
        site.release.wait(60)
        return html("late")

    site.routes = {"/": linking("slow"), "/slow": slow}
    yield site
    site.release.set()


def imported_by(*words):
    code = "import sys; from harvest.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, *map(str, words)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_help_imports_no_library_but_click():
    assert not imported_by("--help") & {"msgspec", "yaml", "rich", "urllib3", "lxml", "harvest.engine"}


def test_a_run_off_a_terminal_does_not_import_rich(small, tmp_path):
    modules = imported_by("run", small.url, "--projects", tmp_path)
    assert "harvest.engine" in modules and "rich" not in modules


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, mirror):
    result = mirror.cli(command, "--help")
    assert result.status == 0 and f"Usage: harvest {command}" in result.stdout


def test_a_mistyped_command_gets_a_hint(mirror):
    result = mirror.cli("refersh")
    assert result.status == 2 and "Did you mean refresh?" in result.stderr


def test_the_summary_counts_and_names_the_file_to_open(small, mirror):
    result = mirror(small.url)
    assert result.status == 0
    assert "2 pages and 1 other file" in result.stdout and "1 dead link" in result.stdout
    assert result.stdout.splitlines()[-1].split(None, 1) == ["Open", str(mirror.folder / "index.html")]
    assert "\x1b" not in result.output


def test_assets_that_robots_blocks_are_in_the_summary(small, mirror):
    small.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /i.png", "text/plain")
    assert "1 file that pages need" in mirror(small.url).stdout


def test_quiet_says_nothing_unless_something_is_wrong(small, mirror):
    assert "incomplete" in mirror(small.url, "--name", "cut", "-q", **{"limits.files": 1}).stdout
    assert mirror(small.url, "-q").output == ""


def test_verbose_lists_each_file(small, mirror):
    assert f"  {small.url}i.png\n" in mirror(small.url, "-v").stdout


def test_json_lines_end_in_a_summary(small, mirror):
    *events, summary = mirror(small.url, "--json").json
    assert {(e["url"], e["page"]) for e in events if e["event"] == "error"} == {
        (small.url + "missing", small.url)
    }
    assert (summary["event"], summary["status"], summary["totals"]["files"]) == ("summary", 0, 3)
    assert summary["open"] == str(mirror.folder / "index.html")


def test_a_bad_config_stops_before_any_request_or_write(small, mirror):
    result = mirror(small.url, "--json", dept=1, threads=0)
    [summary] = result.json
    assert result.status == summary["status"] == 2
    assert "did you mean depth?" in result.stderr and "threads" in result.stderr
    assert not small.seen and not mirror.projects.exists()


def test_a_dry_run_lists_files_and_keeps_nothing(small, mirror):
    result = mirror(small.url, "--dry-run", "-v")
    assert set(re.findall(r"B  (\S+)", result.stdout)) == {small.url, small.url + "a", small.url + "i.png"}
    assert not mirror.folder.exists()


def test_resume_refresh_force_and_relink_ask_for_what_they_promise(small, mirror):
    page = mirror(small.url).file(small.url + "a")

    def statuses(*words):
        small.seen.clear()
        assert mirror.command(*words).status == 0
        return [seen.status for seen in small.seen if seen.target == "/a"]

    assert statuses("resume") == []
    assert statuses("refresh") == [304]
    assert statuses("refresh", "--force") == [200]
    page.unlink()
    assert statuses("relink") == [] and page.exists()


def test_what_a_server_says_stays_text(site, mirror):
    site.routes = {"/": linking("odd"), "/odd": Wire(b"\x1b]0;title\x07\x1b[2J[bold]\r\n\r\n")}
    outputs = [mirror(site.url, "-v", retries=0), mirror.command("why", "odd"), mirror.command("status")]
    assert "/odd" in outputs[0].stderr
    assert not any(re.search("[\x07\x1b]", result.output) for result in outputs)
    assert safe("a\x1b[2J\r\n\x9b\u202eé") == r"a\x1b[2J\r\n\x9b\u202eé"


def test_amounts_read_well():
    assert [size(n) for n in (0, 999, 1500, 999_999, 123_456_789)] == [
        "0 B",
        "999 B",
        "1.5 kB",
        "1.0 MB",
        "123 MB",
    ]
    assert [span(n) for n in (0.42, 59.7, 61, 7325)] == ["0.4s", "1m 00s", "1m 01s", "2h 02m"]


@needs_posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_says_how_to_go_on(stalled, mirror, number):
    child = mirror.start(stalled.url)
    assert stalled.asked_for_it.wait(60)
    child.send_signal(number)
    result = mirror.wait(child)
    assert result.status == 130 and "harvest resume" in result.stdout
    assert result.file(stalled.url).exists()


@needs_posix
def test_a_second_ctrl_c_does_not_wait():
    code = (
        "import signal, time; from harvest.cli.signals import stop_on_signals\n"
        "with stop_on_signals() as stop:\n"
        "    signal.raise_signal(signal.SIGINT); stop.wait(); print('stopping', flush=True)\n"
        "    signal.raise_signal(signal.SIGINT); print('went on')"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (child.returncode, child.stdout, child.stderr) == (130, "stopping\n", "")


def test_status_tells_a_busy_run_from_a_crashed_one(stalled, mirror):
    child = mirror.start(stalled.url)
    assert stalled.asked_for_it.wait(60)
    assert mirror.command("status", "--json").json[0]["standing"] == "running"
    child.kill()
    child.wait()
    assert "mirror: crashed" in mirror.command("status").stdout
    stalled.release.set()
    assert mirror.command("resume").status == 0
    assert "mirror: complete" in mirror.command("status").stdout


@needs_posix
def test_a_terminal_gets_the_live_panel_and_its_cursor_back(stalled, mirror):
    with Terminal(mirror, "run", stalled.url, "--projects", mirror.projects) as terminal:
        terminal.expect("in flight")
        stalled.release.set()
        assert terminal.finish() == 0
    assert terminal.output.rindex("\x1b[?25h") > terminal.output.rindex("\x1b[?25l")
    assert terminal.output.rindex("complete") > terminal.output.rindex("in flight")


def test_lines_above_the_panel_are_never_erased(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen = io.StringIO()
    printer = LivePrinter(Console(file=screen, force_terminal=True, force_interactive=True, width=80))
    for event in (Working(True, "[bold]"), Statistics(), LogLine("warning", "one"), Statistics()):
        printer.event("docs", event)
    printer.close()
    up, down = screen.getvalue().count("\x1b[1A"), screen.getvalue().count("\n")
    assert up == down > 0
    assert "[bold]" in screen.getvalue() and capsys.readouterr().err == "docs: one\n"


def test_the_demo_is_whole_and_works_from_disk(mirror, tab):
    first, again = (mirror.cli("demo", "--projects", mirror.projects, "--json").json[-1] for _ in range(2))
    assert (first["status"], first["totals"]["pages"], first["totals"]["dead_links"]) == (0, 9, 0)
    assert (again["status"], again["run"], again["totals"]) == (0, 2, first["totals"])
    assert mirror.cli("refresh", mirror.projects / "demo", "--json").json[-1]["totals"] == first["totals"]
    failed = []
    tab.on("requestfailed", lambda request: failed.append(request.url))
    tab.goto((mirror.projects / "demo/index.html").as_uri())
    tab.click("nav >> text=Apples")
    tab.wait_for_url("**/apples/*")
    tab.select_option("#use", "cooking")
    assert tab.locator(".cards h3:visible").all_inner_texts() == ["Bramley’s Seedling"]
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(253, 250, 242)"
    tab.click("nav >> text=Shed")
    tab.wait_for_url("**/shed*/**")
    tab.select_option("#month", "March")
    tab.wait_for_function("document.querySelectorAll('#stock h3').length == 1")
    assert tab.locator("#stock h3").all_inner_texts() == ["Bramley’s Seedling"]
    tab.wait_for_function("document.querySelector('#stock img').naturalWidth")
    tab.get_by_role("searchbox").fill("sheltering")
    tab.keyboard.press("Enter")
    tab.locator("#results a", has_text="Cox").click()
    tab.wait_for_url("**/cox.html*")
    assert not [url for url in failed if url.startswith("http")]
