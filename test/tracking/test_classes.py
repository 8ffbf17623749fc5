"""A class label names any number of objects, and a probability as its score is evidence."""

import random

import pytest

from support.bags import header, write_bag
from support.configs import marker_settings
from support.driving import Driver
from support.runs import generate_settings
from support.scenes import START, as_fields

DETECTIONS = "vision_msgs/msg/Detection3DArray"
UNMEASURED, TURNED = (0.0, 0.0, 0.0, 1.0), (0.0, 0.6, 0.0, 0.8)


def generate_messages(seconds, get_positions, label, score, orientation):
    """Yield the topic, type, time and content of each frame at 10 Hz."""
    noise = random.Random(0)
    for index in range(round(10 * seconds)):
        poses = [(*(noise.gauss(x, 0.02) for x in xyz), *orientation) for xyz in get_positions(index / 10)]
        hypothesis, t = {"class_id": label, "score": score}, START + index / 10
        detections = [
            {"results": [{"hypothesis": hypothesis, "pose": {"pose": as_fields(pose)}}]} for pose in poses
        ]
        yield "/detections", DETECTIONS, t, {"header": header(t, "camera"), "detections": detections}


@pytest.fixture(params=["defaults", "init"])
def run_detector(request, tmp_path, capsys):
    def run(seconds, get_positions, *, label="chair", score=0.9, orientation=UNMEASURED, **forward):
        """Return the belief, and the rejection reasons of each frame."""
        messages, settings = (
            list(generate_messages(seconds, get_positions, label, score, orientation)),
            marker_settings(),
        )
        if request.param == "init":
            settings = generate_settings(capsys, write_bag(tmp_path / "bag", messages))
        (source,) = settings["sources"].values()
        source["forward"] = {"topic": "out", **forward}
        driver = Driver(settings)
        reasons = [
            [result.rejection_reason for result in driver.send(*message).gate_results] for message in messages
        ]
        return driver.tracker.beliefs[source["belief"]], reasons

    return run


@pytest.mark.parametrize("orientation", [UNMEASURED, TURNED])
@pytest.mark.parametrize("label", ["chair", "56"])
@pytest.mark.parametrize("count", [2, 12])
def test_every_chair_is_kept(run_detector, orientation, label, count):
    chairs = [(0.6 * (index % 4), 0.0, 2.0 + index // 4) for index in range(count)]
    belief, reasons = run_detector(5, lambda t: chairs, label=label, orientation=orientation)
    assert reasons[10:] == [[""] * count] * 40
    assert len(belief.get_pose_estimates(label)) == count
    assert belief.get_warnings() == []


@pytest.mark.parametrize("orientation", [UNMEASURED, TURNED])
@pytest.mark.parametrize("x", [0.0, 0.7])
def test_a_person_who_walks_up_to_another_is_kept(run_detector, orientation, x):
    def get_positions(t):
        return [(0.0, 0.0, 2.0)] + [(x, 0.0, max(7.0 - 1.2 * (t - 3), 2.5))] * (t >= 3)

    _, reasons = run_detector(9, get_positions, label="person", orientation=orientation)
    assert reasons[38:] == [["", ""]] * 52


def test_a_chair_that_is_seen_only_after_another_is_kept_and_the_other_leaves_the_list(run_detector):
    belief, reasons = run_detector(10, lambda t: [(-1.0 if t < 5 else 1.0, 0.0, 2.0)])
    assert reasons[54:] == [[""]] * 46
    assert [round(estimate.pose[0]) for estimate in belief.get_pose_estimates("chair")] == [1]


def test_a_forwarded_class_has_one_primary_track(run_detector):
    _, reasons = run_detector(3, lambda t: [(1.0, 0.0, 3.0), (0.0, 0.0, 2.0)], id="chair")
    assert reasons[10:] == [["not on the primary track", ""]] * 20


@pytest.mark.parametrize("orientation", [UNMEASURED, TURNED])
def test_a_class_at_a_random_depth_is_never_kept(run_detector, orientation):
    depths = random.Random(1)
    _, reasons = run_detector(60, lambda t: [(0.0, 0.0, depths.uniform(1.5, 9))], orientation=orientation)
    assert [""] not in reasons


@pytest.mark.parametrize(("score", "is_confirmed"), [(0.1, False), (0.4, True), (0.9, True), (0.0, True)])
def test_a_low_probability_is_no_evidence_but_an_unset_score_is_ignored(run_detector, score, is_confirmed):
    belief, reasons = run_detector(20, lambda t: [(0.0, 0.0, 2.0)], score=score)
    assert ("chair" in belief.confirmed, [""] in reasons) == (is_confirmed, is_confirmed)
