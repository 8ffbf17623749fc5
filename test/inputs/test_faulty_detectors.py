"""Default settings give the right result when stamps, ids or frames are not as they should be."""

import math
import random

import pytest

from bayes_belief import Tracker
from support.bags import APRILTAGS, apriltags, header
from support.configs import decisions, marker_settings
from support.detectors import MARKER_MESSAGES, POSE
from support.driving import Driver
from support.stand_ins import TAG_FIELDS, TAGS, tags

ARUCO, OPENCV = "ros2_aruco_interfaces/msg/ArucoMarkers", "aruco_opencv_msgs/msg/ArucoDetection"
VISION, TF = "vision_msgs/msg/Detection2DArray", "tf2_msgs/msg/TFMessage"
UNLISTED = {"fields": TAG_FIELDS}


@pytest.mark.parametrize("source", [{}, {"frame_period": 1 / 30}])
@pytest.mark.parametrize("age", [2.5, 60.0, 1e6])
def test_one_old_frame_is_dropped_and_changes_nothing(age, source):
    clean, faulty = Driver(marker_settings(source=source)), Driver(marker_settings(source=source))
    for i in range(60):
        t = 2e6 + i / 30
        if i == 40:
            faulty.send("/detections", APRILTAGS, t - 0.01, apriltags(t - age, [9]))
        for driver in (clean, faulty):
            driver.send("/detections", APRILTAGS, t, apriltags(t, [7]))
    assert faulty.updates == clean.updates
    assert (faulty.tracker.reset_count, faulty.tracker.sources["camera"].statistics.invalid_count) == (0, 1)


@pytest.mark.parametrize("stored", [False, True])
def test_a_real_rewind_starts_afresh_but_costs_no_stored_belief(stored):
    settings = marker_settings(**{"state_file": "beliefs.json"} if stored else {})
    settings["beliefs"] |= {
        "bays": {"kind": "search", "ids": ["a", "b"]},
        "map": {"kind": "landmark", "ids": [9]},
    }
    settings["sources"] |= {"look": {"belief": "bays"}, "eye": {"belief": "map"}}
    tracker = Tracker.from_dict(settings)
    tracker.observe("look", 100.0, cell="a")
    for i in range(300):
        tracker.observe("camera", 100 + i / 10, ids=[7])
        tracker.observe("eye", 100 + i / 10, ids=[])
    before = tracker.probability("bays", "b"), tracker.probability("map", 9)
    for t in (0.0, 0.1):
        tracker.observe("camera", t, ids=[])
    assert before[0] > 0.8 and before[1] < 0.01 and not tracker.is_confirmed("tag", 7)
    after = tracker.probability("bays", "b"), tracker.probability("map", 9)
    assert after == pytest.approx(before if stored else (0.5, 0.99))


@pytest.mark.parametrize("source", [{}, {"frame_period": 1 / 30}])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_detector_that_repeats_its_last_frame_is_released(noisy, source):
    driver = Driver(marker_settings(source=source))
    for i in range(300):
        message = apriltags(100 + min(i, 60) / 30, [7])
        message["detections"][0]["decision_margin"] += i * noisy
        driver.send("/detections", APRILTAGS, 100 + i / 30, message)
        assert driver.tracker.is_confirmed("tag", 7) == (i <= 60) or i < 15 or 60 < i < 105
    assert decisions(driver.updates) == [("7", "confirmed"), ("7", "released")]
    assert source or driver.updates[-1].outcome == "stale"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("stamp", "burst"), [(1234.5, 1), (0.0, 9), (1234.5, 9), (0.0, 3), (0.0, 30)])
def test_with_useless_stamps_tags_are_confirmed_and_noise_is_not(stamp, burst, seed):
    driver, rng = Driver(marker_settings()), random.Random(seed)
    for i in range(90 * 60):
        ids = [id for id, rate in ((7, 0.8), (9, 0.1)) if rng.random() < rate]
        driver.send(
            "/detections", APRILTAGS, 500 + i // burst * burst / 90 + i % burst / 1e5, apriltags(stamp, ids)
        )
    assert decisions(driver.updates) == [("7", "confirmed")]


def sparse(rate, hertz, seed, type=TAGS, seconds=120):
    """Return the decisions on a silent detector that fires on this share of its frames."""
    make, source = (tags, UNLISTED) if type == TAGS else (MARKER_MESSAGES[type], {})
    driver, rng = Driver(marker_settings(source=source)), random.Random(seed)
    for i in range(seconds * hertz):
        if rng.random() < rate:
            t = 100 + (i + rng.gauss(0, 0.02)) / hertz
            driver.send("/detections", type, t, make(t, [7]))
    return [update for update in driver.updates if update.decision]


@pytest.mark.parametrize("type", [TAGS, ARUCO])
@pytest.mark.parametrize("hertz", [10, 30, 60])
def test_a_silent_detectors_false_alarms_are_not_confirmed_but_its_tags_are(hertz, type):
    assert [seed for seed in range(12) if sparse(0.05, hertz, seed, type)] == []
    for seed in range(3):
        (confirmation,) = sparse(0.8, hertz, seed, type, seconds=20)
        assert confirmation.time < 101.5


def test_a_silent_detectors_false_alarms_at_90_hz_are_not_confirmed_by_their_first_gaps():
    assert [seed for seed in range(150) if sparse(0.05, 90, seed, ARUCO, seconds=5)] == []


@pytest.mark.parametrize("gaps", [(0.05, 0.15), (0.2, 0.6), (0.5, 0.5)])
def test_a_marker_that_never_leaves_view_stays_confirmed_at_uneven_intervals(gaps):
    driver, rng, t = Driver(marker_settings(source=UNLISTED)), random.Random(0), 100.0
    for _ in range(500):
        driver.send("/detections", TAGS, t := t + rng.uniform(*gaps), tags(t, [7]))
    assert decisions(driver.updates) == [("7", "confirmed")]


@pytest.mark.parametrize("at", [0, 2, 20])
@pytest.mark.parametrize(("dock", "ghost"), [("tag36h11", "tag16h5"), ("tag16h5", "tag36h11")])
def test_a_ghost_of_another_family_does_not_rename_the_dock_whenever_it_comes(dock, ghost, at):
    driver = Driver(marker_settings())
    for i in range(60):
        seen = ([3], ghost) if i == at else ([7], dock)
        driver.send("/detections", APRILTAGS, 1 + i / 30, apriltags(1 + i / 30, *seen))
    assert decisions(driver.updates) == [("7", "confirmed")]


@pytest.mark.parametrize("sees", range(4))
@pytest.mark.parametrize(("type", "source"), [(APRILTAGS, {}), (ARUCO, {"frame_period": 0.1})])
def test_four_cameras_on_one_topic_are_as_four_topics(type, source, sees):
    shared, apart = Driver(marker_settings(source=source)), marker_settings()
    apart["sources"] = {f"c{k}": {"belief": "tag", "topic": f"c{k}", **source} for k in range(4)}
    apart = Driver(apart)
    for i in range(400):
        t, k = 100 + i / 40, i % 4
        ids = [7] if k == sees and i < 200 else [9] * (i < 4)
        if ids or type == APRILTAGS:
            message = MARKER_MESSAGES[type](t, ids) | {"header": header(t, f"camera_{k}")}
            shared.send("/detections", type, t, message)
            apart.send(f"/c{k}", type, t, message)
    for driver in (shared, apart):
        driver.wait_until(110.0)
    assert decisions(shared.updates) == [("7", "confirmed"), ("7", "released")]
    assert [update[:6] for update in shared.updates] == [update[:6] for update in apart.updates]


def test_false_alarms_under_another_frame_id_than_the_empty_frames_are_not_confirmed():
    driver, rng = Driver(marker_settings()), random.Random(1)
    for i in range(30 * 120):
        t, fires = 100 + i / 30, rng.random() < 0.05
        message = {"header": header(t, "base_link" if fires else "camera")}
        driver.send("/detections", OPENCV, t, message | {"markers": [{"marker_id": 7, "pose": POSE}] * fires})
    assert decisions(driver.updates) == []


@pytest.mark.parametrize(
    ("byte", "name"), [(0, r"\x00"), (1, r"\x01"), (10, r"\n"), (49, "1"), (200, r"\xc8")]
)
def test_a_class_id_of_one_byte_is_tracked_under_a_printable_name(byte, name):
    driver = Driver(marker_settings())
    message = {"header": header(1.0), "detections": [{"results": [{"hypothesis": {"class_id": "~"}}]}]}
    driver.send("/detections", VISION, 1.0, message, lambda data: data.replace(b"~", bytes([byte])))
    assert [update.hypothesis for update in driver.updates] == [name]


@pytest.mark.parametrize("ahead", [0.0, 1.0])
def test_a_transform_that_is_stamped_ahead_does_not_shift_the_inferred_misses(ahead):
    belief = {"kind": "landmark", "ids": [7], "x": [2.0], "y": [0.0]}
    source = {"frame_period": 0.2, "view": {"half_angle": 0.5, "far": 5.0}}
    driver = Driver(marker_settings(belief, source, pose={"robot_frame": "base_link"}))
    for i in range(40):
        t = 100 + i / 10
        for stamp, parent, child in ((t, "odom", "base_link"), (t + ahead, "map", "odom")):
            link = {"header": header(stamp, parent), "child_frame_id": child}
            driver.send("/tf", TF, t, {"transforms": [link]})
        assert not driver.updates or 0 < t - driver.updates[-1].time < 0.41
    assert math.isclose(driver.updates[-1].time, 103.6, abs_tol=0.21)
