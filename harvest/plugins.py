"""Finds installed plugins, and lets each add its extensions to the registry."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from harvest.errors import PluginError
from harvest.registry import Registry

GROUP = "harvest.plugins"


def load(parts: Registry) -> None:
    """Call each entry point with the registry, in the order of their names."""
    if not _may_be_any():
        return
    from importlib.metadata import entry_points

    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        try:
            point.load()(parts)
        except Exception as error:
            package = point.dist.name if point.dist else point.module
            raise PluginError(
                f"the plugin {point.name} ({point.value}) failed: {error!r}. Mend or uninstall {package}."
            ) from error


def _may_be_any() -> bool:
    """Most installations have no plugin, and importlib.metadata takes tens of milliseconds to say so."""
    for folder in sys.path:
        with suppress(OSError):
            packages = [
                name for name in os.listdir(folder or ".") if name.endswith((".dist-info", ".egg-info"))
            ]
            if any(_names_group(Path(folder, package, "entry_points.txt")) for package in packages):
                return True
    return False


def _names_group(path: Path) -> bool:
    return path.is_file() and GROUP.encode() in path.read_bytes()
