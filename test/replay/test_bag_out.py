"""`replay --bag-out`, read back by the mcap package."""

import csv
from collections import defaultdict

import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support.bags import header, write_bag, write_msg_folders
from support.gates import write_gated_config, write_gated_run
from support.runs import BELIEFS, CAMERA, ICP, PLACE, START, command, frames, pair, write_config, write_run

make_reader = pytest.importorskip("mcap.reader").make_reader


def read_back(folder):
    """Return (seconds, message) by topic, decoded with the bag's own definitions alone."""
    topics, stores = defaultdict(list), {}
    with next(folder.glob("*.mcap")).open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        for schema, channel, message in reader.iter_messages():
            if schema.name not in stores:
                assert (schema.encoding, channel.message_encoding) == ("ros2msg", "cdr")
                stores[schema.name] = get_typestore(Stores.EMPTY)
                stores[schema.name].register(get_types_from_msg(schema.data.decode(), schema.name))
            body = stores[schema.name].deserialize_cdr(message.data, schema.name)
            topics[channel.topic].append((round(message.log_time / 1e9 - START, 3), body))
    return topics


def replay(capsys, bag, config, *more):
    assert command(capsys, "replay", bag, "--config", config, "--bag-out", bag.parent / "out", *more)[0] == 0
    return read_back(bag.parent / "out")


def test_the_bag_holds_what_the_csv_holds(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    topics = replay(capsys, bag, config, "--csv", tmp_path / "with.csv")
    command(capsys, "replay", bag, "--config", config, "--csv", tmp_path / "without.csv")
    assert (tmp_path / "with.csv").read_bytes() == (tmp_path / "without.csv").read_bytes()
    rows = list(csv.reader((tmp_path / "with.csv").read_text().splitlines()))[1:]
    statuses = [status for _, array in topics["/bayes_belief/updates"] for status in array.status]
    assert [[s.name, *(pair.value for pair in s.values[:3])] for s in statuses] == [row[1:] for row in rows]
    decisions = [
        (t, s.message) for t, a in topics["/bayes_belief/decisions"] for s in a.status if s.name == "tag"
    ]
    assert decisions == [(3.6, "confirmed"), (9.4, "released")]
    assert [t for t, _ in topics["/bayes_belief/beliefs"]] == [k / 10 for k in range(121)]
    assert dict(topics["/bayes_belief/tag/id_7/probability"])[0].data == pytest.approx(0.0116, abs=1e-4)
    assert {t for t, flag in topics["/bayes_belief/tag/id_7/confirmed"] if flag.data} == {
        k / 10 for k in range(36, 94)
    }
    assert len(topics["/diagnostics"]) == len(topics["/bayes_belief/visualization"]) == 13


def test_timers_go_on_while_a_detector_is_silent(tmp_path, capsys):
    bag = write_bag(tmp_path / "bag", frames(lambda _: [7], 21) + frames(lambda _: [], 1, first=10**7))
    topics = replay(capsys, bag, write_config(tmp_path / "c.yaml"))
    assert [t for t, _ in topics["/bayes_belief/decisions"]][1] == pytest.approx(3.0, abs=0.11)
    assert "stale" in dict(topics["/diagnostics"])[5].status[0].message
    assert len(topics["/bayes_belief/beliefs"]) < 700


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_forwarded_poses_and_closures_are_there(tmp_path, capsys, storage):
    pose = {"pose": {"position": {"z": 2.0}}}
    times = [START + k / 10 for k in range(10)]
    messages = [
        ("/r1/detections", "geometry_msgs/msg/PoseStamped", t, {"header": header(t)} | pose) for t in times
    ]
    messages += [pair("/r1/candidates", 1, 500, 20), pair("/r1/checks", 2, 500, 20, 1)]
    sources = {"camera": CAMERA | {"id": 7, "forward": {"topic": "dock", "id": 7}}, "icp": ICP}
    sources["place"] = PLACE | {"forward": {"topic": "closures"}}
    bag = write_bag(tmp_path / "run.bag", messages, storage)
    topics = replay(capsys, bag, write_config(tmp_path / "c.yaml", BELIEFS, sources), "--namespace", "r1")
    assert [(t, body.data.tolist()) for t, body in topics["/r1/closures"]] == [(2, [500, 20])]
    assert [(t, body.pose.position.z) for t, body in topics["/r1/dock"]] == [
        (k / 10, 2) for k in range(3, 10)
    ]
    assert topics["/r1/bayes_belief/beliefs"]


def test_places_and_the_detectors_own_message_are_there(tmp_path, capsys):
    bag, _ = write_gated_run(tmp_path)
    topics = replay(capsys, bag, write_gated_config(tmp_path))
    kept = {
        t: [(each.marker_id, each.pose.position.x) for each in body.markers] for t, body in topics["/dock"]
    }
    assert (kept[0], kept[4], kept[5]) == ([], [(7, 0.5)], [(7, 0.5)])
    poses = [body for _, body in topics["/bayes_belief/tag/id_7/pose"]]
    assert len({(body.header.stamp.sec, body.header.stamp.nanosec) for body in poses}) == len(poses) > 20
    assert {(body.header.frame_id, round(body.pose.pose.position.x, 3)) for body in poses} == {
        ("camera", 0.5)
    }
    assert 0 < poses[-1].pose.covariance[0] < 0.1
    [marker] = topics["/bayes_belief/tag/markers"][-1][1].detections
    assert (marker.results[0].hypothesis.class_id, marker.bbox.center.position.z) == ("7", pytest.approx(2))
    assert marker.results[0].hypothesis.score > 0.99
    statuses = topics["/bayes_belief/confirmed"][-1][1].status
    assert {s.name: [pair.key for pair in s.values] for s in statuses} == {"tag": ["7"], "loop": ["500:20"]}


def test_an_older_vision_msgs_is_forwarded_as_it_is(tmp_path, capsys):
    msgs, type = write_msg_folders(tmp_path / "msgs", ["vision_msgs-2.0"]), "vision_msgs/msg/Detection3DArray"
    seen = {
        "detections": [{"results": [{"id": "7", "score": 0.9, "pose": {"pose": {"position": {"z": 2}}}}]}]
    }
    messages = [
        ("/detections", type, START + k / 10, seen | {"header": header(START + k / 10)}) for k in range(20)
    ]
    bag = write_bag(tmp_path / "bag", messages, msg_paths=[msgs])
    config = write_config(tmp_path / "c.yaml", sources={"camera": CAMERA | {"forward": {"topic": "out"}}})
    topics = replay(capsys, bag, config)
    assert (topics["/out"][-1][1].detections[0].results[0].id, topics["/bayes_belief/tag/markers"]) == (
        "7",
        [],
    )


def test_snapshots_of_many_hypotheses_are_thinned_but_end_with_the_end_state(tmp_path, capsys):
    bag = write_bag(tmp_path / "bag", frames(lambda k: [7] * (k > 90), 101))
    config = write_config(tmp_path / "c.yaml", {"tag": {"kind": "marker", "ids": list(range(200))}})
    topics = replay(capsys, bag, config)
    assert (len(topics["/bayes_belief/updates"]), len(topics["/bayes_belief/beliefs"])) == (101, 3)
    t, last = topics["/bayes_belief/beliefs"][-1]
    assert (t, last.status[0].message, len(last.status[0].values)) == (10, "1 confirmed", 200)


def test_it_replaces_no_folder(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    replay(capsys, bag, config)
    for target, message in ((tmp_path / "out", "already exists"), (bag, "would replace an input")):
        status, _, err = command(capsys, "replay", bag, "--config", config, "--bag-out", target)
        assert status == 2
        assert message in err
