"""A harvest command on a pseudo-terminal."""

import os
import sys

import pytest

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or terminals")


class Terminal:
    def __init__(self, mirror, *words, **popen):
        self._ours, theirs = os.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.child = mirror.spawn(*words, env={"TERM": "xterm"}, **streams, **popen)
        os.close(theirs)
        self.output = ""
        self._passed = 0

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self._ours)

    def expect(self, text):
        """Wait until `text` appears after the last text that was expected."""
        while text not in self.output[self._passed :]:
            assert self._read(), f"{text!r} never came in {self.output!r}"
        self._passed = self.output.index(text, self._passed) + len(text)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def finish(self):
        while self._read():
            pass
        return self.child.wait()

    def _read(self):
        try:
            piece = os.read(self._ours, 65536)
        except OSError:  # Linux's way to say that the other end has closed
            return False
        self.output += piece.decode(errors="replace")
        return bool(piece)
