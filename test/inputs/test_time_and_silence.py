"""Stamps that are missing, late or looped, and detectors that say nothing."""

import math

import pytest

from support.bags import APRILTAGS, apriltags, header
from support.configs import decisions, marker_settings, plain_settings
from support.detectors import MARKER_MESSAGES
from support.driving import Driver
from support.stand_ins import CHECK_FIELDS, CLOSURE, TAG_FIELDS, TAGS, closure, tags

ARUCO, INFO = "ros2_aruco_interfaces/msg/ArucoMarkers", "sensor_msgs/msg/CameraInfo"


def detect(driver, t, arrival=None, ids=(7,), topic="/detections"):
    driver.send(topic, ARUCO, arrival or t, MARKER_MESSAGES[ARUCO](t, list(ids)))


def frame(driver, t, arrival=None):
    driver.send("/camera_info", INFO, arrival or t, {"header": header(t)})


def test_frame_period_stamps_each_miss_and_waits_half_a_period():
    driver = Driver(plain_settings(source={"frame_period": 0.1}))
    detect(driver, 10.0, arrival=500.0)
    driver.wait_until(500.149)
    assert len(driver.updates) == 1
    driver.wait_until(500.251)
    detect(driver, 10.41, arrival=500.26)
    assert driver.story == [(10.0, "hit"), (10.1, "miss"), (10.2, "miss"), (10.3, "miss"), (10.41, "hit")]


def test_a_silence_of_years_is_an_outage_and_not_a_billion_misses():
    driver = Driver(marker_settings(source={"frame_period": 0.03}))
    detect(driver, 1.0)
    detect(driver, 1e9)
    assert [outcome for _, outcome in driver.story] == ["hit", "hit"]


def test_frame_topic_makes_a_miss_of_each_frame_that_nothing_follows():
    driver = Driver(plain_settings(source={"frame_topic": "camera_info", "frame_delay": 0.3}))
    detect(driver, 1.0)  # ahead of its frame
    for t in (1.0, 1.1, 1.2, 1.3):
        frame(driver, t)
    detect(driver, 1.2, arrival=1.35)
    driver.wait_until(1.59)
    assert driver.story == [(1.0, "hit"), (1.1, "miss"), (1.2, "hit")]
    driver.wait_until(1.61)
    assert driver.story[3:] == [(1.3, "miss")]
    detect(driver, 1.3, arrival=1.7)
    assert "raise frame_delay" in driver.tracker.warnings[0]


@pytest.mark.parametrize(
    ("type", "make", "more"), [(APRILTAGS, apriltags, {}), (TAGS, tags, {"fields": TAG_FIELDS})]
)
def test_a_detector_that_sends_empty_frames_stops_while_the_camera_runs(type, make, more):
    driver = Driver(marker_settings(source={"frame_topic": "camera_info", **more}))
    for i in range(150):
        frame(driver, t := 1 + i / 30)
        if i < 30:
            driver.send("/detections", type, t, make(t, [7] * (i > 0)))
    assert [outcome for _, outcome in driver.story] == ["hit"] * 29 + ["stale"]
    assert decisions(driver.updates) == [("7", "confirmed"), ("7", "released")]


def test_zero_stamps_take_their_arrival_with_one_warning():
    driver = Driver(marker_settings())
    for arrival in (50.0, 50.5):
        driver.send("/detections", APRILTAGS, arrival, apriltags(0, [7]))
    assert driver.story == [(50.0, "hit"), (50.5, "hit")]
    assert driver.tracker.warnings == ["source camera: its stamps are zero, so the time of arrival is used"]


def test_an_unstamped_message_joins_the_stamps_time_line():
    driver = Driver(marker_settings())
    driver.send("/detections", APRILTAGS, 9000.0, apriltags(5.0, [7]))
    driver.send("/detections", APRILTAGS, 9000.25, apriltags(0, [7]))
    assert driver.story[1] == (5.25, "hit")


@pytest.mark.parametrize("lag", [0.0, 0.5, 3.0])
@pytest.mark.parametrize("silence", [{}, {"frame_period": 0.1}, {"frame_topic": "camera_info"}])
def test_a_looped_bag_resets_once_and_the_second_pass_equals_the_first(lag, silence):
    settings = marker_settings(source=silence)
    settings["beliefs"]["rear"] = {"kind": "marker"}
    settings["sources"]["rear"] = {"belief": "rear", "topic": "rear"}
    driver, events = Driver(settings), []
    for start in (0.0, 10.1):
        for i in range(101):
            t, arrival = 100 + i / 10, 5000 + start + i / 10
            events += [(arrival, "/camera_info", t)] * ("frame_topic" in silence)
            events += [(arrival + 0.01, "/detections", t)] * (i % 40 < 25) + [
                (arrival + 0.02 + lag, "/rear", t)
            ]
    for arrival, topic, t in sorted(events):
        frame(driver, t, arrival) if topic == "/camera_info" else detect(driver, t, arrival, topic=topic)
    front = [update for update in driver.updates if update.belief == "tag"]
    cut = [update.outcome for update in front].index("reset")
    first, second = front[:cut], front[cut + 1 : 2 * cut + 1]
    assert driver.tracker.reset_count == 1
    assert [update[:6] for update in first] == [update[:6] for update in second]
    assert driver.tracker.is_confirmed("rear", 7)


def test_a_slow_check_resets_nothing():
    settings = marker_settings()
    settings["beliefs"]["loop"] = {"kind": "loop_closure"}
    settings["sources"]["icp"] = {"belief": "loop", "topic": "icp", "fields": CHECK_FIELDS}
    driver = Driver(settings)
    detect(driver, 100.0)
    driver.send("/icp", CLOSURE, 100.1, closure(99.0, 500, 20, 1))
    driver.send("/icp", CLOSURE, 100.2, closure(40.0, 300, 10, 1))
    assert (driver.tracker.reset_count, len(driver.updates)) == (0, 3)


@pytest.mark.parametrize("wild", [3.0, 2.1e9, -4.0])
def test_one_wild_stamp_is_a_bad_message(wild):
    driver = Driver(plain_settings())
    for i, t in enumerate([1.7e9, wild, 1.7e9 + 0.2]):
        detect(driver, t, arrival=10 + i / 10)
    assert [update.probability for update in driver.updates] == pytest.approx([8 / 27, 64 / 83])
    assert (driver.tracker.reset_count, driver.tracker.sources["camera"].statistics.invalid_count) == (0, 1)


@pytest.mark.parametrize("step", [-1e6, -60.0, 60.0, 1e6])
@pytest.mark.parametrize("stamps_follow", [False, True])
def test_beliefs_recover_from_a_step_of_the_clock(step, stamps_follow):
    driver = Driver(marker_settings())
    for i in range(120):
        shift = step * (i >= 60)
        detect(driver, 1.7e9 + i / 30 + shift * stamps_follow, 1.7e9 + i / 30 + shift)
    assert driver.tracker.is_confirmed("tag", 7)
    driver.wait_until(1.7e9 + 5.4 + step)
    assert not driver.tracker.is_confirmed("tag", 7)


@pytest.mark.parametrize("published", [True, False])
def test_a_silent_detector_that_has_found_nothing_yet_still_looks_where_the_robot_goes(published):
    belief = {"kind": "landmark", "ids": [7], "x": [2.0], "y": [0.0]}
    source = {"frame_period": 0.2, "view": {"half_angle": 0.5, "far": 5.0}}
    driver = Driver(marker_settings(belief, source, pose={"topic": "pose"}))
    driver.tracker.inputs.set_published("/detections", published)
    for i in range(7):
        driver.send("/pose", "geometry_msgs/msg/PoseStamped", 900 + i / 10, {"header": header(1 + i / 10)})
    assert driver.story == [(1.2, "miss"), (1.4, "miss")] * published


def test_the_first_clock_message_is_no_silence():
    driver = Driver(marker_settings(source={"frame_period": 0.1}, use_sim_time=True))
    for i in range(20):
        t = 1000 + i / 10
        driver.send("/detections", ARUCO, t if i >= 10 else 0.0, MARKER_MESSAGES[ARUCO](t, [7]))
    driver.wait_until(1002.06)
    assert [outcome for _, outcome in driver.story] == ["hit"] * 20 + ["miss"]


def test_a_first_stamp_of_zero_on_another_clock_spoils_neither_the_start_nor_the_relaxing():
    zero, one = Driver(marker_settings()), Driver(marker_settings())
    for driver, start in ((zero, 0), (one, 1)):
        for i in range(100):
            driver.send("/detections", APRILTAGS, 1.7e9 + i / 10, apriltags(start + i / 10, [7] * (i > 90)))
    assert zero.tracker.probability("tag", 7) == pytest.approx(one.tracker.probability("tag", 7))
    assert zero.tracker.sources["camera"].statistics.first_stamp == pytest.approx(0, abs=1e-5)


def test_a_belief_relaxes_again_after_a_paused_bag_and_the_false_misses_are_named():
    driver = Driver(marker_settings(source={"frame_period": 0.1}))
    detect(driver, 1.0, arrival=500.0)
    for i in range(1, 4):
        detect(driver, 1 + i / 10, arrival=560 + i / 10)
    before, last = driver.updates[-2:]
    assert last.prior == pytest.approx(0.05 + (before.probability - 0.05) * math.exp(-0.1 / 8))
    assert "use_sim_time" in driver.tracker.warnings[0]


def test_an_unstamped_source_keeps_steady_time_beside_one_that_lags():
    settings = marker_settings()
    settings["sources"] |= {name: {"belief": "tag", "topic": name} for name in ("fast", "slow")}
    driver = Driver(settings)
    for i in range(40):
        t = 100 + i / 10
        driver.send("/slow" if i % 2 else "/fast", APRILTAGS, 900 + t, apriltags(t - 3 * (i % 2), []))
        driver.send("/detections", APRILTAGS, 900 + t, apriltags(0, [7]))
    times = [update.time for update in driver.updates if update.source == "camera"]
    assert times == pytest.approx([100 + i / 10 for i in range(40)])
    assert decisions(driver.updates) == [("7", "confirmed")]


def test_a_stamp_in_milliseconds_is_a_bad_message():
    driver = Driver(marker_settings(source={"fields": {"id": "point.x", "stamp": "point.y"}}))
    driver.send("/detections", CLOSURE, 1.0, closure(1.0, 7, 1.7e12))
    assert driver.updates == []
    assert "not a time in seconds" in driver.tracker.warnings[0]


def test_one_stamp_that_runs_ahead_costs_no_other_belief():
    settings = marker_settings()
    settings["beliefs"]["loop"] = {"kind": "loop_closure"}
    settings["sources"]["icp"] = {"belief": "loop", "topic": "icp", "fields": CHECK_FIELDS}
    driver = Driver(settings)
    driver.send("/icp", CLOSURE, 100.0, closure(100.0, 500, 20, 1))
    for i in range(120):
        detect(driver, 100 + i / 30 + 1000 * (i == 30), 100 + i / 30, ids=[7] * (i < 60))
    assert (driver.tracker.reset_count, driver.tracker.is_confirmed("loop", "500:20")) == (0, True)
    assert decisions(driver.updates)[-1] == ("7", "released")
    assert driver.tracker.probability("tag", 7) == pytest.approx(3e-4, rel=0.1)
