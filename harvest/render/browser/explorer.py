"""Uses a page's controls one after another, and goes on with each for as long as it brings files."""

import re
from collections import Counter, deque
from typing import TYPE_CHECKING

import msgspec

from harvest.render.browser.messages import Control, ControlPolicy

if TYPE_CHECKING:
    from harvest.render.browser.visit import Visit

MOST_USES = 300  # on one page
MISSES_PER_KIND = 6
# A control that changes the page but loads nothing is used this often in a row: a slide show may load late.
_PATIENCE = {"key": 30, "choose": 6, "slide": 6, "click": 4, "dblclick": 1, "type": 1, "hover": 1}
_STEPPED = ("choose", "slide")  # each use takes the next value
_WORD = re.compile(r"[^\W\d_]{5,12}")


class _Effect(msgspec.Struct):
    before: int  # a checksum of the page's markup
    after: int
    due: bool  # a timer or a reply
    more: bool  # it has options left
    routed: bool


class Explorer:
    """For one visit."""

    def __init__(self, visit: Visit, policy: ControlPolicy, text: str) -> None:
        self._visit, self._policy = visit, policy
        # An index is often split by first letters.
        self._words = list({word[0]: word for word in _WORD.findall(text.lower())}.values()) or ["index"]
        self._misses: Counter[str] = Counter()
        self._spent: set[tuple[str, str]] = set()
        self._queue: deque[Control] = deque()
        self._uses = 0
        self._last_find = 0
        self._kinds: set[str] = set()
        self.needed: set[str] = set()  # the kinds of control that it took to get to the last find

    @property
    def ran_out(self) -> bool:
        """The budget ended while controls still brought files."""
        return (
            self._uses >= self._policy.most_uses
            and self._uses - self._last_find < MISSES_PER_KIND < self._uses
        )

    async def explore(self) -> None:
        await self._look()
        before = self._uses
        while self._queue and self._uses < self._policy.most_uses:
            control = self._queue.popleft()
            is_open = (
                self._misses[control.kind] < MISSES_PER_KIND
                and (control.kind, control.name) not in self._spent
            )
            # One that has left the page is met again if it comes back.
            if is_open and self._policy.permits(control) and await self._visit.probe("isThere", control.id):
                await self._try(control)
        if self._uses > before:
            await self._visit.settle()
            await self._visit.collect()

    async def _look(self) -> bool:
        """What a control reveals goes first, while it is still there. Returns whether there is any."""
        revealed = msgspec.convert(await self._visit.probe("controls"), list[Control])
        self._queue.extendleft(reversed(revealed))
        return bool(revealed)

    async def _try(self, control: Control) -> None:
        self._kinds.add(control.kind)
        known = set(self._visit.traffic.received)
        await self._repeat(control)
        found = self._visit.traffic.received - known
        self._policy.learn(control, found)
        self._misses[control.kind] = 0 if found else self._misses[control.kind] + 1
        if not found:
            self._spent.add((control.kind, control.name))

    async def _repeat(self, control: Control) -> None:
        appearances: set[int] = set()
        idle = turn = 0
        while idle < _PATIENCE[control.action] and self._uses < self._policy.most_uses:
            count = len(self._visit.traffic.received)
            effect = await self._use(control, self._words[turn % len(self._words)])
            turn, idle = turn + 1, idle + 1
            if len(self._visit.traffic.received) > count:
                idle, self._last_find, self.needed = 0, self._uses, set(self._kinds)
            if effect.routed and control.action == "click":
                return await self._come_back()
            appearances.add(effect.before)
            is_new = effect.after not in appearances
            # Another click might close what this one has opened.
            opened = (
                effect.after != effect.before and await self._look() and idle and control.action == "click"
            )
            if opened or not (effect.more if control.action in _STEPPED else is_new or not idle):
                break
        return None

    async def _use(self, control: Control, word: str) -> _Effect:
        visit, asked = self._visit, self._visit.traffic.count
        if control.action == "type":
            visit.traffic.typed.add(word)
        visit.traffic.polls.restart()
        self._uses += 1
        effect = msgspec.convert(await visit.probe("use", [control.id, word]), _Effect)
        if effect.due or visit.traffic.count > asked:
            await visit.settle()
            effect.after = await visit.probe("appearance")
        return effect

    async def _come_back(self) -> None:
        await self._visit.collect()
        if await self._visit.probe("goBack"):
            await self._visit.settle()
            await self._look()
