"""Registers the steps that concern scripts, in the order in which they take their turns."""

from harvest.registry import Registry
from harvest.render.findings import Findings
from harvest.render.follower import Follower
from harvest.render.freezer import Freezer
from harvest.render.proof import Proof
from harvest.render.remarks import Remarks
from harvest.render.renderer import Renderer
from harvest.render.station import Station
from harvest.run.phase import Phase


def add_script_phases(parts: Registry) -> None:
    for part in (Findings, Freezer, Station):
        parts.add(part())
    for phase in (Follower, Renderer, Proof, Remarks):
        parts.extend(Phase, phase())
