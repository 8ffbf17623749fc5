"""`init` measures its settings from the bag, and its file replays without warnings."""

import math
import random
import re
from types import SimpleNamespace

import pytest
from pytest import approx

from bayes_belief.bags.reader import Bag
from bayes_belief.config.load import load_config
from bayes_belief.config_generator.config_file import generate_config
from bayes_belief.replay.run import Replay
from bayes_belief.truth import read_truth
from support.bags import APRILTAGS, header, write_bag
from support.detectors import MARKER_MESSAGES, rtabmap_info
from support.loops import generate_candidates

ARUCO, NUMBERS = "ros2_aruco_interfaces/msg/ArucoMarkers", "std_msgs/msg/Float64MultiArray"
TF, ODOMETRY = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
TIMES = [100 + index / 10 for index in range(60)]


@pytest.fixture
def run_init(tmp_path):
    """Runs `init` on rows or on a bag, and replays its file, which must not warn."""

    def replay_config(bag, text, msg_paths):
        (tmp_path / "rover.yaml").write_text(text)
        config = load_config(tmp_path / "rover.yaml")
        with Replay(bag, config, msg_paths=msg_paths, details=False) as replay:
            replay.run()
            assert replay.warnings == []
        confirmed = {name: set(replay.ever_confirmed(name)) for name in config.beliefs}
        first = next(iter(config.sources.values()))
        return SimpleNamespace(text=text, config=config, source=first, confirmed=confirmed, replay=replay)

    def run(bag, *msg_paths):
        if isinstance(bag, list):
            bag = write_bag(tmp_path / "run", sorted(bag, key=lambda row: row[2]), msg_paths=msg_paths)
        with Bag(bag) as open_bag:
            text, warnings = generate_config(open_bag, msg_paths)
        result = replay_config(bag, text, msg_paths)
        result.warnings, result.edited = warnings, lambda text: replay_config(bag, text, msg_paths)
        return result

    return run


def make_tag_rows(family="tag36h11", ids=lambda timestamp: [7]):
    def message(timestamp):
        return {
            "header": header(timestamp, "camera"),
            "detections": [{"family": family, "id": marker_id} for marker_id in ids(timestamp)],
        }

    return [("/tags", APRILTAGS, timestamp, message(timestamp)) for timestamp in TIMES]


def make_transform(timestamp, parent, child, x=0.0, y=0.0):
    transform = {"translation": {"x": x, "y": y}, "rotation": {"w": 1.0}}
    return {"header": header(timestamp, parent), "child_frame_id": child, "transform": transform}


def make_odometry(topic="/odom", times=TIMES):
    pose = {"pose": {"orientation": {"w": 1.0}}}
    message = {"child_frame_id": "base_link", "pose": pose}
    return [
        (topic, ODOMETRY, timestamp - 0.01, message | {"header": header(timestamp - 0.01, "odom")})
        for timestamp in times
    ]


def make_candidate_rows(loop_candidates, topic="/loop_candidates", width=3):
    return [
        (topic, NUMBERS, 100 + index / 10, {"data": [query.number, match.number, value][:width]})
        for index, (query, match, value, *_) in enumerate(loop_candidates)
    ]


def test_it_writes_type_family_and_sim_time_but_no_default_rate(run_init):
    clock = [
        ("/clock", "rosgraph_msgs/msg/Clock", timestamp - 0.01, {"clock": header(timestamp)["stamp"]})
        for timestamp in TIMES
    ]
    result = run_init(make_tag_rows("tag25h9") + clock)
    assert (result.source.type, result.config.beliefs["tag"].family) == (APRILTAGS, "tag25h9")
    assert (result.config.use_sim_time, result.confirmed) == (True, {"tag": {"7"}})
    assert "_rate" not in result.text


def test_false_detections_do_not_set_the_family(run_init):
    assert (
        run_init(make_tag_rows("tag16h5")[:2] + make_tag_rows()[2:]).config.beliefs["tag"].family
        == "tag36h11"
    )


def test_tf_frame_is_matched_by_stamps(run_init):
    def get_visible_ids(timestamp):
        return [7] * (timestamp < 104) + [3] * (timestamp > 103)

    def make_tf_message(timestamp):
        names = [{7: "dock", 3: "door_7"}[marker_id] for marker_id in get_visible_ids(timestamp)]
        return {
            "transforms": [make_transform(timestamp, "camera", name, 1.0) for name in names]
            + [make_transform(timestamp, "hub", "wheel")]
        }

    assert (
        '#   tf_frame: "dock"'
        in run_init(
            make_tag_rows(ids=get_visible_ids)
            + [("/tf", TF, timestamp, make_tf_message(timestamp)) for timestamp in TIMES]
        ).text
    )


def test_the_pose_is_the_odometry_that_covers_the_frames(run_init):
    rows = make_tag_rows() + make_odometry("/a", TIMES[:5]) + make_odometry("/wheel_odom")
    assert run_init(rows).config.pose.topic == "/wheel_odom"


def test_another_robots_odometry_is_not_taken(run_init):
    rows = [("/rover2" + topic, *columns) for topic, *columns in make_tag_rows()]
    assert (
        run_init(rows + make_odometry("/rover1/odom") + make_odometry("/rover2/odom")).config.pose.topic
        == "/rover2/odom"
    )


def test_a_tf_tree_gives_the_pose_and_a_commented_map_that_works(run_init):
    rows = [("/tf_static", TF, 99.0, {"transforms": [make_transform(99.0, "base_link", "camera")]})]
    for index, timestamp in enumerate(TIMES):
        tree = [
            make_transform(timestamp, "map", "odom", 10.0, 5.0),
            make_transform(timestamp, "odom", "base_link", index / 100),
        ]
        pose = {"position": {"x": 3 - index / 100, "y": 0.5}, "orientation": {"w": 1.0}}
        detection_message = {"header": header(timestamp, "camera"), "marker_ids": [7], "poses": [pose]}
        rows += [
            ("/tf", TF, timestamp, {"transforms": tree}),
            ("/aruco", ARUCO, timestamp + 0.01, detection_message),
        ]
    result = run_init(rows)
    assert (result.config.pose.map_frame, result.config.pose.robot_frame) == ("odom", "base_link")
    text = re.sub(r"(?m)^( {6})# (?=\w+_map:|  )", r"\1", result.text)
    mapped = result.edited(text.replace('map_frame: "odom"', 'map_frame: "map"'))
    belief, view = mapped.config.beliefs["tag_map"], mapped.config.sources["aruco_map"].view
    assert (belief.ids, belief.x, belief.y) == (("7",), approx((13.0,)), approx((5.5,)))
    assert abs(math.atan2(0.5, 2.7) - view.yaw) < view.half_angle
    assert view.near < 2.5 < 3 < view.far
    assert mapped.replay.tracker.is_confirmed("tag_map", 7)


@pytest.mark.parametrize("type", [ARUCO, "vision_msgs/msg/Detection2DArray"])
@pytest.mark.parametrize("longest", [0.12, 0.5])
def test_markers_that_never_leave_view_at_uneven_intervals_stay_confirmed(run_init, type, longest):
    rng, rows, timestamp = random.Random(0), [], 100.0
    for _ in range(300):
        timestamp += rng.uniform(0.03, longest)
        rows.append(("/markers", type, timestamp + 0.01, MARKER_MESSAGES[type](timestamp, [7])))
    result = run_init(rows)
    assert [(update.hypothesis, update.decision) for update in result.replay.decisions] == [
        ("7", "confirmed")
    ]
    assert 1.5 * result.source.frame_period > longest


@pytest.mark.parametrize("type", [ARUCO, "vision_msgs/msg/Detection2DArray"])
def test_the_gaps_between_false_alarms_are_not_taken_for_the_period(run_init, type):
    rng = random.Random(0)
    times = [100 + index / 30 for index in range(6000) if rng.random() < 0.05]
    assert not any(
        run_init(
            [("/markers", type, timestamp, MARKER_MESSAGES[type](timestamp, [7])) for timestamp in times]
        ).confirmed.values()
    )


def test_detections_that_come_late_do_not_make_the_replay_warn(run_init):
    frames = [
        ("/camera_info", "sensor_msgs/msg/CameraInfo", timestamp, {"header": header(timestamp)})
        for timestamp in TIMES
    ]
    arrivals = [max(timestamp + 0.02, 103.5) if timestamp > 103 else timestamp + 0.02 for timestamp in TIMES]
    rows = [
        ("/aruco", ARUCO, arrival, MARKER_MESSAGES[ARUCO](timestamp, [7]))
        for timestamp, arrival in zip(TIMES, arrivals, strict=True)
    ]
    assert run_init(rows + frames).confirmed == {"tag": {"7"}}


def test_custom_slam_topics_are_found_and_calibrated(run_init):
    loop_candidates, truth = generate_candidates(1, scale=-0.1)
    checks = [(query, match, float(loop)) for (query, match), loop in list(truth.items())[::10]]
    other = [
        ("/wheels", NUMBERS, timestamp, {"data": [2.0 * index, 1.0 * index]})
        for index, timestamp in enumerate(TIMES)
    ]
    result = run_init(
        make_candidate_rows(loop_candidates) + make_candidate_rows(checks, "/loop_checks") + other
    )
    fields = {
        name: (source.fields.score, source.fields.passed) for name, source in result.config.sources.items()
    }
    assert fields == {"loop_candidates": ("data[2]", None), "loop_checks": (None, "data[2]")}
    true_pairs = {f"{query}:{match}" for (query, match), loop in truth.items() if loop}
    assert (
        len(true_pairs)
        >= len(result.confirmed["loop"] & true_pairs)
        == len(result.confirmed["loop"])
        > 0.9 * len(true_pairs)
    )


@pytest.mark.parametrize("width", [2, 3], ids=["no score", "a score that says nothing"])
def test_uninformative_bag_gives_conservative_settings_and_a_warning(run_init, width):
    result = run_init(make_candidate_rows(generate_candidates(1, separation=0)[0], width=width))
    assert result.confirmed == {"loop": set()}
    [warning] = result.warnings
    assert re.search("cannot tell true loop closures from false.* cautious", warning)
    assert "cannot tell" in result.text


def test_each_slam_system_gets_one_belief(run_init):
    swarm, kimera = "cslam_common_interfaces/msg/", "pose_graph_tools_msgs/msg/PoseGraph"
    types = {
        "/kimera/pose_graph": kimera,
        "/kimera/pose_graph_incremental": kimera,
        "/cslam/inter_robot_loop_closure": swarm + "InterRobotLoopClosure",
        "/r0/cslam/intra_robot_loop_closure": swarm + "IntraRobotLoopClosure",
        "/r1/cslam/intra_robot_loop_closure": swarm + "IntraRobotLoopClosure",
        "/rtabmap/mapGraph": "rtabmap_msgs/msg/MapGraph",
    }
    rows = [
        (topic, type, 100.0, {} if "cslam" in type else {"header": header(100)})
        for topic, type in types.items()
    ]
    odom = {"header": header(100), "pose": {"pose": {"orientation": {"w": 1.0}}}}
    rows += [
        (f"/r{index}/cslam/keyframe_odom", swarm + "KeyframeOdom", 100.0, {"odom": odom}) for index in (0, 1)
    ]
    config = run_init(
        [*rows, ("/rtabmap/info", "rtabmap_msgs/msg/Info", 100, rtabmap_info(100, 500, 20))]
    ).config
    assert [len(config.get_belief_sources(belief)) for belief in config.beliefs] == [5, 1, 2]
    assert "kimera_pose_graph_incremental" in config.sources


@pytest.mark.parametrize("name", ["iris00", "iris08", "ibow_city", "ibow_kitti00"])
def test_real_recognisers_get_no_false_closure_and_most_true_ones(shared_data, run_init, name):
    bag = shared_data / "loops" / name
    confirmed, truth = run_init(bag).confirmed["loop"], read_truth(bag / "truth.csv").loops
    labels = [loop for (query, match), loop in truth.items() if f"{query}:{match}" in confirmed]
    assert len(labels) == sum(labels) >= 0.9 * sum(truth.values())


def test_a_real_lab_robot_gets_range_bearing_and_odometry(shared_data, run_init):
    result = run_init(shared_data / "turtlebot3/run", shared_data / "turtlebot3/msgs")
    fields = result.source.fields
    assert (fields.range, fields.bearing) == ("landmarks[].range", "landmarks[].bearing")
    assert (result.config.pose.topic, result.confirmed) == ("/odom", {"tag": set("012345")})


def test_real_false_detection_is_not_confirmed(shared_data, run_init):
    confirmed = run_init(shared_data / "ros1/tagslam11.bag").confirmed["tag"]
    assert ("381" in confirmed, len(confirmed) >= 19) == (False, True)


def test_a_poor_detectors_rates_are_measured_from_its_hits(run_init):
    rng, rows = random.Random(0), []
    for index in range(3000):
        ids = [
            marker_id
            for marker_id in range(4)
            if rng.random() < (0.3 if (index // 150 + marker_id) % 4 == 0 else 0.002)
        ]
        rows.append(("/tags", APRILTAGS, 100 + index / 10, MARKER_MESSAGES[APRILTAGS](100 + index / 10, ids)))
    result = run_init(rows)
    assert result.source.detection_rate == approx(0.3, abs=0.06)
    assert result.source.false_alarm_rate < 0.01
    assert result.confirmed == {"tag": set("0123")}


def test_dropouts_of_a_real_board_are_not_read_as_false_alarms(shared_data, run_init):
    text = run_init(shared_data / "boards/hand_held").text
    assert "false_alarm_rate" not in text


def test_a_stretch_of_poor_detection_is_not_read_as_false_alarms(run_init):
    rng = random.Random(0)
    indices = [index for index in range(1800) if rng.random() < (0.55 if index // 150 % 3 == 2 else 0.95)]
    stamps = [100 + index / 30 for index in indices]
    result = run_init([("/markers", ARUCO, stamp, MARKER_MESSAGES[ARUCO](stamp, [7])) for stamp in stamps])
    assert [update.decision for update in result.replay.decisions] == ["confirmed"]
    assert result.source.false_alarm_rate <= 0.1


def test_rates_are_not_fitted_when_detections_have_positions(shared_data, run_init):
    assert (
        "detection_rate" in run_init(shared_data / "markers/mrclam6_2").source.given
    )  # it has no camera mount
    assert "detection_rate" not in run_init(shared_data / "markers/driven6_2").source.given
