import json
import re

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bayes_belief.bags.reader import Bag
from bayes_belief.config.load import load_config
from bayes_belief.replay.run import Replay
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.configs import replay_csv
from support.detectors import MARKER_MESSAGES, rtabmap_info, run
from support.images import CAMERA, SIZE, marker_scene
from support.runs import write_config

ARUCO, INFO = "ros2_aruco_interfaces/msg/ArucoMarkers", "sensor_msgs/msg/CameraInfo"
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TAG = {"tag": {"kind": "marker"}}
TRUNCATED_BYTES = b"\0\1\0\0cut"
TIMES = [100 + index / 10 for index in range(30)]


def merge_by_time(*streams):
    return sorted((row for stream in streams for row in stream), key=lambda row: row[2])


def make_detections(type, topic="/aruco_markers", times=TIMES, lag=0.0):
    return [(topic, type, timestamp + lag, MARKER_MESSAGES[type](timestamp, [7])) for timestamp in times]


def make_camera_infos(times=TIMES):
    return [
        ("/cam/camera_info", INFO, timestamp, {"header": header(timestamp), "k": CAMERA})
        for timestamp in times
    ]


def make_images(type=IMAGE, times=TIMES[:12], topic="/cam/image"):
    """Yield incompressible noisy frames, with marker 7 in the first eight."""
    noise = np.random.default_rng(0)
    for index, timestamp in enumerate(times):
        scene = marker_scene({7: (index / 100, 0, 1)} if index < 8 else {}, tilt=0.3)
        scene = scene // 2 + 60 + noise.integers(0, 4, scene.shape, np.uint8)
        fields = {"height": 480, "width": 640, "step": 640, "encoding": "mono8", "data": scene}
        if type == COMPRESSED:
            fields = {"format": "png", "data": cv2.imencode(".png", scene)[1]}
        yield topic, type, timestamp, {"header": header(timestamp), **fields}


def get_directory_size(directory):
    return sum(file.stat().st_size for file in directory.iterdir())


@pytest.fixture
def run_init(tmp_path, capsys):
    """Return a function that runs `init`, replays its file, and returns that and the confirmed ids."""

    def run_and_replay(bag, *options):
        bag = write_bag(tmp_path / "run", bag) if isinstance(bag, list) else bag
        assert run("init", bag, *options) == 0
        config = tmp_path / "rover.yaml"
        config.write_text(capsys.readouterr().out)
        assert run("replay", bag, "--config", config, "--json", *options) == 0
        beliefs = json.loads(capsys.readouterr().out)["beliefs"]
        return config, {name: belief["confirmed"] for name, belief in beliefs.items()}

    return run_and_replay


def get_only_source(config):
    [source] = load_config(config).sources.values()
    return source


@pytest.mark.parametrize("type", MARKER_MESSAGES)
def test_generated_file_works_as_is_and_uncommented(tmp_path, run_init, type):
    config, confirmed = run_init(make_detections(type))
    marker_id = "0" if "PoseStamped" in type else "7"
    assert list(confirmed.values()) == [[marker_id]]
    config.write_text(re.sub(r"(?m)^( +)# (?=ids:|forward:|  \w+:)", r"\1", config.read_text()))
    has_class_labels = type.startswith(("vision_msgs", "yolo_msgs", "darknet_ros_msgs"))
    assert get_only_source(config).forward.id == (None if has_class_labels else marker_id)
    replay_csv(tmp_path / "run", config)


def test_init_measures_a_silent_detectors_period(run_init):
    config, _ = run_init(make_detections(ARUCO, times=TIMES[:5] + TIMES[9:20:2] + TIMES[25:]))
    assert get_only_source(config).frame_period == 0.1


def test_init_finds_the_frames_and_their_delay(run_init):
    config, _ = run_init(
        merge_by_time(make_camera_infos(), make_detections(ARUCO, times=TIMES[:20], lag=0.4))
    )
    source = get_only_source(config)
    assert (source.frame_topic, source.frame_delay, source.frame_period) == ("/cam/camera_info", 0.6, None)


@pytest.mark.parametrize(
    "times", [TIMES[::3], [timestamp + 0.01 for timestamp in TIMES[::3]]], ids=["skips", "other stamps"]
)
def test_init_rejects_frame_topic_with_other_stamps(run_init, times):
    source = get_only_source(
        run_init(merge_by_time(make_camera_infos(), make_detections(ARUCO, times=times)))[0]
    )
    assert (source.frame_topic, source.frame_period) == (None, 0.3)


def test_init_gives_a_slow_detector_a_longer_memory(run_init):
    assert run_init(make_detections(APRILTAGS, times=range(100, 200, 10)))[1] == {"tag": ["7"]}


def test_init_gives_each_detector_type_its_own_belief(run_init):
    slam = [("/info", "rtabmap_msgs/msg/Info", 100, rtabmap_info(100, 500, 20))]
    robot = make_detections("geometry_msgs/msg/PoseStamped", "/pose")
    cameras = [
        make_detections(APRILTAGS, "/left"),
        make_detections(APRILTAGS, "/right"),
        make_detections(ARUCO),
    ]
    config, confirmed = run_init(merge_by_time(*cameras, slam, robot, make_images(times=TIMES[:1])))
    assert confirmed == {"tag": ["7"], "loop": [], "tag_2": ["7"]}
    assert list(load_config(config).get_belief_sources("tag_2")) == ["left", "right"]
    assert "# Left out /pose" in config.read_text()
    assert "# Left out /cam/image" in config.read_text()


@pytest.mark.parametrize("type", [IMAGE, COMPRESSED])
def test_init_finds_the_dictionary(run_init, type):
    config, confirmed = run_init(list(make_images(type, TIMES[:4])))
    assert (get_only_source(config).dictionary, confirmed) == ("DICT_6X6_250", {"tag": ["7"]})


def test_init_gives_an_image_bag_the_odometry_that_covers_it(run_init):
    def make_odometry(topic, times):
        return [(topic, "nav_msgs/msg/Odometry", t, {"header": header(t, "odom")}) for t in times]

    rows = merge_by_time(
        make_odometry("/a", TIMES[20:]), make_odometry("/odom", TIMES), make_images(times=TIMES[:4])
    )
    assert load_config(run_init(rows)[0]).pose.topic == "/odom"


def test_init_guesses_the_fields_of_other_types(tmp_path, run_init):
    (tmp_path / "my/msg").mkdir(parents=True)
    (tmp_path / "my/msg/Loop.msg").write_text("int32 query_id\nint32 match_id\nfloat32 distance")
    rows = [("/loops", "my/msg/Loop", 100, {"query_id": 500, "match_id": 20})]
    config, _ = run_init(write_bag(tmp_path / "run", rows, msg_paths=[tmp_path]))
    assert (get_only_source(config).fields.query, get_only_source(config).fields.match) == (
        "query_id",
        "match_id",
    )
    assert get_only_source(config).fields.score == "distance"


def test_init_keeps_a_bags_text_inside_comments(run_init):
    config, _ = run_init(
        merge_by_time(make_detections(APRILTAGS), make_detections(APRILTAGS, "/a\nb: [\x85"))
    )
    assert get_only_source(config).topic == "/aruco_markers"


def test_init_with_no_detector_lists_the_topics(tmp_path, capsys):
    assert run("init", write_bag(tmp_path / "run", make_camera_infos())) == 2
    out, err = capsys.readouterr()
    assert not out
    assert re.search(r"found no detector .* /cam/camera_info \(sensor_msgs/msg/CameraInfo\)", err)


def test_init_on_real_recordings(shared_data, run_init, capsys):
    assert run("init", shared_data / "turtlebot3/run") == 2
    assert "give --msg-path" in capsys.readouterr().err
    _, confirmed = run_init(shared_data / "turtlebot3/run", "--msg-path", shared_data / "turtlebot3/msgs")
    assert sorted(confirmed["tag"]) == list("012345")
    assert get_only_source(run_init(shared_data / "markers/mrclam6_1")[0]).frame_period == pytest.approx(
        0.24, abs=0.01
    )


def extract_and_verify(bag, config, *options):
    """Extract, and check that the result replays the same and that rosbags can decode it."""
    extracted_bag = config.with_name("small")
    assert run("extract", bag, "--config", config, "--output", extracted_bag, *options) == 0
    expected = replay_csv(bag, config, *options)
    assert expected.count(b"\n") > 5
    namespace = options if "--namespace" in options else ()
    assert replay_csv(extracted_bag, config, *namespace) == expected
    with AnyReader([extracted_bag]) as reader:
        valid_messages = [
            (data, topic.msgtype)
            for topic, _, data in reader.messages()
            if data not in (b"", TRUNCATED_BYTES)
        ]
        assert all(reader.deserialize(*message) for message in valid_messages)
    return extracted_bag


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_extract_keeps_the_end_and_bad_messages_and_nothing_else(tmp_path, storage):
    invalid_rows = [("/tags", APRILTAGS, 100.55, TRUNCATED_BYTES)]
    rows = merge_by_time(make_detections(APRILTAGS, "/tags", TIMES[:10]), invalid_rows, make_camera_infos())
    bag = write_bag(tmp_path / "run", rows, storage, definitions=False)
    config = write_config(tmp_path / "c.yaml", TAG, {"camera": {"belief": "tag", "topic": "tags"}})
    with Bag(extract_and_verify(bag, config)) as extracted_bag:
        assert {name: topic.count for name, topic in extracted_bag.topics.items()} == {
            "/tags": 11,
            "/bayes_belief/end_of_recording": 1,
        }
    assert replay_csv(bag, config).endswith(b",0\n")  # released, as the detector died


def test_extract_keeps_only_the_stamps_of_images_that_announce_frames(tmp_path):
    bag = write_bag(
        tmp_path / "run", merge_by_time(make_images(), make_detections(ARUCO, times=TIMES[:6], lag=0.01))
    )
    source = {"belief": "tag", "topic": "aruco_markers", "frame_topic": "cam/image"}
    assert (
        get_directory_size(
            extract_and_verify(bag, write_config(tmp_path / "c.yaml", TAG, {"camera": source}))
        )
        < 12_000
    )


@pytest.mark.parametrize(("type", "storage"), [(IMAGE, "mcap"), (COMPRESSED, "sqlite3"), (IMAGE, "ros1")])
def test_extract_keeps_the_markers_of_images_that_are_searched(tmp_path, capsys, type, storage):
    invalid_rows = [("/cam/image", type, 100.25, {"header": header(100.25)})]
    bag = write_bag(
        tmp_path / "run", merge_by_time(make_camera_infos(), make_images(type), invalid_rows), storage
    )
    source = {"belief": "tag", "topic": "cam/image", "type": type, "dictionary": "DICT_6X6_250"}
    sources = {
        "aruco": {**source, "marker_size": SIZE, "forward": {"topic": "dock", "id": 7}},
        "april": {**source, "dictionary": "DICT_APRILTAG_36h11"},
    }
    config = write_config(tmp_path / "c.yaml", TAG, sources)
    extracted_bag = extract_and_verify(bag, config)
    assert get_directory_size(extracted_bag) < 16_000

    def get_forwarded_poses(path):
        forwarded_messages = []
        with Replay(path, load_config(config)) as replay:
            forwarded_messages += [item.message for result in replay.steps() for item in result.forwarded]
        return forwarded_messages

    assert get_forwarded_poses(extracted_bag) == get_forwarded_poses(bag) != []
    other = write_config(tmp_path / "d.yaml", TAG, {"camera": {**source, "dictionary": "DICT_4X4_50"}})
    run("replay", extracted_bag, "--config", other)
    assert "extract again for DICT_4X4_50" in capsys.readouterr().err


def test_extract_embeds_definitions_and_keeps_a_ros1_seq(tmp_path):
    (tmp_path / "my/msg").mkdir(parents=True)
    (tmp_path / "my/msg/Loop.msg").write_text("Header header\nint32 match")
    rows = [
        ("/r1/loops", "my/msg/Loop", timestamp, {"header": header(timestamp), "match": index})
        for index, timestamp in enumerate(TIMES)
    ]
    for storage, query in [("sqlite3", "header.stamp.sec"), ("ros1", "header.seq")]:
        if storage == "ros1":
            for index, row in enumerate(rows):
                row[3]["header"]["seq"] = 500 + index
        bag = write_bag(tmp_path / storage / "run", rows, storage, False, msg_paths=[tmp_path])
        source = {"belief": "loop", "topic": "/r1/loops", "fields": {"query": query, "match": "match"}}
        config = write_config(bag.with_name("c.yaml"), {"loop": {"kind": "loop_closure"}}, {"slam": source})
        extract_and_verify(bag, config, "--msg-path", tmp_path)


def test_extract_keeps_the_clock_and_the_namespace(tmp_path):
    clock = [
        ("/clock", "rosgraph_msgs/msg/Clock", 2 * timestamp, {"clock": header(timestamp)["stamp"]})
        for timestamp in TIMES
    ]
    tags = [
        ("/r1/tags", APRILTAGS, 2 * timestamp + 0.01, apriltags(timestamp, [7])) for timestamp in TIMES[:10]
    ]
    sources = {"camera": {"belief": "tag", "topic": "tags"}}
    config = write_config(tmp_path / "c.yaml", TAG, sources, use_sim_time=True)
    extract_and_verify(write_bag(tmp_path / "run", merge_by_time(clock, tags)), config, "--namespace", "r1")


def test_extract_never_overwrites(tmp_path, capsys):
    bag = write_bag(tmp_path / "run", make_detections(APRILTAGS, "/tags"))
    config = write_config(tmp_path / "c.yaml", TAG, {"camera": {"belief": "tag", "topic": "tags"}})
    for output, expected_message in [
        (bag, "would replace an input"),
        (extract_and_verify(bag, config), "already exists"),
    ]:
        assert run("extract", bag, "--config", config, "--output", output) == 2
        assert expected_message in capsys.readouterr().err


def test_extract_on_a_real_ros1_bag(shared_data, tmp_path):
    sources = {"camera": {"belief": "tag", "topic": "/pg_17274483/tags"}}
    extract_and_verify(shared_data / "ros1/tagslam10.bag", write_config(tmp_path / "c.yaml", TAG, sources))
