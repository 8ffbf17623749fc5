"""Every known type, replayed from a bag with no `fields`."""

import math
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from bayes_belief.bags.encode import serialize
from bayes_belief.config.load import load_config
from bayes_belief.messages.presets import DETECTOR_PRESETS
from bayes_belief.messages.slam_presets import SLAM_PRESETS
from bayes_belief.replay.run import Replay
from support.bags import APRILTAGS, apriltags, header, write_bag, write_msg_folders
from support.configs import replay_rows
from support.detectors import MARKER_MESSAGES, POSE, rtabmap_info, run
from support.runs import write_config

HIT, CANDIDATE, CHECKED, REFUTED = 0.2963, 0.3125, 0.9774, 0.0224
INFO, VISION = "rtabmap_msgs/msg/Info", "vision_msgs/msg/Detection2DArray"
DOCS = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
every_storage = pytest.mark.parametrize(
    ("storage", "definitions"), [("mcap", True), ("mcap", False), ("sqlite3", False), ("ros1", True)]
)


def replay_probabilities(bag, config, *options):
    rows = replay_rows(bag, config, *options)
    return [(float(row["time"]), row["hypothesis"], round(float(row["probability"]), 4)) for row in rows]


def write_marker_config(directory, **source):
    beliefs = {"tag": {"kind": "marker", "memory": 1e12}}
    sources = {"camera": {"belief": "tag", "topic": "t", "correlation_time": 0.0, **source}}
    return write_config(directory / "c.yaml", beliefs, sources)


def write_loop_config(directory, **source):
    sources = {"slam": {"belief": "loop", "topic": "t", **source}}
    return write_config(directory / "c.yaml", {"loop": {"kind": "loop_closure"}}, sources)


def write_topic_bag(directory, type, messages, *storage, **options):
    rows = [("/t", type, 10 + index / 10, message) for index, message in enumerate(messages)]
    return write_bag(directory / "run", rows, *storage, **options)


def replay_forwarded(bag, config):
    forwarded_messages = []
    with Replay(bag, load_config(config)) as replay:
        forwarded_messages += [item.message for result in replay.steps() for item in result.forwarded]
    return forwarded_messages, replay.warnings


def test_every_known_type_is_tested_and_documented():
    assert MARKER_MESSAGES.keys() == DETECTOR_PRESETS.keys()
    assert [
        name for name in DETECTOR_PRESETS | SLAM_PRESETS if f"`{name.replace('/msg/', '/')}`" not in DOCS
    ] == []


@every_storage
@pytest.mark.parametrize("type", MARKER_MESSAGES)
def test_marker_detectors(tmp_path, type, storage, definitions):
    """A frame that holds one id four times is one hit."""
    id_setting = {"id": 7} if "PoseStamped" in type else {}
    bag = write_topic_bag(tmp_path, type, [MARKER_MESSAGES[type](9.9, [7] * 4)], storage, definitions)
    assert replay_probabilities(bag, write_marker_config(tmp_path, **id_setting)) == [(9.9, "7", HIT)]


@pytest.mark.parametrize("type", [name for name in MARKER_MESSAGES if "pose" in DETECTOR_PRESETS[name].paths])
def test_poses_are_forwarded_with_the_arrays_stamp(tmp_path, type):
    id_setting = {"id": 7} if "PoseStamped" in type else {}
    bag = write_topic_bag(
        tmp_path, type, [MARKER_MESSAGES[type](10 + index / 10, [3, 7]) for index in range(3)]
    )
    forwarded_messages, _ = replay_forwarded(
        bag, write_marker_config(tmp_path, forward={"topic": "dock", "id": 7}, **id_setting)
    )
    frame = "base_link" if type.startswith("yolo") else "camera"
    assert forwarded_messages == [(10, 200_000_000, frame, (0.1, 0.2, 1.5, 0, 0, 0, 1))]


def test_a_hit_with_an_unset_pose_counts_but_is_not_forwarded(tmp_path):
    messages = [{"header": header(10 + index / 10), "markers": [{"id": 7}]} for index in range(3)]
    bag = write_topic_bag(tmp_path, "aruco_msgs/msg/MarkerArray", messages)
    forwarded_messages, warnings = replay_forwarded(
        bag, write_marker_config(tmp_path, forward={"topic": "dock", "id": 7})
    )
    assert not forwarded_messages
    assert "id 7 is confirmed but not forwarded: its pose is missing, all zero" in warnings[-1]


@pytest.mark.parametrize(("nan_indices", "is_warned"), [({3, 90, 91, 300}, False), (range(200, 250), True)])
def test_only_lasting_nan_poses_cause_a_warning(tmp_path, nan_indices, is_warned):
    messages = [
        {
            "header": header(10 + index / 10),
            "marker_ids": [7],
            "poses": [{"position": {"z": math.nan}} if index in nan_indices else POSE],
        }
        for index in range(370)
    ]
    bag = write_topic_bag(tmp_path, "ros2_aruco_interfaces/msg/ArucoMarkers", messages)
    config = write_marker_config(tmp_path, forward={"topic": "dock", "id": 7})
    forwarded_messages, warnings = replay_forwarded(bag, config)
    assert len(forwarded_messages) >= 365 - len(nan_indices)
    assert ["confirmed but not forwarded" in warning for warning in warnings] == [True] * is_warned


def test_one_id_in_two_families_is_two_hypotheses(tmp_path):
    message = apriltags(10, [3], "tag16h5")
    message["detections"] += apriltags(10, [3])["detections"]
    rows = replay_probabilities(
        write_topic_bag(tmp_path, APRILTAGS, [message]), write_marker_config(tmp_path)
    )
    assert sorted(rows) == [(10, "3", HIT), (10, "tag16h5:3", HIT)]


def test_a_bundle_is_one_hypothesis(tmp_path):
    message = {"header": header(10), "detections": [{"id": [2, 1]}, {"id": [5]}]}
    bag = write_topic_bag(tmp_path, "apriltag_ros/msg/AprilTagDetectionArray", [message], "ros1")
    assert sorted(replay_probabilities(bag, write_marker_config(tmp_path))) == [
        (10, "1+2", HIT),
        (10, "5", HIT),
    ]


@pytest.mark.parametrize(
    ("type", "message", "fields"),
    [
        (VISION, {"detections": [{"id": "x"}]}, {"id": "detections[].id"}),
        ("yolo_msgs/msg/DetectionArray", {"detections": [{"id": "x"}]}, {"id": "detections[].id"}),
        (
            "aruco_opencv_msgs/msg/ArucoDetection",
            {"markers": [{}, {}], "boards": [{"board_name": "x", "pose": POSE}]},
            {"id": "boards[].board_name", "pose": "boards[].pose"},
        ),
    ],
)
def test_fields_choose_tracks_and_boards(tmp_path, type, message, fields):
    bag = write_topic_bag(tmp_path, type, [{"header": header(10), **message}])
    assert replay_probabilities(bag, write_marker_config(tmp_path, fields=fields)) == [(10, "x", HIT)]


@pytest.mark.parametrize("definitions", [True, False])
@pytest.mark.parametrize("type", [VISION, "vision_msgs/msg/Detection3DArray"])
@pytest.mark.parametrize(("version", "marker_id"), [("2.0", "7"), ("1.0", 7), ("0.0", 7)])
def test_older_vision_msgs(tmp_path, version, marker_id, type, definitions):
    msg_directory = write_msg_folders(tmp_path / "old", [f"vision_msgs-{version}"])
    message = {"header": header(10.1), "detections": [{"results": [{"id": marker_id, "score": 0.9}]}]}
    bag = write_topic_bag(
        tmp_path, type, [{"header": header(10)}, message], "sqlite3", definitions, msg_paths=[msg_directory]
    )
    assert replay_probabilities(bag, write_marker_config(tmp_path))[-1][:2] == (10.1, "7")


@pytest.mark.parametrize("command", ["replay", "extract"])
def test_bytes_of_an_unknown_version_are_refused_by_name(tmp_path, capsys, command):
    msg_directory = write_msg_folders(tmp_path / "old", ["apriltag_msgs"])
    file = msg_directory / "apriltag_msgs/msg/AprilTagDetection.msg"
    file.write_text(file.read_text().replace("float64[9] homography", ""))
    messages = [
        apriltags(10 + index / 10, [7] if index == 9 else []) for index in range(10)
    ]  # empty frames fit
    bag = write_topic_bag(tmp_path, APRILTAGS, messages, "sqlite3", False, msg_paths=[msg_directory])
    output = ["--csv" if command == "replay" else "--output", tmp_path / "out"]
    arguments = [command, bag, "--config", write_marker_config(tmp_path), *output]
    assert run(*arguments) == 2
    assert re.search(f"do not fit the layout of {APRILTAGS}.*--msg-path", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()
    assert run(*arguments, "--msg-path", msg_directory) == 0


@every_storage
@pytest.mark.parametrize(
    ("type", "message", "names"),
    [
        (
            "cslam_common_interfaces/msg/IntraRobotLoopClosure",
            lambda query, passed: {"keyframe0_id": query, "keyframe1_id": 20, "success": passed},
            ["500:20", "900:20"],
        ),
        (
            "cslam_common_interfaces/msg/InterRobotLoopClosure",
            lambda query, passed: {
                "robot0_keyframe_id": query,
                "robot1_id": 1,
                "robot1_keyframe_id": 20,
                "success": passed,
            },
            ["0/500:1/20", "0/900:1/20"],
        ),
        (
            "pose_graph_tools_msgs/msg/PoseGraph",
            lambda query, passed: {
                "edges": [{"key_to": 1}, {"key_from": query, "key_to": 20, "type": 1 if passed else 3}]
            },
            ["500:20", "900:20"],
        ),
        (
            "pose_graph_tools_msgs/msg/LoopClosures",
            lambda query, passed: {"edges": [{"key_from": query, "key_to": 20, "type": 0 if passed else 3}]},
            ["500:20", "900:20"],
        ),
    ],
)
def test_checks_of_swarm_slam_and_kimera(tmp_path, type, message, names, storage, definitions):
    bag = write_topic_bag(tmp_path, type, [message(500, True), message(900, False)], storage, definitions)
    rows = replay_probabilities(bag, write_loop_config(tmp_path, detection_rate=0.95, false_alarm_rate=0.01))
    assert {name: probability for _, name, probability in rows} == dict(
        zip(names, [CHECKED, REFUTED], strict=True)
    )


@every_storage
def test_rtabmap_uses_only_unfiltered_evidence(tmp_path, storage, definitions):
    filtered = {"posterior_keys": [-1, 3], "posterior_values": [0.01, 0.99]}
    messages = [
        rtabmap_info(10, 100, None, **filtered),
        rtabmap_info(11, 200, 50, strength=1.0, **filtered),
        rtabmap_info(12, 500, 20, **filtered),
        rtabmap_info(13, 900, 70, accepted=3, strength=1.0),
    ]
    first, accepted = replay_probabilities(
        write_topic_bag(tmp_path, INFO, messages, storage, definitions), write_loop_config(tmp_path)
    )
    assert first == (12, "500:20", CANDIDATE)
    assert accepted[1] == "900:3"
    assert accepted[2] < 0.01  # accepted by RTAB-Map, but its likelihood did not stand out


def test_rtabmaps_rejection_flag_is_not_a_failed_check(tmp_path):
    def rows(name, **flag):
        messages = [rtabmap_info(10 + index, 500 + index, 20, **flag) for index in range(4)]
        return replay_probabilities(
            write_topic_bag(tmp_path / name, INFO, messages), write_loop_config(tmp_path)
        )

    flagged = rows("a", stats_keys=["Loop/RejectedHypothesis/"], stats_values=[1.0])
    assert flagged == rows("b")
    assert {name.split(":")[1] for _, name, _ in flagged} == {"20"}
    assert min(probability for _, _, probability in flagged) >= CANDIDATE


@pytest.mark.parametrize("package", ["rtabmap_msgs", "rtabmap_ros"])
@pytest.mark.parametrize("version", ["", "-2020.09", "-2020.05", "-2019"])
def test_older_rtabmap_with_no_definitions(tmp_path, package, version):
    msg_directory = write_msg_folders(tmp_path / "old", [f"rtabmap_msgs{version}"])
    (msg_directory / "rtabmap_msgs").rename(msg_directory / package)
    bag = write_topic_bag(
        tmp_path,
        f"{package}/msg/Info",
        [rtabmap_info(10, 500, 20)],
        "sqlite3",
        False,
        msg_paths=[msg_directory],
    )
    assert replay_probabilities(bag, write_loop_config(tmp_path)) == [(10, "500:20", CANDIDATE)]


def test_ros1_rtabmap_has_camel_case_names(tmp_path):
    def to_camel_case(text):
        return re.sub(
            r"(?<=[a-z])_([a-z])(?=[a-z_]*$)", lambda match: match[1].upper(), text, flags=re.MULTILINE
        )

    msg_directory = write_msg_folders(tmp_path / "old", ["rtabmap_msgs-2020.09"])
    (msg_directory / f"{INFO}.msg").write_text(to_camel_case((msg_directory / f"{INFO}.msg").read_text()))
    message = {to_camel_case(name): value for name, value in rtabmap_info(10, 500, 20).items()}
    assert "rawLikelihoodKeys" in message
    bag = write_topic_bag(tmp_path, INFO, [message], "ros1", msg_paths=[msg_directory])
    assert replay_probabilities(bag, write_loop_config(tmp_path)) == [(10, "500:20", CANDIDATE)]


def test_the_recipe_for_a_home_made_slam(tmp_path):
    """Runs the page's own Python and YAML."""
    to_bytes = pytest.importorskip("rclpy.serialization").serialize_message
    code, config = re.findall(r"```\w+\n(.*?)```", DOCS.partition("## A home-made SLAM")[2], re.DOTALL)[:2]
    rows = []

    def create_publisher(_, topic, depth):
        type = "std_msgs/msg/Float64MultiArray"
        return SimpleNamespace(publish=lambda message: rows.append((topic, type, 10, to_bytes(message))))

    slam = SimpleNamespace(create_publisher=create_publisher)
    exec(code, {"node": slam, "query": 500, "match": 20, "distance": 0.1, "passed": True})
    rows.append((rows[0][0], rows[0][1], 11, serialize(rows[0][1], {"data": [900, 70, 0.9]})))  # too distant
    (tmp_path / "c.yaml").write_text(config)
    rows = replay_probabilities(write_bag(tmp_path / "run", rows, "sqlite3", False), tmp_path / "c.yaml")
    assert [row[1:] for row in rows[:2]] == [("500:20", CANDIDATE), ("500:20", CHECKED)]
    assert all(probability <= 0.01 for _, _, probability in rows[2:])
