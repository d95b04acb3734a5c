"""Hands a page to the user's browser."""

import os
import sys
from pathlib import Path

import click

from harvest.cli.summary import shown
from harvest.cli.terminal import complain, say

no_open_option = click.option("--no-open", is_flag=True, help="Do not start a browser.")


def show(path: Path, no_open: bool) -> None:
    say(shown(path.absolute()))
    if not no_open:
        browse(path.absolute().as_uri())


def browse(url: str) -> None:
    import webbrowser

    # With no desktop, Python would start a text browser in this terminal and wait for it.
    desktop = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
    if not (desktop and webbrowser.open(url)):
        complain(f"found no browser to start; open {url}")
