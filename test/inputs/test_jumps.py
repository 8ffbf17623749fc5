"""Telling a jump of the localisation from motion."""

import math

import pytest

from bayes_belief.geometry.poses import RobotPose
from bayes_belief.inputs.jumps import JumpDetector


def count_jumps(get_position, rate):
    detector = JumpDetector()
    for index in range(10 * rate):
        detector.update(index / rate, RobotPose(*get_position(index / rate), 0.0))
    return detector.jump_count


@pytest.mark.parametrize("rate", [5, 10, 30])
@pytest.mark.parametrize("speed", [0.0, 0.5, 2.0])
def test_a_correction_of_35_centimetres_is_one_jump_at_any_speed(rate, speed):
    assert count_jumps(lambda time: (speed * time, 0.35 * (time > 5)), rate) == 1


@pytest.mark.parametrize("rate", [2, 5, 10, 30])
def test_hard_acceleration_and_fast_driving_are_no_jumps(rate):
    assert count_jumps(lambda time: (2 * math.cos(time), 0.0), rate) == 0
    assert count_jumps(lambda time: (0.5 * time**2, 0.0), rate) == 0
