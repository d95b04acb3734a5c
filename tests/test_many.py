"""Several projects in one command, on this machine and on a Dask cluster."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import harvest
from harvest.batch.jobs import Job, lanes
from harvest.batch.lease import Lease, watching
from harvest.errors import ProjectError
from tests.support import programs
from tests.support.server import Reply, Site, html, linking

SECRET = "s3cret-value"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def sites():
    """Three sites of ten pages in a row. A request for the sixth waits for `gate`, which starts open."""
    with ExitStack() as closers:
        sites = [closers.enter_context(Site()) for _ in range(3)]
        for site in sites:
            site.routes = {f"/{n or ''}": linking(n + 1, text=f"page {'x' * n}") for n in range(9)}
            site.routes["/9"] = html("end")
            site.gate, site.reached = threading.Event(), threading.Event()
            site.gate.set()
            site.routes["/5"] = _gated(site, site.routes["/5"])
            closers.callback(site.gate.set)
        yield sites


def _gated(site, page):
    def reply(request):
        site.reached.set()
        site.gate.wait()
        return page

    return reply


@pytest.fixture
def config(tmp_path):
    def config(name, url, more=""):
        (tmp_path / f"{name}.yaml").write_text(f"url: {url}\nname: {name}\n{more}")
        return tmp_path / f"{name}.yaml"

    return config


@pytest.fixture
def configs(sites, config):
    return [config(name, site.url) for name, site in zip("abc", sites, strict=True)]


def mirrors(projects):
    found = (path for path in projects.glob("*/site/**/*") if path.is_file())
    return {path.relative_to(projects): path.read_bytes() for path in found}


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def test_one_failure_does_not_stop_the_rest(sites, config, mirror):
    sites[1].routes["/"] = Reply(status=404)
    good, dead = config("good", sites[0].url), config("dead", sites[1].url)
    short = config("short", sites[2].url, "limits: {files: 2}")
    result = mirror.cli("run", dead, short, good, "--projects", mirror.projects)
    assert result.status == 1
    rows = [line.split()[:3] for line in result.stdout.splitlines()[1:4]]
    assert rows == [["dead", "failed", "0"], ["short", "incomplete", "2"], ["good", "complete", "10"]]
    assert result.stdout.endswith("1 of 3 projects complete\n")
    assert mirror.cli("run", good, config("s", sites[2].url, "limits: {files: 2}"), *_in(mirror)).status == 3


def test_json_has_a_summary_for_each_and_one_for_all(sites, config, mirror):
    good, bad = config("good", sites[0].url), config("bad", sites[1].url, "depht: 1")
    twin = config("twin", sites[2].url)
    twin.write_text(twin.read_text().replace("twin", "Good"))
    result = mirror.cli("run", bad, good, twin, *_in(mirror), "--json")
    statuses = {line["project"]: line["status"] for line in result.json if line["event"] == "summary"}
    assert statuses == {"good": 0, str(bad): 2, str(twin): 2}
    assert result.json[-1] == {"event": "batch", "status": 2, "projects": statuses}
    assert result.status == 2 and "did you mean depth" in result.stderr and not sites[2].seen


def _in(mirror):
    return "--projects", mirror.projects


def test_a_few_run_at_once_but_never_two_on_one_host(sites, config, mirror):
    for site in sites:
        site.gate.clear()
    urls = {"a": sites[0].url, "a2": f"{sites[0].url}9", "b": sites[1].url, "c": sites[2].url}
    child = mirror.spawn("run", *(config(*item) for item in urls.items()), *_in(mirror), "--jobs", 2)
    assert sites[0].reached.wait(60) and sites[1].reached.wait(60)
    assert "/9" not in sites[0].asked() and not sites[2].seen
    for site in sites:
        site.gate.set()
    assert mirror.wait(child).stdout.endswith("4 of 4 projects complete\n")


def test_a_project_with_two_hosts_joins_their_lanes():
    urls = [["http://a/"], ["http://b/"], ["http://c/"], ["https://www.a/", "http://b/"]]
    jobs = [Job(n, SimpleNamespace(config=SimpleNamespace(url=url))) for n, url in enumerate(urls)]
    assert [[job.target for job in lane] for lane in lanes(jobs)] == [[0, 1, 3], [2]]


@posix_only
def test_an_interrupt_stops_those_that_run_and_begins_no_more(sites, configs, mirror):
    sites[0].gate.clear()
    child = mirror.spawn("run", *configs, *_in(mirror), "--jobs", 1)
    assert sites[0].reached.wait(60)
    child.send_signal(signal.SIGINT)
    result = mirror.wait(child)
    assert result.status == 130 and "b: Not begun." in result.stdout and not sites[1].seen


def test_a_single_run_imports_none_of_this(site, mirror):
    site.routes["/"] = html("one")
    child = mirror.spawn("run", site.url, *_in(mirror), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imports = mirror.wait(child).stderr
    assert "harvest.engine" in imports
    assert not any(name in imports for name in ("harvest.batch", "harvest.export", "distributed"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--set", f"auth.headers.X-Key={SECRET}"], "through the scheduler"),
        (["--set", "auth.cookies=cookies.txt"], "absolute path"),
        (["--cluster", "127.0.0.1"], "an address such as"),
        (["--dry-run"], "this machine only"),
    ],
)
def test_what_a_cluster_cannot_take_is_refused(configs, mirror, words, complaint):
    result = mirror.cli("run", *configs, *_in(mirror), "--cluster", "local", *words)
    assert result.status == 2 and complaint in result.stderr and SECRET not in result.output


def test_a_worker_needs_the_folder_and_its_locks(tmp_path):
    (tmp_path / ".cluster-a=of-a-killed-command").touch()
    with Lease(tmp_path / "a") as lease, watching(lease.path) as stop:
        assert list(tmp_path.iterdir()) == [lease.path]
        assert not stop.wait(0.3)
        lease.release()
        assert stop.wait(10)
    (tmp_path / "seen-but-not-locked").touch()
    for name in ("not-shared", "seen-but-not-locked"):
        with pytest.raises(ProjectError, match="every machine"), watching(tmp_path / name):
            pass


@contextmanager
def _recording(port, lag=0):
    """A relay to `port`. Yields its own port, and a list of all that passes through."""
    heard = []

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                heard.append(data)
                time.sleep(lag)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()

    def serve():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], heard
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process, in another working folder than the command's."""
    port = programs.free_port()
    on_loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    environment = {"PYTHONPATH": str(Path(harvest.__file__).parents[1]), "WORKER_KEY": SECRET + "-2"}
    options = {"env": os.environ | environment, "cwd": tmp_path.parent, "stderr": subprocess.DEVNULL}
    with ExitStack() as closers:
        start = closers.enter_context
        scheduler = start(
            programs.running("dask", "scheduler", "--port", port, *on_loopback, port=port, **options)
        )
        relay, heard = start(_recording(port))
        address = f"tcp://127.0.0.1:{relay}"
        worker = ("worker", address, "--nthreads", 1, "--no-nanny", *on_loopback)
        workers = [start(programs.running("dask", *worker, **options)) for _ in range(2)]
        until(lambda: b"".join(heard).count(b"register-worker") == 2)
        yield SimpleNamespace(address=address, workers=workers, scheduler=scheduler, heard=heard)


def _listening(pid):
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return {c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN}


def _talks_to(process, site):
    return any(
        c.raddr and c.raddr.port == site.server_port for c in psutil.Process(process.pid).net_connections()
    )


def test_a_project_outlives_its_worker_and_no_secret_passes(cluster, sites, configs, mirror, tmp_path):
    configs[0].write_text(
        f"{configs[0].read_text()}auth.headers:\n  X-One: {SECRET}\n  X-Two: ${{WORKER_KEY}}\n"
    )
    sites[0].gate.clear()
    names = [path.name for path in configs]
    child = mirror.spawn("run", *names, "--cluster", cluster.address, "--json", cwd=tmp_path)
    assert sites[0].reached.wait(60)
    until(lambda: mirror.cli("why", mirror.projects / "a", f"{sites[0].url}5").status == 0)
    assert all(_listening(p.pid) == {"127.0.0.1"} for p in (cluster.scheduler, *cluster.workers))
    [victim] = [worker for worker in cluster.workers if _talks_to(worker, sites[0])]
    victim.kill()
    victim.wait()
    sites[0].gate.set()
    result = mirror.wait(child, 100)

    assert result.status == 0, result.output
    assert {line["project"] for line in result.json if line["event"] == "working"} == set("abc")
    assert sites[0].asked().count("/5") == 2
    assert [site.asked().count("/1") for site in sites] == [1, 1, 1]
    assert (sites[0].seen[-1].headers["X-One"], sites[0].seen[-1].headers["X-Two"]) == (SECRET, SECRET + "-2")
    assert b"a.yaml" in b"".join(cluster.heard) and SECRET.encode() not in b"".join(cluster.heard)
    assert not list(mirror.projects.glob(".cluster-*"))

    assert mirror.cli("status", mirror.projects / "a").status == 0
    with closing(sqlite3.connect(mirror.projects / "a/.harvest/records/cache.db")) as records:
        assert records.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert (
        mirror.cli("run", *configs, "--projects", tmp_path / "here", "--set", "auth.headers.X-Two=2").status
        == 0
    )
    assert mirrors(mirror.projects) == mirrors(tmp_path / "here") and len(mirrors(mirror.projects)) == 30


@posix_only
def test_ctrl_c_stops_the_workers_of_a_local_cluster(sites, configs, mirror):
    for site in sites:
        site.gate.clear()
    words = ("run", *configs[:2], *_in(mirror), "--cluster", "local", "--jobs", 2, "--json")
    child = mirror.spawn(*words, start_new_session=True)
    assert sites[0].reached.wait(90) and sites[1].reached.wait(60)
    assert _listening(child.pid) == {"127.0.0.1"}
    workers = psutil.Process(child.pid).children(recursive=True)
    os.killpg(child.pid, signal.SIGINT)  # as a terminal does
    result = mirror.wait(child)
    assert result.status == 130 and not result.stderr
    summaries = [line for line in result.json if line["event"] == "summary"]
    assert [(line["state"], line["totals"]["pages"]) for line in summaries] == [("stopped", 5)] * 2
    until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in workers))


def test_a_result_arrives_from_a_distant_scheduler(mirror, site, cluster):
    site.routes["/"] = "page"
    with _recording(int(cluster.address.rpartition(":")[2]), lag=0.15) as (port, _):
        result = mirror.wait(mirror.start(site.url, "--cluster", f"tcp://127.0.0.1:{port}"))
    assert (result.status, result.text(site.url)) == (0, "page")
