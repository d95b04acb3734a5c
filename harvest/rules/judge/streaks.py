"""Tells when a host has begun to give every URL the same answer, which a ban does, whatever its status.

So does a closed folder, or a row of dead links. Only a control request tells them apart: it asks again
for a page that was good a moment ago.
"""

import bisect
from collections.abc import Hashable
from itertools import takewhile
from typing import NamedTuple

from harvest.data.records import Entry, Verdict

BAN = "ban"
FAILURE = ("failure",)

_REMEMBERED = 512
# Answers in a row before a control request: while the crawl goes on, and at its end.
_TELLING = {"refused": (6, 2), "absent": (12, 4), "redirect": (12, 6), "page": (16, 8), "failure": (32, 32)}
_MOST_PATIENCE = 16

Likeness = tuple[Hashable, ...]  # it begins with a key of `_TELLING`


class Answer(NamedTuple):
    sent: float
    likeness: Likeness
    entry: Entry


def likeness(status: int, location: str | None, title: str, fingerprint: int) -> Likeness:
    if location:
        return "redirect", location.partition("?")[0]
    if status in (204, 205):
        return "absent", status
    if status < 300 or status == 304:
        return "page", title or fingerprint
    if status == 429 or status >= 500:
        return FAILURE
    return "absent" if status in (404, 410) else "refused", status


def banned(like: Likeness) -> Verdict:
    match like:
        case ("refused" | "absent", status):
            answer = f"HTTP {status}"
        case ("redirect", location):
            answer = f"a redirect to {location}"
        case ("page", _):
            answer = "one and the same page"
        case _:
            answer = "errors"
    return Verdict("error", f"the server refuses even pages that it gave before, with {answer}", code=BAN)


class Streak:
    """One host's latest answers, in the order in which they were asked for."""

    def __init__(self) -> None:
        self._answers: list[Answer] = []
        self._length = 0  # of the row of alike answers at their end, since the last control
        self._controlled = 0.0
        self._patience = 1  # each control that finds nothing makes the next one wait longer

    @property
    def likeness(self) -> Likeness:
        return self._answers[-1].likeness

    def add(self, answer: Answer) -> None:
        extends = self._answers and answer.likeness == self.likeness and answer.sent > self._controlled
        bisect.insort(self._answers, answer, key=lambda other: other.sent)
        self._length = self._length + 1 if extends else len(self._row())
        if len(self._answers) > 2 * _REMEMBERED:
            self._answers = self.controls_first()[:1] + self._answers[-_REMEMBERED:]

    def calls_for_control(self, at_the_end: bool) -> bool:
        if not self._length:
            return False
        midway, last = _TELLING[str(self.likeness[0])]
        return self._length >= (last if at_the_end else midway * self._patience)

    def controls_first(self) -> list[Answer]:
        """The good pages that could tell, the latest first."""
        like = self.likeness
        return [a for a in reversed(self._answers) if a.likeness[0] == "page" and a.likeness != like]

    def alike(self, like: Likeness) -> list[Entry]:
        return [answer.entry for answer in self._answers if answer.likeness == like]

    def controlled(self, now: float) -> None:
        self._controlled, self._length = now, 0
        self._patience = min(2 * self._patience, _MOST_PATIENCE)

    def _row(self) -> list[Answer]:
        like, since = self.likeness, self._controlled
        return list(takewhile(lambda a: a.likeness == like and a.sent > since, reversed(self._answers)))
