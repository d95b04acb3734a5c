import random

import diskcache
import pytest
from msgspec.structs import replace

from harvest.data.bodies import Bodies, describe
from harvest.data.store import Store
from harvest.errors import DamagedBodyError, ProjectError


def test_only_what_was_committed_survives(tmp_path):
    store = Store(tmp_path)
    store.put("large", b"x" * 100_000)
    store.seal()
    store.put("late", 1)
    store.commit()
    assert store.get("late", int) == 1
    reopened = Store(tmp_path)
    assert (reopened.get("large", bytes), reopened.get("late", int)) == (b"x" * 100_000, None)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    store.close()
    reopened.close()


def test_reading_ahead_never_gives_an_outdated_value(tmp_path):
    store, expected, chance = Store(tmp_path), {}, random.Random(1)
    for step in range(3000):
        number, action = chance.randrange(100), chance.random()
        if action < 0.3:
            expected[number] = chance.choice([None, b"%d" % step, bytes(step * 5)])
            store.put(f"row/{number}", expected[number])
        elif action < 0.4:
            store.seal() if action < 0.35 else store.commit()
        elif action < 0.41:
            store.seal()
            store.commit()
            store.close()
            store = Store(tmp_path)
        else:
            store.read_ahead("row", number)
            assert store.get(f"row/{number}", bytes) == expected.get(number)
    store.close()


def test_a_pickled_row_is_never_loaded(tmp_path):
    with diskcache.Cache(tmp_path) as foreign:
        foreign["key"] = {"any": "object"}
    with pytest.raises(ProjectError):
        Store(tmp_path).get("key", dict)


def test_bodies_are_stored_once_and_an_md5_collision_loses_neither(tmp_path):
    bodies = Bodies(tmp_path)
    first = describe(b"first", packed=True)
    colliding = replace(describe(b"other", packed=True), md5=first.md5)
    for body, content in ((first, b"first"), (first, b"first"), (colliding, b"other")):
        bodies.add(body, content)
    assert (bodies.read(first), bodies.read(colliding), len(list(bodies.paths()))) == (b"first", b"other", 2)


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("damage", [b"", b"\0" * 9])
def test_damage_is_noticed_and_mended(tmp_path, packed, damage):
    bodies, body = Bodies(tmp_path), describe(b"some text", packed)
    bodies.add(body, b"some text")
    with open(bodies.path(body), "wb") as file:
        file.write(damage)
    with pytest.raises(DamagedBodyError):
        bodies.read(body)
    bodies.add(body, b"some text")
    assert bodies.read(body) == b"some text"
