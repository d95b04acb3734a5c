"""Ctrl-C and SIGTERM."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harvest.errors import ExitStatus

_SHOW_CURSOR = b"\x1b[?25h\n"
_STOPPING = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    _STOPPING.append(signal.SIGBREAK)  # Ctrl-Break, and all that another program can send there


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The first signal sets the event. A Ctrl-C after it ends the process, which loses nothing saved."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            if os.isatty(2):
                os.write(2, _SHOW_CURSOR)
            os._exit(ExitStatus.INTERRUPTED)
        # The code that this handler interrupts may hold the event's lock.
        _thread.start_new_thread(stop.set, ())

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = _STOPPING if on_main_thread else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
