"""The command line."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from harvest import __version__
from harvest.cli.commands import COMMANDS
from harvest.cli.terminal import complain
from harvest.errors import ExitStatus, HarvestError


class _LazyGroup(click.Group):
    """Imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(module), f"{cmd_name}_command")
        command.name, command.short_help = cmd_name, summary
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], COMMANDS, n=1)
            hint = f" Did you mean {close[0]}?" if close else " To mirror a site: harvest run URL"
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="harvest %(version)s")
def harvest() -> None:
    """Mirror a website into a folder that browses from disk.

    Start with `harvest demo`, or `harvest run https://example.org/docs/`.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status, which the command returns or its error carries."""
    gc.set_threshold(50_000)  # a crawl makes many objects and few cycles
    atexit.register(gc.freeze)  # or Python spends 50 ms looking for cycles as it exits
    if arguments is None and sys.getfilesystemencoding() == "ascii":
        # Such a Python cannot name a file with any other letter, and only its start can change that.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "harvest", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A site's text may not fit a terminal's encoding. Files and pipes get UTF-8 on every system.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        return int(harvest.main(arguments, prog_name="harvest", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return ExitStatus.INTERRUPTED
    except HarvestError as error:
        complain(str(error))
        return error.status
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return ExitStatus.FAILED
