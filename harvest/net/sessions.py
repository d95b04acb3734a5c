"""Sessions from `harvest login`. They are kept outside the project, so that no copy of it holds one."""

import hashlib
import os
import sys
import tempfile
from pathlib import Path

import msgspec

from harvest.errors import UsageError
from harvest.net.cookies import Cookie


def keep(project: Path, cookies: list[Cookie]) -> Path:
    """Store the session of the project in that folder, for its owner's eyes alone."""
    path = _place(project)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(msgspec.json.encode(cookies))
    os.replace(draft.name, path)
    return path


def kept(project: Path) -> list[Cookie]:
    path = _place(project)
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Cookie]) if os.path.exists(path) else []
    except (OSError, msgspec.DecodeError):
        raise UsageError(f"the session in {path} cannot be read; run `harvest login` again") from None


def _place(project: Path) -> Path:
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Application Support"}
    state = os.environ.get("XDG_STATE_HOME") or usual.get(sys.platform) or "~/.local/state"
    digest = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:16]
    return Path(os.path.expanduser(state), "harvest", "sessions", f"{project.name}-{digest}.json")
