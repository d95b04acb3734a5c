"""Sessions from `harvest login`. They are kept outside the project, so that no copy of it holds one."""

import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path

import msgspec

from harvest.errors import UsageError
from harvest.net.cookies import Cookie

_TOKEN = re.compile(r"[\w.+/~-]{8,}", re.ASCII)
_BROWSERS_OWN = re.compile(r"(?i)accept|content-|cookie|host|if-|origin|range|referer|sec-|user-agent|:")


class Stored(msgspec.Struct):
    """What an app keeps in the browser beside cookies, for one origin."""

    local_storage: dict[str, str] = {}
    headers: dict[str, str] = {}  # those in which its scripts send a part of that

    def token_headers(self, sent: dict[str, str]) -> dict[str, str]:
        """Those of a request's headers that carry something from the storage."""
        held = " ".join(self.local_storage.values())
        return {
            name.title(): value
            for name, value in sent.items()
            if not _BROWSERS_OWN.match(name) and any(word in held for word in _TOKEN.findall(value))
        }


def keep(project: Path, cookies: list[Cookie]) -> Path:
    """Store the session of the project in that folder, for its owner's eyes alone."""
    return _write(_place(project), cookies)


def kept(project: Path) -> list[Cookie]:
    return _read(_place(project), list[Cookie]) or []


def keep_stored(project: Path, by_origin: dict[str, Stored]) -> None:
    _write(_place(project).with_suffix(".storage.json"), by_origin)


def kept_stored(project: Path) -> dict[str, Stored]:
    return _read(_place(project).with_suffix(".storage.json"), dict[str, Stored]) or {}


def _write(path: Path, value: object) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(msgspec.json.encode(value))
    os.replace(draft.name, path)
    return path


def _read[Value](path: Path, kind: type[Value]) -> Value | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind) if os.path.exists(path) else None
    except OSError, msgspec.DecodeError:
        raise UsageError(f"the session in {path} cannot be read; run `harvest login` again") from None


def _place(project: Path) -> Path:
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Application Support"}
    state = os.environ.get("XDG_STATE_HOME") or usual.get(sys.platform) or "~/.local/state"
    digest = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:16]
    return Path(os.path.expanduser(state), "harvest", "sessions", f"{project.name}-{digest}.json")
