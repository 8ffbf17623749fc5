"""The landmark belief against a separate calculation, with no spatial index and no lazy prediction."""

import cmath
import math
import random
from dataclasses import replace
from itertools import dropwhile
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_belief.config.load import make_config
from bayes_belief.filters.landmark import sensor
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.inputs.jumps import JumpDetector
from bayes_belief.kinds.registry import make_belief
from bayes_belief.types import DetectionFrame

FLOOR, D, F = 1e-4, 0.7, 0.02
VIEW = {"half_angle": 0.9, "near": 0.5, "far": 4.0, "yaw": 0.3}


def generate_scenario(seed):
    """Return a map, and the frames of two cameras on a random walk, some late and some with no pose."""
    rng = random.Random(seed)
    positions = [(rng.uniform(-7, 7), rng.uniform(-7, 7)) for _ in range(14)]
    timestamp, x, y, yaw, frames = 0.0, 0.0, 0.0, 0.0, []
    for _ in range(120):
        timestamp += rng.choice([0.0, 0.1, 0.1, 0.5, 4.0])
        x, y, yaw = (value + rng.choice([0, rng.gauss(0, 0.7)]) for value in (x, y, yaw))
        hits = {str(index): None for index in range(15) if rng.random() < 0.2 * (index % 3)}
        robot = RobotPose(x, y, yaw) if rng.random() < 0.9 else None
        frames.append(
            (rng.choice("ab"), timestamp - rng.choice([0, 0, 0.3]), DetectionFrame(hits, robot=robot))
        )
    return positions, frames


def run_belief(positions, frames, belief, source, view, details):
    x, y = zip(*positions, strict=True)
    belief = {"floor": FLOOR, **belief}
    common = {"belief": "m", "detection_rate": D, "false_alarm_rate": F, "view": VIEW | view, **source}
    config = make_config({
        "beliefs": {"m": {"kind": "landmark", "ids": [*range(14)], "x": x, "y": y, **belief}},
        "sources": {"a": common, "b": common}, "pose": {"topic": "pose"},
    })  # fmt: skip
    updates = []
    landmarks = make_belief(config, "m")
    landmarks.details = details
    beliefs = []
    jump_detectors = {"a": JumpDetector(), "b": JumpDetector()}
    for name, timestamp, frame in frames:
        jumps = jump_detectors[name]
        if frame.robot:
            jumps.update(timestamp, frame.robot)
        else:
            jumps.clear_pose()
        updates += landmarks.update(name, timestamp, replace(frame, turn_rate=jumps.turn_rate)).updates
        beliefs.append([p for _, p in landmarks.get_top_hypotheses(0)])
        latest = {row.hypothesis: row.probability for row in updates}
        if details:  # the latest row of each landmark stays close to its probability
            assert all(
                1 - p <= 1.5 * (1 - latest[name]) + 0.004 for name, p in landmarks.get_top_hypotheses(0)
            )
    return beliefs, updates


def count_hits(history, window):
    """Return the observed and the expected hits, from a list of (hit, rate, weight)."""
    hits = expected = 0.0
    for hit, rate, weight in history:
        hits, expected = hits + weight * hit, expected + weight * rate
        if expected > window:
            hits, expected = hits / 2, expected / 2
    return hits, expected


def compute_rate_factor(histories, source, observation, bins, turning, trust):
    """Return the factor of an observation from the earlier ones, and add it to their histories."""
    (hit, d, weight), (blur_factor, turns), factor = observation, turning, 1.0
    turns.append(observation)
    for key in bins if trust < math.inf else ():
        history = histories.setdefault((source, key), [])
        hits, expected = count_hits(history, 400)
        history.append((hit, d * factor, weight * blur_factor))
        factor *= (trust + hits) / (trust + expected)
    return blur_factor * min(factor, 1)


def compute_blur_factor(histories, source, turn_rate):
    """Return the blur factor of a frame, and the history that its observations are added to."""
    if abs(turn_rate) <= 0.3:
        return 1.0, []
    turns = histories.setdefault((source, "turn", math.floor(math.log2(abs(turn_rate) / 0.3))), [])
    hits, expected = count_hits(turns, 20)
    return min(hits / (2 + expected), 1), turns


def compute_brute_force_beliefs(positions, frames, memory, correlation_time, falloff, trust):
    """Yield every landmark's probability after each frame."""
    p, clock, last, histories, deferred_ratios, motion = [0.99] * len(positions), frames[0][1], {}, {}, {}, {}
    recent_hits = {}
    for source, timestamp, frame in frames:
        hits, robot = frame.hits, frame.robot
        retention, clock = math.exp(-max(timestamp - clock, 0) / memory), max(timestamp, clock)
        last_time, last_robot, turn_rate = motion.get(source, (0.0, None, 0.0))
        if last_robot and robot:
            turned = math.remainder(robot.yaw - last_robot.yaw, math.tau)
            turn_rate = (0.25 * turn_rate + turned) / (0.25 + max(timestamp - last_time, 0))
        motion[source] = timestamp, robot, turn_rate
        hit_times = recent_hits.setdefault(source, [])  # the index and the time of each, oldest first
        hit_times[:] = [pair for pair in hit_times if str(pair[0]) not in hits]
        hit_times += [(int(name), timestamp) for name in hits if int(name) < len(positions)]
        hit_times[:] = dropwhile(lambda pair, now=timestamp: abs(now - pair[1]) > 2, hit_times)
        turning = compute_blur_factor(histories, source, turn_rate)
        for index, (x, y) in enumerate(positions):
            p[index] = max(FLOOR + (p[index] - FLOOR) * retention, min(p[index], 0.5))
            hit, visible, distance = str(index) in hits, False, 4.0
            if robot:
                offset = complex(x - robot.x, y - robot.y) / cmath.rect(1, robot.yaw + 0.3)
                bearing = cmath.phase(offset)
                visible = abs(bearing) <= 0.9 and 0.5 <= abs(offset) <= 4.0
                distance = abs(offset) if visible else 4.0
            if hit or visible:
                rho, repeated = 0.0, False
                if (source, index) in last and correlation_time:
                    last_time, last_robot, was_hit = last[source, index]
                    moved = math.dist(last_robot[:2], robot[:2]) if last_robot and robot else 0.0
                    rho = math.exp(-max(timestamp - last_time, 0) / correlation_time - moved / 0.5)
                    repeated = was_hit == hit
                last[source, index] = timestamp, robot, hit
                d = F + (D - F) * math.exp(-falloff * (distance - 0.5))
                if visible and correlation_time:
                    bins = ("band", (distance - 0.5) // 0.875), ("sector", (bearing + 0.9) // 0.225)
                    bins += ("context", any(other != index for other, _ in hit_times)), index
                    observation = hit, d, 1 - rho
                    d = F + (d - F) * compute_rate_factor(
                        histories, source, observation, bins, turning, trust
                    )
                if_true, if_false = (d, F) if hit else (1 - d, 1 - F)
                if repeated:
                    if_true, if_false = rho + (1 - rho) * if_true, rho + (1 - rho) * if_false
                deferred_ratio = deferred_ratios.pop((source, index), 1.0)
                if hit and not repeated and rho:
                    full_likelihood = if_true
                    if_true = min(full_likelihood, max((1 - rho) * full_likelihood, F * (1 - F) / (1 - d)))
                    deferred_ratios[source, index] = full_likelihood / if_true
                elif hit:
                    if_true *= deferred_ratio
                posterior = p[index] * if_true / (p[index] * if_true + (1 - p[index]) * if_false)
                p[index] = min(max(posterior, FLOOR), 1 - FLOOR)
        yield p.copy()


SEEDS, MEMORIES = st.integers(0, 10**6), st.sampled_from([20.0, 500.0, math.inf])


@given(
    SEEDS, MEMORIES, st.sampled_from([0.0, 0.3, 2.0]), st.floats(0, 1), st.sampled_from([0.5, 10, math.inf])
)
def test_every_belief_matches_the_brute_force(seed, memory, correlation_time, falloff, trust):
    positions, frames = generate_scenario(seed)
    view, source = {"falloff": falloff, "trust": trust}, {"correlation_time": correlation_time}
    source["occlusion"] = False  # test_line_of_sight.py has a separate calculation for that part
    with patch.object(sensor, "SAMPLE_PERIOD", 0.0):
        beliefs, _ = run_belief(positions, frames, {"memory": memory}, source, view, True)
    expected = compute_brute_force_beliefs(positions, frames, memory, correlation_time, falloff, trust)
    for actual, expected_row in zip(beliefs, expected, strict=True):
        assert actual == pytest.approx(expected_row, rel=1e-7)


@given(SEEDS, MEMORIES, st.sampled_from([0.0, 1.5]))
def test_decisions_are_the_same_without_details_and_follow_the_thresholds(seed, memory, release_after):
    positions, frames = generate_scenario(seed)
    belief = {"memory": memory, "release_after": release_after}
    (_, rows), (_, terse_rows) = (
        run_belief(positions, frames, belief, {}, {}, details) for details in (True, False)
    )
    assert terse_rows == [row for row in rows if row.decision]
    assert all(row.confirmed for row in rows if row.probability >= 0.95)
    assert all(row.probability < 0.2 for row in rows if row.decision == "released")
    if not release_after:
        assert {row.outcome for row in rows if row.decision == "released"} <= {"miss"}
        assert memory < math.inf or not any(
            row.confirmed for row in rows if row.probability < 0.2 and row.outcome != "hit"
        )
