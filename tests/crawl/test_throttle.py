"""The throttle against simulated servers, on a simulated clock."""

import heapq
import itertools
import random
import statistics

import pytest

from harvest.crawl.throttle import Throttle


def simulate(throttle, workers, service, requests=3000, round_trip=0.001, visitor_pause=None):
    """Return the limit at each reply, harvest's replies a second, and a visitor's waits."""
    free_at, order = [0.0] * workers, itertools.count()
    pending, limits, waits, in_flight, now = [], [], [], 0, 0.0

    def serve():
        done = max(now, heapq.heappop(free_at)) + service(len(limits))
        heapq.heappush(free_at, done)
        return done + round_trip

    if visitor_pause:
        pending.append((0.0, next(order), None))
    while len(limits) < requests:
        while in_flight < throttle.limit:
            in_flight += 1
            heapq.heappush(
                pending, (serve(), next(order), (now, throttle.epoch, in_flight == throttle.limit))
            )
        now, _, request = heapq.heappop(pending)
        if request is None:
            done = serve()
            waits.append(done - now)
            heapq.heappush(pending, (done + visitor_pause(), next(order), None))
        else:
            in_flight -= 1
            throttle.answered(now - request[0], *request[1:])
            limits.append(throttle.limit)
    return limits, requests / now, waits


def test_it_soon_reaches_the_ceiling_where_nothing_queues():
    limits, _, _ = simulate(Throttle(None, 64), 100, lambda n: 0.001, round_trip=0.04)
    assert limits[0] == 2 and set(limits[40:]) == {16}


@pytest.mark.parametrize(("service", "first_limit"), [(0.01, 16), (0.002, 2), (0.03, 2)])
def test_the_last_limit_returns_at_once_only_if_the_host_answers_as_it_did(service, first_limit):
    simulate(earlier := Throttle(None, 64), 100, lambda n: 0.01)
    limits, _, _ = simulate(Throttle(None, 64, earlier.experience), 100, lambda n: service)
    assert (limits[0], limits[5]) == (first_limit, 16)


def test_a_host_that_has_lost_capacity_since_is_soon_spared():
    simulate(earlier := Throttle(None, 64), 100, lambda n: 0.05)
    throttle = Throttle(None, 64, earlier.experience)
    limits, _, waits = simulate(throttle, 4, lambda n: 0.05, requests=500, visitor_pause=lambda: 0.1)
    assert max(limits[40:]) <= 6 and statistics.median(waits) <= 1.5 * 0.051


def test_http2_may_go_as_far_as_its_streams():
    throttle = Throttle(None, 64)
    throttle.multiplexes(48)
    assert simulate(throttle, 100, lambda n: 0.001, round_trip=0.04)[0][-1] == 48


@pytest.mark.parametrize("workers", [2, 4, 6, 12])
@pytest.mark.parametrize("pause", [0.02, 0.1, 0.5])
def test_another_visitor_hardly_notices(workers, pause):
    chance = random.Random(1)
    _, rate, waits = simulate(
        Throttle(None, 64),
        workers,
        lambda n: chance.uniform(0.050, 0.051),
        visitor_pause=lambda: chance.uniform(0.5, 1.5) * pause,
    )
    assert statistics.median(waits) <= 1.5 * 0.051
    assert rate >= (0.7 if workers > 2 else 0.45) * workers / 0.05


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("jitter", ["uniform", "long tail"])
def test_jitter_does_not_collapse_it(seed, jitter):
    chance = random.Random(seed)
    draw = {
        "uniform": lambda n: chance.uniform(0.01, 0.1),
        "long tail": lambda n: chance.lognormvariate(-3, 0.8),
    }
    limits, _, _ = simulate(Throttle(None, 64), 1000, draw[jitter], requests=1000)
    assert statistics.mean(limits) >= 8


def test_a_slower_part_of_the_site_is_not_taken_for_queueing():
    limits, _, _ = simulate(Throttle(None, 64), 1000, lambda n: 0.02 if n < 500 else 0.2)
    assert statistics.mean(limits[500:]) >= 14


def test_a_refusal_halves_even_a_fixed_limit_and_is_remembered():
    throttle = Throttle(8, 64)
    epoch = throttle.epoch
    throttle.refused(epoch)
    throttle.refused(epoch)
    assert throttle.limit == 4
    assert max(simulate(throttle, 100, lambda n: 0.01, requests=400)[0]) == 7
