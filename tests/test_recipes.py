"""The manual's recipe and its table of other tools' options, tried as a reader would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import harvest
from harvest.config import nodes
from harvest.config.reader import Reader
from tests.support import programs
from tests.support.docs import DOCS, example
from tests.support.server import Reply, html, linking


def harvest_column(heading):
    section = (DOCS / "from-wget-httrack.md").read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[-2] for line in section.splitlines() if line.startswith("|")][2:]
    assert rows and all("`" in row for row in rows)
    return re.findall("`([^`]+)`", "".join(rows))


def test_every_setting_named_for_wget_users_is_valid(tmp_path):
    for setting in harvest_column("Settings"):
        (tmp_path / "a.yaml").write_text(setting)
        reader = Reader()
        assert reader.read(nodes.from_file(tmp_path / "a.yaml"))
        reader.raise_mistakes()


def test_every_command_named_for_wget_users_exists(mirror):
    for line in harvest_column("Commands"):
        _, command, *words = shlex.split(line)
        usage = mirror.cli(command, "--help")
        assert usage.status == 0
        assert {word for word in words if word.startswith("-")} <= set(re.findall(r"-[\w-]+", usage.stdout))


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for cron")
def test_the_scheduled_refresh_speaks_only_when_there_is_news(site, other_site, tmp_path):
    programs.program("jq")
    (tmp_path / "refresh.sh").write_text(example("many-sites.md", "Scheduled refreshes"))
    (tmp_path / "configs").mkdir()
    for name, server in {"one": site, "two": other_site}.items():
        server.routes = {"/": linking("a"), "/a": html(name)}
        (tmp_path / f"configs/{name}.yaml").write_text(f"url: {server.url}\nname: {name}\nretries: 0")
    path = os.pathsep.join([str(Path(programs.program("harvest")).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(Path(harvest.__file__).parents[1])}

    def tonight():
        done = subprocess.run(
            ["sh", tmp_path / "refresh.sh"], env=environment, capture_output=True, text=True
        )
        return done.returncode, sorted((done.stdout + done.stderr).splitlines())

    assert tonight() == (0, ["one has changed, in run 1", "two has changed, in run 1"])
    assert tonight() == (0, [])
    site.routes["/a"], other_site.routes["/a"] = html("new"), Reply(status=500)
    status, lines = tonight()
    assert (status, lines[0]) == (0, "one has changed, in run 3") and lines[1].startswith("two: status 3.")
    assert sorted(os.listdir(tmp_path / "archive")) == ["one-1.wacz", "one-3.wacz", "two-1.wacz"]
    (tmp_path / "configs/two.yaml").write_text("url: 7")
    assert tonight()[0] == 2
