"""What is a restart of the SLAM system, and what is only a late or repeated message."""

import pytest

from bayes_belief import Tracker
from bayes_belief.geometry.poses import IDENTITY, compose
from support.detectors import rtabmap_info
from support.driving import Driver
from support.graphs import ONE_SOURCE, count_errors, generate_town, make_covariance

EDGES = generate_town(1, 200, 2, 2)
OTHER_EDGES = generate_town(5, 200, 2, 2)
NUMBERS, INFO = "std_msgs/msg/Float64MultiArray", "rtabmap_msgs/msg/Info"


def make_calls(edges, *, is_relative=False):
    """Return the keywords of `Tracker.observe` for `edges`. Odometry is absolute unless `is_relative`."""
    pose, calls = IDENTITY, [] if is_relative else [{"keyframe": 0, "pose": IDENTITY}]
    for edge in edges:
        if edge.loop is not None:
            calls.append({"query": edge.start, "match": edge.end, "pose": edge.pose})
        elif is_relative:
            calls.append({"previous": edge.start, "keyframe": edge.end, "pose": edge.pose})
        else:
            calls.append({"keyframe": edge.end, "pose": (pose := compose(pose, edge.pose))})
    return calls


def find_keyframe(calls, number):
    return next(index for index, call in enumerate(calls) if call.get("keyframe") == number)


def run_calls(calls):
    """Return the confirmed closures at the end, and the number that a restart released."""
    tracker = Tracker.from_dict(ONE_SOURCE)
    outcomes = [
        update.outcome
        for index, call in enumerate(calls)
        for update in tracker.observe("slam", float(index), **call, covariance=make_covariance())
    ]
    return set(tracker.beliefs["loop"].confirmed), outcomes.count("reset")


@pytest.mark.parametrize("is_relative", [False, True])
@pytest.mark.parametrize("is_repeated", [False, True], ids=["late", "repeated"])
@pytest.mark.parametrize(("numbers", "after"), [([120], 121), ([120], 128), ([120, 121, 122], 128), ([1], 2)])
def test_late_or_repeated_odometry_changes_nothing(is_relative, is_repeated, numbers, after):
    calls = make_calls(EDGES, is_relative=is_relative)
    indices = [find_keyframe(calls, number) for number in numbers]
    delayed = [calls[index] if is_repeated else calls.pop(index) for index in reversed(indices)]
    position = find_keyframe(calls, after) + 1
    calls[position:position] = reversed(delayed)
    confirmed, reset_count = run_calls(calls)
    assert (count_errors(EDGES, confirmed), reset_count) == ((0, 0), 0)


@pytest.mark.parametrize("is_relative", [False, True])
def test_the_whole_history_sent_again_is_no_restart(is_relative):
    calls = make_calls(EDGES, is_relative=is_relative)
    assert run_calls(calls * 2) == run_calls(calls)


def test_a_recent_keyframe_with_a_corrected_pose_is_no_restart():
    calls = make_calls(EDGES)
    corrected = {"keyframe": 90, "pose": compose(calls[find_keyframe(calls, 90)]["pose"], EDGES[0].pose)}
    calls.insert(find_keyframe(calls, 92), corrected)
    assert run_calls(calls) == run_calls(make_calls(EDGES))


@pytest.mark.parametrize("is_relative", [False, True])
@pytest.mark.parametrize("first_keyframe", [1, 50], ids=["from the start", "joined late"])
def test_new_odometry_from_the_first_id_is_a_restart(is_relative, first_keyframe):
    old, new = (make_calls(edges, is_relative=is_relative) for edges in (EDGES, OTHER_EDGES))
    old = old[find_keyframe(old, first_keyframe) :] if first_keyframe > 1 else old
    assert run_calls(old + new) == (run_calls(new)[0], len(run_calls(old)[0]))


def make_driver(**source):
    return Driver(ONE_SOURCE | {"sources": {"slam": {"belief": "loop", "topic": "slam", **source}}})


def send_pairs(driver, pairs):
    for pair in pairs:
        driver.send("/slam", NUMBERS, 1.0 + len(driver.observations), {"data": list(pair)})
    return set(driver.tracker.beliefs["loop"].confirmed)


@pytest.mark.parametrize("make_match", [lambda query: -1, lambda query: query], ids=["-1", "itself"])
def test_queries_that_match_nothing_are_signs_of_a_restart(make_match):
    driver = make_driver(fields={"query": "data[0]", "match": "data[1]"})
    unmatched = [(query, make_match(query)) for query in range(1, 100)]
    assert "109:29" in send_pairs(driver, unmatched + [(100 + step, 20 + step) for step in range(10)])
    assert send_pairs(driver, [*unmatched, (109, 29)]) == set()
    assert driver.tracker.probability("loop", "109:29") == pytest.approx(0.3125)


def test_matches_that_lag_behind_the_unmatched_queries_are_no_restart():
    driver = make_driver(fields={"query": "data[0]", "match": "data[1]"})
    pairs = [(query, -1) for query in range(1, 130)] + [(100 + step, 20 + step) for step in range(10)]
    assert "109:29" in send_pairs(driver, pairs)
    assert not driver.tracker.warnings


def test_rtabmaps_frames_with_no_hypothesis_are_signs_of_a_restart():
    driver = make_driver()
    nodes = [(node, 20 * (node == 50)) for node in range(1, 51)] + [(node, 0) for node in (1, 2, 3)]
    for timestamp, (node, match) in enumerate(nodes, 1):
        driver.send(
            "/slam", INFO, timestamp, rtabmap_info(timestamp, node, None, proximity_detection_id=match)
        )
    assert [update.decision for update in driver.updates] == ["confirmed", "released"]
