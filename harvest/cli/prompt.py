"""Asks on the terminal for a password that a site or a proxy wants."""

import getpass
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harvest.cli.terminal import safe, say
from harvest.events import CredentialsNeeded


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: CredentialsNeeded, stop: threading.Event) -> None:
    """The keyboard is read on a thread that can be left behind, so that one Ctrl-C is enough."""
    realm = f" ({question.realm[:60]})" if question.realm else ""
    say(f"{'The proxy ' if question.proxy else ''}{question.origin}{realm} needs a password.", err=True)
    reader = threading.Thread(target=_read, args=(question,), daemon=True)
    with _terminal_restored():
        reader.start()
        while reader.is_alive() and not stop.is_set():
            reader.join(0.1)


def _read(question: CredentialsNeeded) -> None:
    with suppress(EOFError, KeyboardInterrupt):
        if not (user := question.user):
            print("User (Enter to go on without): ", end="", file=sys.stderr, flush=True)
            user = input().strip()
        if user:
            question.answer(user, getpass.getpass(f"Password for {safe(user)}: "))


@contextmanager
def _terminal_restored() -> Iterator[None]:
    if sys.platform == "win32":
        yield
    else:
        import termios

        before = termios.tcgetattr(sys.stdin)
        try:
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
