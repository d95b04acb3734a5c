"""Fills in the templates. Whatever a template is given stays text, unless it is `Markup`."""

import os
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from markupsafe import Markup

from harvest import __version__, wording
from harvest.data import files

if TYPE_CHECKING:
    from jinja2 import BytecodeCache, Environment

_HERE = Path(__file__).parent


def fill(template: str, /, **values: object) -> str:
    return environment().get_template(template).render(values)


def write_page(path: Path, template: str, /, **values: object) -> None:
    files.write_if_changed(path, fill(template, **values).encode())


@cache
def environment() -> Environment:
    """Made at first use, so that a command which writes no page does not import jinja2."""
    import jinja2

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_showable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled_templates(),
    )
    made.globals["asset"] = asset
    made.filters |= {
        "argument": argument,
        "as_script": as_script,
        "counted": wording.count,
        "moment": wording.moment,
        "number": "{:,}".format,
        "prose": prose,
        "readable": wording.readable,
        "size": wording.size,
        "span": wording.span,
    }
    return made


@cache
def asset(name: str) -> Markup:
    return Markup((_HERE / "assets" / name).read_text("utf-8"))


def as_script(value: object) -> Markup:
    """JSON that cannot end a <script>. It is not for attributes."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def argument(text: str) -> str:
    """As the user's shell needs it."""
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)


def prose(message: str) -> Markup:
    """One of harvest's messages, in which backticks enclose what a user would type."""
    parts = _showable(message).split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    return Markup().join(Markup("<code>%s</code>") % p if at % 2 else p for at, p in enumerate(parts))


def _showable(value: object) -> str:
    return value if isinstance(value, Markup) else wording.UNSHOWN.sub("\ufffd", str(value))


def _compiled_templates() -> BytecodeCache | None:
    """Compiling takes longer than filling in, so jinja2 keeps the code in the user's own temporary folder.

    It must never lie in a project, which may come from someone else.
    """
    from jinja2.bccache import Bucket, FileSystemBytecodeCache

    class Optional(FileSystemBytecodeCache):
        def load_bytecode(self, bucket: Bucket) -> None:
            with suppress(Exception):  # a damaged file is compiled anew
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: Bucket) -> None:
            with suppress(OSError):
                super().dump_bytecode(bucket)

    try:
        return Optional(pattern=f"harvest-{__version__}-%s.cache")
    except OSError, RuntimeError:
        return None
