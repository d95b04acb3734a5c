"""A bound on the work that a view adds to the end of a run."""

import math
from time import thread_time


class Allowance:
    """Processor time, so that what a page holds does not depend on how busy the machine is."""

    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else thread_time() + seconds

    @property
    def left(self) -> float:
        return self._end - thread_time()

    @property
    def spent(self) -> bool:
        return self.left < 0
