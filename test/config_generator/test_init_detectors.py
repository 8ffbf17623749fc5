"""From a detector's own messages, through `init` and its suggested gate, to the forwarded messages."""

import random
import re

import pytest
from pytest import approx

from bayes_belief.bags.fitting import find_schema
from bayes_belief.bags.reader import Bag
from bayes_belief.config.load import load_config
from bayes_belief.messages.serialize import deserializer
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.configs import marker_settings, write_config
from support.runs import command

TF, CAMERA_INFO = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/CameraInfo"
LANDMARKS, STAG = "cartographer_ros_msgs/msg/LandmarkList", "stag_ros/msg/STagMarkerArray"
ZED, BOXES = "zed_msgs/msg/ObjectsStamped", "vision_msgs/msg/Detection3DArray"
FRAME_COUNT, OUTLIER_INDEX = 60, 30
POSITION, OUTLIER_POSITION = (0.1, 0.2, 1.5), (-2.0, 0.2, 4.0)


def iterate_frames():
    """Yield the stamp and the measured position of each frame. One position is an outlier."""
    rng = random.Random(0)
    for index in range(FRAME_COUNT):
        position = OUTLIER_POSITION if index == OUTLIER_INDEX else POSITION
        yield 100 + index / 10, [value + rng.gauss(0, 0.002) for value in position]


def make_pose(position):
    return {"position": dict(zip("xyz", position, strict=True)), "orientation": {"x": 1.0, "w": 0.0}}


def make_tf_row(stamp, parent, child, position, latency=0.002):
    pose = make_pose(position)
    transform = {"translation": pose["position"], "rotation": pose["orientation"]}
    link = {"header": header(stamp, parent), "child_frame_id": child, "transform": transform}
    return "/tf", TF, stamp + latency, {"transforms": [link]}


def make_stag_rows(frame_ids):
    """Return the messages of stag_ros for marker 7 and, if `frame_ids` has it, marker 8."""
    rows = []
    for stamp, position in iterate_frames():
        markers = [
            {"header": header(stamp, frame_id), "id": {"data": marker_id}, "pose": make_pose(marker_position)}
            for (marker_id, frame_id), marker_position in zip(
                frame_ids.items(), [position, (1, 0, 2)], strict=False
            )
        ]
        rows.append(("/stag_ros/markers", STAG, stamp + 0.03, {"stag_array": markers}))
    return rows


def make_box_rows(make_detection):
    return [
        ("/detections", BOXES, stamp, {"header": header(stamp), "detections": [make_detection(position)]})
        for stamp, position in iterate_frames()
    ]


def make_result(score, position=(0, 0, 0)):
    return {"hypothesis": {"class_id": "chair", "score": score}, "pose": {"pose": make_pose(position)}}


def replay_gate(capsys, bag, config):
    """Replay through the command line, and return the messages on the first `forward.topic` and stderr."""
    output = config.with_name("output")
    status, _, errors = command(capsys, "replay", bag, "--config", config, "--bag-out", output)
    assert status == 0, errors
    forward = next(source.forward for source in load_config(config).sources.values() if source.forward)
    topic = "/" + forward.topic.removeprefix("/")
    with Bag(output) as output_bag:
        deserialize = deserializer(find_schema(output_bag, topic, ()))
        return [deserialize(data) for _, _, data in output_bag.messages([topic])], errors


def uncomment_forward(text):
    block = re.search(r"(?m)^ +# forward:(\n +#   .*)+", text)[0]
    return text.replace(block, re.sub(r"(?m)^( +)# ", r"\1", block), 1)


@pytest.fixture
def write_rows(tmp_path):
    """Return a function that writes a bag with no message definitions, as Humble does."""
    return lambda rows: write_bag(tmp_path / "run", sorted(rows, key=lambda row: row[2]), "sqlite3", False)


@pytest.fixture
def run_suggested_gate(tmp_path, capsys, write_rows):
    """Return a function that runs `init`, uncomments its first `forward`, and returns what is forwarded."""

    def run(rows):
        bag, config = write_rows(rows), tmp_path / "rover.yaml"
        status, text, errors = command(capsys, "init", bag)
        assert (status, errors) == (0, "")
        config.write_text(uncomment_forward(text))
        messages, errors = replay_gate(capsys, bag, config)
        assert errors == ""
        return messages

    return run


def assert_dock_poses(messages, frame_id="camera"):
    """Assert that all but the first few frames and the outlier went out, with their frame and stamps."""
    stamps = [message["header"]["stamp"] for message in messages]
    expected_stamps = [header(stamp)["stamp"] for stamp, _ in iterate_frames()]
    del expected_stamps[OUTLIER_INDEX]
    assert stamps == expected_stamps[-len(stamps) :] and len(stamps) >= FRAME_COUNT - 8
    assert {message["header"]["frame_id"] for message in messages} == {frame_id}
    for message in messages:
        assert list(message["pose"]["position"].values()) == approx(POSITION, abs=0.02)


def assert_outlier_removed(messages, list_name):
    counts = [len(message[list_name]) for message in messages]
    assert len(counts) == FRAME_COUNT and counts[OUTLIER_INDEX] == 0 and sum(counts) >= FRAME_COUNT - 8


@pytest.mark.parametrize("landmark_id", ["7", "dock_a"])
def test_cartographer_landmarks(run_suggested_gate, landmark_id):
    def make_message(stamp, position):
        landmark = {"id": landmark_id, "tracking_from_landmark_transform": make_pose(position)}
        return {"header": header(stamp, "base_link"), "landmarks": [landmark]}

    rows = [
        ("/landmark", LANDMARKS, stamp, make_message(stamp, position)) for stamp, position in iterate_frames()
    ]
    assert_dock_poses(run_suggested_gate(rows), "base_link")


def test_wrapped_ids_with_the_camera_frame_on_each_marker(run_suggested_gate):
    assert_dock_poses(run_suggested_gate(make_stag_rows({7: "camera", 8: "camera"})))


def test_stag_gets_the_camera_frame_from_tf(run_suggested_gate):
    transforms = [make_tf_row(stamp, "camera", "STag_dock", position) for stamp, position in iterate_frames()]
    assert_dock_poses(run_suggested_gate(make_stag_rows({7: "dock"}) + transforms))


@pytest.mark.parametrize("frame_ids", [{7: "dock"}, {7: "dock", 8: "door"}])
def test_stag_gets_the_camera_frame_from_camera_info(run_suggested_gate, frame_ids):
    infos = [("/camera_info", CAMERA_INFO, stamp, {"header": header(stamp)}) for stamp, _ in iterate_frames()]
    assert_dock_poses(run_suggested_gate(make_stag_rows(frame_ids) + infos))


def test_stag_without_any_camera_frame_causes_a_warning(capsys, write_rows):
    status, _, errors = command(capsys, "init", write_rows(make_stag_rows({7: "dock", 8: "door"})))
    assert status == 0 and "set frame_id to the camera's frame" in errors


def test_zed_objects(run_suggested_gate):
    def make_message(stamp, position):
        return {
            "header": header(stamp),
            "objects": [{"label": "Person", "confidence": 80.0, "position": position}],
        }

    rows = [("/objects", ZED, stamp, make_message(stamp, position)) for stamp, position in iterate_frames()]
    assert_outlier_removed(run_suggested_gate(rows), "objects")


def test_a_position_alone_is_forwarded_as_a_pose(tmp_path, capsys, write_rows):
    rows = [
        (
            "/detections",
            ZED,
            stamp,
            {"header": header(stamp), "objects": [{"label": "cone", "position": position}]},
        )
        for stamp, position in iterate_frames()
    ]
    fields = {"id": "objects[].label", "pose": "objects[].position"}
    source = {"fields": fields, "forward": {"topic": "dock", "id": "cone"}}
    config = write_config(tmp_path / "c.yaml", marker_settings(source=source))
    assert_dock_poses(replay_gate(capsys, write_rows(rows), config)[0])


def test_zed_keeps_two_objects_of_one_class(run_suggested_gate):
    def make_message(stamp, position):
        objects = [{"label": "Person", "confidence": 80.0, "position": xyz} for xyz in (position, [3, 1, 0])]
        return {"header": header(stamp), "objects": objects}

    rows = [("/objects", ZED, stamp, make_message(stamp, position)) for stamp, position in iterate_frames()]
    assert {len(message["objects"]) for message in run_suggested_gate(rows)[-20:]} == {2}


def test_boxes_without_a_pose_in_their_results(run_suggested_gate):
    rows = make_box_rows(
        lambda position: {"results": [make_result(0.9)], "bbox": {"center": make_pose(position)}}
    )
    assert_outlier_removed(run_suggested_gate(rows), "detections")


@pytest.mark.parametrize("child_frame", ["marker_7", "board"])
def test_marker_that_exists_only_in_tf(run_suggested_gate, child_frame):
    """easy_aruco sends one message for each marker. The robot's own frames share the topic."""
    rows = []
    for stamp, position in iterate_frames():
        rows.append(make_tf_row(stamp, "camera", child_frame, position))
        rows.append(make_tf_row(stamp + 0.03, "base_link", "wheel", (0, 0.2, 0)))
        rows.append(make_tf_row(stamp + 0.04, "base_link", "lift", (0, 0, stamp)))
        if stamp < 104:
            rows.append(make_tf_row(stamp, "camera", "marker_70", (1, 0, stamp / 50), latency=0.003))
    assert_dock_poses(run_suggested_gate(rows))


@pytest.mark.parametrize("tf_latency", [0.0, 0.02], ids=["tf_first", "detections_first"])
@pytest.mark.parametrize("other_ids", [[8], []], ids=["member_listed", "member_unlisted"])
def test_bundle_is_forwarded_while_its_tag_is_covered(run_suggested_gate, tf_latency, other_ids):
    rows = []
    for index, (stamp, position) in enumerate(iterate_frames()):
        ids = other_ids if index == 1 or 35 < index < 55 else [7]
        rows.append(("/detections", APRILTAGS, stamp + 0.01, apriltags(stamp, ids)))
        rows.append(make_tf_row(stamp, "camera", "dock_bundle", position, tf_latency))
    assert_dock_poses(run_suggested_gate(rows))


def test_a_low_score_is_not_mistaken_for_a_covered_tag(tmp_path, capsys, write_rows):
    rows = []
    for index, (stamp, position) in enumerate(iterate_frames()):
        message = apriltags(stamp, [7])
        message["detections"][0]["decision_margin"] = 60.0 if index < 20 else 5.0
        rows += [
            ("/detections", APRILTAGS, stamp + 0.01, message),
            make_tf_row(stamp, "camera", "dock", position),
        ]
    source = {"min_score": 30.0, "forward": {"topic": "dock", "id": 7, "tf_frame": "dock"}}
    config = write_config(tmp_path / "c.yaml", marker_settings(source=source))
    messages, _ = replay_gate(capsys, write_rows(rows), config)
    assert messages[-1]["header"]["stamp"] == header(101.9)["stamp"]


def test_a_track_id_keeps_the_pose_and_the_score_of_the_best_result(tmp_path, capsys, write_rows):
    def make_detection(position):
        results = [make_result(0.2, (5, 5, 5)), make_result(0.9, position)]
        return {"id": "track_3", "results": results}

    source = {
        "fields": {"id": "detections[].id"},
        "min_score": 0.5,
        "forward": {"topic": "dock", "id": "track_3"},
    }
    config = write_config(tmp_path / "c.yaml", marker_settings(source=source))
    assert_dock_poses(replay_gate(capsys, write_rows(make_box_rows(make_detection)), config)[0])


def test_the_bag_of_the_demo(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command(capsys, "demo", "--no-live")[0] == 0
    bag, config = tmp_path / "bayes_belief_demo/bag", tmp_path / "rover.yaml"
    status, text, _ = command(capsys, "init", bag)
    config.write_text(uncomment_forward(text))
    generated, original = (
        {source.topic.strip("/"): source.fields for source in load_config(path).sources.values()}
        for path in (config, bag.with_name("config.yaml"))
    )
    assert (status, generated) == (0, original)
    messages, _ = replay_gate(capsys, bag, config)
    assert len(messages) > 30 and {message["header"]["frame_id"] for message in messages} == {
        "camera_optical"
    }


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ({"topic": "detections"}, "child_frame needs a topic such as /tf"),
        ({"fields": {"id": "transforms[].child_frame_id"}}, "remove fields"),
        ({"min_score": 1.0}, "a transform has no score"),
        ({"forward": {"topic": "dock"}}, "forward.id is missing"),
    ],
)
def test_invalid_child_frame_settings(tmp_path, capsys, write_rows, source, expected_message):
    bag = write_rows(
        [("/detections", APRILTAGS, 1, apriltags(1, [])), make_tf_row(1, "camera", "dock", POSITION)]
    )
    config = write_config(
        tmp_path / "c.yaml", marker_settings(source={"topic": "tf", "child_frame": "dock"} | source)
    )
    status, _, errors = command(capsys, "replay", bag, "--config", config)
    assert status == 2 and expected_message in errors
