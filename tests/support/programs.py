"""Other people's programs, which serve harvest or judge what it wrote."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# pywb and wacz pin many libraries, so `make test` gives them a virtual environment of their own.
_ARCHIVE_TOOLS = Path(
    os.environ.get("HARVEST_ARCHIVE_TOOLS", Path(__file__).parents[2] / ".venv/archive-tools")
).absolute()  # now, since a test may change the folder


def program(name):
    folders = (Path(sys.executable).parent, _ARCHIVE_TOOLS / "bin", _ARCHIVE_TOOLS / "Scripts")
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def run(name, *words, **options):
    """What the program printed. It must succeed."""
    done = subprocess.run([program(name), *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(name, *words, port=None, **options):
    """Yield the process, once it listens on `port` of loopback."""
    with subprocess.Popen([program(name), *map(str, words)], **options) as process:
        try:
            while port and not _listening(port):
                assert process.poll() is None, f"{name} ended"
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
