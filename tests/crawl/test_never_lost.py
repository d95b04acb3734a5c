"""Whatever good and bad refreshes, kills and prunes follow each other, no last good copy is lost."""

import math
import os
import random
import threading

import pytest

from tests.crawl.test_judge import bare, themed
from tests.support.server import Reply, Wire, moved
from tests.support.sites import words

PAGES = [f"/a/{n}" for n in range(14)]
SEEDS = int(os.environ.get("HARVEST_TEST_HISTORIES", 4))

FAULTS = {
    "parked": lambda path, chance: bare("For sale", words(chance.random())),
    "hijacked": lambda path, chance: themed(words(chance.random(), 3), words(chance.random(), 60)),
    "teasers": lambda path, chance: themed(path, "Subscribe to read on"),
    "banned": lambda path, chance: Reply(status=403),
    "lost": lambda path, chance: Reply(status=404),
    "broken": lambda path, chance: chance.choice([Reply(status=500), Wire(b""), "", "Fatal error"]),
    "sent home": lambda path, chance: moved("/", 302),
}


class World:
    def __init__(self, site, chance):
        self.chance, self.fault = chance, None
        self.editions = dict.fromkeys(PAGES, 0)
        self.answers_left, self.reached, self.killed = math.inf, threading.Event(), threading.Event()
        site.routes = {
            "/": themed("Home", words("home") + "".join(f"<a href={path}>x</a>" for path in PAGES)),
            "/one.css": Reply("p {}", "text/css"),
            "/robots.txt": Reply(status=404),
        }
        site.fallback = self.answer

    def text(self, path, edition):
        return words(f"{path} {edition}", 60)

    def answer(self, request):
        self.answers_left -= 1
        if self.answers_left < 0:  # so that the kill leaves the run unfinished on a machine of any speed
            self.reached.set()
            self.killed.wait(30)
        path = request.target
        if self.fault:
            return FAULTS[self.fault](path, self.chance)
        return themed(path, self.text(path, self.editions[path]))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_last_good_copy_is_ever_lost(mirror, site, seed):
    chance = random.Random(seed)
    world = World(site, random.Random(seed))  # its own, so that the order of requests cannot change the story
    mirror(site.url, retries=0, history={"keep_versions": 0}, render="never", search_index="first_use")
    had, story = dict(world.editions), []
    for _ in range(10):
        world.fault = chance.choice([None, None, None, *FAULTS])
        for path in () if world.fault else chance.sample(PAGES, 2):
            world.editions[path] += 1
        step = chance.choice(["refresh", "resume", "resume", "cut short", "kill", "prune"])
        story.append((step, world.fault))
        if step == "kill":
            world.answers_left = chance.randrange(len(PAGES))
            world.reached.clear()
            world.killed.clear()
            child = mirror.spawn("refresh", mirror.folder)
            world.reached.wait(30)
            threading.Event().wait(chance.random() * 0.1)
            child.kill()
            child.wait()
            world.answers_left = math.inf
            world.killed.set()
        elif step == "prune":
            mirror.command("prune", "--gone", "--yes")
        elif step == "cut short":
            mirror.command("refresh", limits={"files": chance.randrange(1, 8)})
        else:
            mirror.command(step)
        result = mirror.command("relink")
        for path in PAGES:
            assert result.file(site.url + path[1:]), f"{path} has no file after {story}"
            text = result.text(site.url + path[1:])
            editions = [n for n in range(had[path], world.editions[path] + 1) if world.text(path, n) in text]
            assert editions, f"{path} was lost after {story}"
            had[path] = editions[0]
    world.fault = None
    # The edits that have piled up may by now cover most of the site.
    assert mirror.command("refresh", "--accept").status == 0 and mirror.command("check").status == 0
