"""Runs harvest as a user would, into a temporary folder, and looks at what it left."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import pytest

import harvest
from harvest.cli import main
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.data.snapshot import Snapshot

NOTICES = re.compile(r'<script src="[./]*_harvest/notices.js"[^>]*></script>')
READERS_AIDS = ("_harvest/notices.js", "_harvest/absent.js", "_harvest/search")


@dataclass
class Result:
    """What a command printed. The rest is read from the project when it is asked for."""

    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return [msgspec.json.decode(line) for line in self.stdout.splitlines()]

    @property
    def site(self):
        return self.folder / "site"

    @property
    def files(self):
        """The names under site/, with forward slashes, but for the notices and the search they lead to."""
        names = {path.relative_to(self.site).as_posix() for path in self.site.rglob("*") if path.is_file()}
        return {name for name in names if not name.startswith(READERS_AIDS)}

    @cached_property
    def run(self):
        with self.data() as data:
            return data.last_run()

    @property
    def urls(self):
        """Those that have a copy."""
        with self.data() as data:
            return {entry.url for entry, _ in Snapshot(data).copies()}

    def data(self):
        return DataManager(Project(self.folder))

    def entry(self, url):
        with self.data() as data:
            return data.catalog.find(url)

    def file(self, url):
        """The saved file that `url` leads to, through any redirects; None if there is none."""
        with self.data() as data:
            entry = data.catalog.find(url)
            found = entry and Snapshot(data).destination(entry)
        return self.site / found[0].name if found else None

    def text(self, url):
        """Without the tag for the notices, which any link out of the copy brings."""
        return NOTICES.sub("", self.file(url).read_text("utf-8"))


class Mirror:
    """`mirror(url, depth=1, limits={"files": 5})` runs; calling it again resumes or refreshes."""

    def __init__(self, projects, name="mirror"):
        self.projects = projects
        self.name = name
        self.folder = projects / name
        self._children = []

    def __call__(self, target, *flags, **settings):
        return self.cli(*self._run_words(target, flags, settings))

    def command(self, verb, *words, **settings):
        """`mirror.command("refresh", "--force")`: any command that takes this project."""
        return self.cli(verb, self.folder, *words, *_set(settings))

    def cli(self, *words):
        """Any command line, in this process."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr):
            status = main([str(word) for word in words])
        return Result(status, stdout.getvalue(), stderr.getvalue(), self.folder)

    def start(self, target, *flags, **settings):
        """`harvest run` as a child process, to signal or kill."""
        return self.spawn(*self._run_words(target, flags, settings))

    def spawn(self, *words, **popen):
        """Any command line, as a child process that ends with the test at the latest."""
        environment = (
            os.environ | {"PYTHONPATH": str(Path(harvest.__file__).parents[1])} | popen.pop("env", {})
        )
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "harvest", *map(str, words)]
        self._children.append(subprocess.Popen(command, env=environment, encoding="utf-8", **pipes | popen))
        return self._children[-1]

    def wait(self, child, timeout=60):
        stdout, stderr = child.communicate(timeout=timeout)
        return Result(child.returncode, stdout or "", stderr or "", self.folder)

    def close(self):
        for child in self._children:
            with child:
                child.kill()

    def _run_words(self, target, flags, settings):
        if settings.get("render") == "always" and "WINEPREFIX" in os.environ:
            pytest.skip("Wine has no browser")
        return ["run", target, "--projects", self.projects, "--name", self.name, *flags, *_set(settings)]


def _set(settings):
    words = []
    for key, value in settings.items():
        text = value if isinstance(value, str | Path) else msgspec.json.encode(value, enc_hook=str).decode()
        words += ["--set", f"{key}={text}"]
    return words
