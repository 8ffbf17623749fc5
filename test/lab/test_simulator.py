import math

import pytest

from bayes_belief.lab.simulator import Flaws, Simulator, Velocity, steer
from bayes_belief.lab.world import Marker, Pillar, Pose, Wall, World

AHEAD = Marker(7, Pose(3.0, 0.5, math.pi))
PERFECT = Flaws(miss_rate=0.0, noise=0.0)


def watch(world, flaws, frames=1, seed=0):
    simulator = Simulator(world, seed, flaws=flaws)
    return [simulator.step(Velocity()) for _ in range(frames)]


def test_a_marker_in_plain_view_is_reported_where_it_is():
    (frame,) = watch(World((AHEAD,)), PERFECT)
    assert frame.time == 0.1
    assert frame.detections == [pytest.approx((7, 3.0, 0.5))]


@pytest.mark.parametrize(
    "world",
    [
        World((Marker(7, Pose(9.0, 0.0, math.pi)),)),
        World((Marker(7, Pose(1.0, 2.0, math.pi)),)),
        World((Marker(7, Pose(3.0, 0.0, 0.0)),)),
        World((AHEAD,), walls=(Wall((1.5, 0.3), (1.5, 2.0)),)),
        World((AHEAD,), pillars=(Pillar(1.5, 0.25, 0.01),)),
    ],
    ids=["too far", "off to the side", "facing away", "edge behind a wall", "behind a thin pillar"],
)
def test_a_marker_out_of_sight_is_not_reported(world):
    assert watch(world, PERFECT)[0].detections == []


def test_a_pillar_behind_the_rover_hides_nothing():
    world = World((AHEAD,), pillars=(Pillar(-1.5, -0.25, 0.1),))
    assert watch(world, PERFECT)[0].detections


def test_misses_and_false_alarms_come_at_their_rates():
    flaws = Flaws(miss_rate=0.2, ghost_ids=(23,), false_alarm_rate=0.1)
    ids = [found.id for frame in watch(World((AHEAD,)), flaws, 4000) for found in frame.detections]
    assert ids.count(7) / 4000 == pytest.approx(0.8, abs=0.02)
    assert ids.count(23) / 4000 == pytest.approx(0.1, abs=0.02)


def test_the_seed_decides_the_frames():
    first, again, other = (watch(World((AHEAD,)), Flaws(), 50, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_steering_reaches_a_goal_behind_the_rover():
    simulator = Simulator(World(()))
    for _ in range(100):
        simulator.step(steer(simulator.pose, (-2.0, 1.0), speed=0.5))
    assert simulator.pose.distance((-2.0, 1.0)) < 0.01
