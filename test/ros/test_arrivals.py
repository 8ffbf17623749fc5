"""Arrival times from what a middleware tells of a message."""

from types import SimpleNamespace

import pytest

from bayes_belief.ros.arrivals import ArrivalEstimator, order_key


def info(sent, received=0.0):
    return {"source_timestamp": round(sent * 1e9), "received_timestamp": round(received * 1e9)}


@pytest.mark.parametrize("skew", [0.0, 60.0, -60.0])
def test_a_backlog_shows_whatever_the_publishers_clock_reads(skew):
    estimator = ArrivalEstimator(SimpleNamespace(idle_at=100.0))
    arrivals = [estimator.estimate(info(100 + i / 10 + skew), now=100 + i / 2) for i in range(10)]
    assert arrivals == pytest.approx([100 + i / 10 for i in range(10)])


@pytest.mark.parametrize("step", [60.0, -60.0])
def test_a_step_of_the_publishers_clock_is_no_backlog(step):
    estimator = ArrivalEstimator(monitor := SimpleNamespace(idle_at=0.0))
    for i in range(10):
        now = 100 + i / 10
        monitor.idle_at = now - 0.05
        assert now - estimator.estimate(info(now + step * (i > 3)), now) < 0.051


@pytest.mark.parametrize(
    "received", [(100.002, 100.003), (0.0, 0.0), (100.6, 100.5)], ids=["true", "none", "at_take"]
)
def test_a_pose_sent_just_before_its_frame_comes_first(received):
    pose, frame = info(100.0, received[0]), info(100.001, received[1])
    assert order_key(pose, 100.02, before_take=100.4) < order_key(frame, 100.01, before_take=100.4)


def test_two_publishers_with_different_clocks_are_no_backlog():
    estimator = ArrivalEstimator(monitor := SimpleNamespace(idle_at=0.0))
    for i in range(30):
        now = 100 + i / 30
        monitor.idle_at = now - i % 3 / 30
        assert now - estimator.estimate(info(now - 60 * (i % 2)), now) < 0.1
