"""Registers the steps that concern scripts, in the order in which they take their turns."""

from harvest.config.schema import Config
from harvest.options import RunOptions
from harvest.registry import Registry
from harvest.render.browser_session import BrowserSession
from harvest.render.findings import Findings
from harvest.render.follower import Follower
from harvest.render.freezer import Freezer
from harvest.render.guessing import Guessing
from harvest.render.manifests import Manifests
from harvest.render.patterns import Patterns
from harvest.render.proof import Proof
from harvest.render.remarks import Remarks
from harvest.render.renderer import Renderer
from harvest.render.trials import Trials
from harvest.run.phase import Phase


def add_script_phases(parts: Registry) -> None:
    for part in (Findings, Freezer, Trials, BrowserSession):
        parts.add(part())
    if parts.get(RunOptions).record:
        from harvest.render.recording import Recording

        parts.extend(Phase, Recording())
    patterns = Patterns()
    guessing = () if parts.get(Config).scan else (patterns, Guessing())
    for phase in (Follower(), Renderer(patterns), Manifests(), *guessing, Proof(), Remarks()):
        parts.extend(Phase, phase)
