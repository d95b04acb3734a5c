"""What differs between systems: encodings, paths, open files and signals."""

import subprocess
import sys
import threading

from tests.support.server import html, image, linking

NARROW = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}


def test_other_letters_survive_a_narrow_locale_and_a_pipe(mirror, site, tmp_path):
    site.routes = {
        "/": '<meta charset=utf-8><a href="日本.html">on</a>',
        "/%E6%97%A5%E6%9C%AC.html": html("été 日本"),
    }
    (tmp_path / "c.yaml").write_text(f"url: {site.url}\nname: café\nprojects: prôj\n", "utf-8")

    def harvest(*words):
        result = mirror.wait(mirror.spawn(*words, env=NARROW, cwd=tmp_path))
        assert result.status == 0, result.output
        return result

    harvest("run", "c.yaml", "--set", "render=never")
    assert list(tmp_path.glob("prôj/café/site/*/日本.html"))
    assert "été 日本" in harvest("search", "prôj/café", "été").stdout


def test_a_deep_address_in_a_deep_folder(mirror, site, tmp_path):
    target = "/".join(["folder-with-a-long-name"] * 15) + "/page.html"
    site.routes = {"/": linking(target), f"/{target}": html("deep")}
    mirror.projects = tmp_path / ("p" * 100)
    mirror.folder = mirror.projects / mirror.name
    assert "deep" in mirror(site.url).text(site.url + target)
    assert mirror.command("check").status == 0


def test_read_only_files_are_replaced_and_pruned(mirror, site):
    site.routes = {"/": html("<img src=a.png>"), "/a.png": image()}
    for path in mirror(site.url).site.rglob("*.*"):
        if path.is_file():
            path.chmod(0o444)
    site.routes = {"/": html("new <img src=a.png>"), "/a.png": image(colour="red")}
    result = mirror(site.url)
    assert result.status == 0 and "new" in result.text(site.url)
    assert result.file(site.url + "a.png").read_bytes() == site.routes["/a.png"].body
    assert mirror.command("prune", "--keep", "1", "--yes").status == 0
    assert mirror.command("check").status == 0


def test_a_file_that_is_held_open_is_brought_up_to_date_afterwards(mirror, site):
    site.routes = {"/": linking("a"), "/a": html("old")}
    saved = mirror(site.url).file(site.url + "a")
    site.routes["/a"] = html("new")
    with saved.open():
        held = mirror(site.url)
    assert "Traceback" not in held.output and (held.status == 0) == ("new" in saved.read_text())
    assert mirror(site.url).status == 0 and "new" in saved.read_text()


def test_an_interrupted_run_ends_in_order_and_resumes(mirror, site):
    def hold(request):
        asked.set()
        released.wait()
        return html("late")

    asked, released = threading.Event(), threading.Event()
    site.routes = {"/": linking("a"), "/a": hold}
    # The child signals itself, as Ctrl-C reaches a process on Windows only through its console.
    program = (
        "import signal, sys, threading; from harvest.cli import main\n"
        "def press(): sys.stdin.read(); signal.raise_signal(signal.SIGINT)\n"
        "threading.Thread(target=press, daemon=True).start(); sys.exit(main())"
    )
    words = ["run", site.url, "--projects", mirror.projects, "--name", mirror.name]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program, *words], **pipes) as child:
        asked.wait()
        child.communicate()
    released.set()
    assert child.returncode == 130
    assert "late" in mirror.command("resume").text(site.url + "a")
