"""`bayes-belief replay`, as a user runs it."""

import fcntl
import itertools
import json
import os
import pty
import random
import struct
import subprocess
import sys
import termios
from collections import Counter

import pytest

from bayes_belief.bags import mcap, reader
from bayes_belief.bags.encode import serialize
from bayes_belief.bags.storage import zstd
from bayes_belief.cli.main import main
from bayes_belief.config.load import make_config
from bayes_belief.replay.run import Replay
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.configs import marker_settings, plain_settings, replay_rows, write_config
from support.runs import START, command, write_run
from support.stand_ins import CLOSURE, TAG_FIELDS, TAGS, closure, tags


def flicker(count, seed=0):
    chance = random.Random(seed)
    seen = [
        [id for id in range(5) if chance.random() < (0.8 if (i // 70 + id) % 3 else 0.05)]
        for i in range(count)
    ]
    return [
        ("/detections", APRILTAGS, 10 + i / 30, apriltags(10 + i / 30, ids)) for i, ids in enumerate(seen)
    ]


@pytest.fixture
def replay(tmp_path, capsys):
    def run(bag, settings, *options):
        config = write_config(tmp_path / "config.yaml", settings)
        status = main(["replay", str(bag), "--config", str(config), *map(str, options)])
        return status, *capsys.readouterr()

    return run


def test_two_replays_give_the_same_bytes_whatever_the_hash_seed(tmp_path):
    settings = marker_settings()
    settings["sources"]["voter"] = {"belief": "tag", "topic": "detections", "vote": [2, 3]}
    bag, config = write_bag(tmp_path / "run", flicker(300)), write_config(tmp_path / "c.yaml", settings)
    words = [
        sys.executable,
        "-m",
        "bayes_belief",
        "replay",
        bag,
        "--config",
        config,
        "--json",
        "--csv",
        "/dev/stdout",
    ]
    first, second = (
        subprocess.check_output(words, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second
    assert first.startswith(b"time,belief,hypothesis,probability,confirmed\n10.000000,tag,")


@pytest.mark.parametrize("source", [{}, {"frame_period": 1 / 30}])
def test_a_bags_first_half_gives_the_first_rows(tmp_path, source):
    messages = [message for i, message in enumerate(flicker(600)) if not 200 < i < 260]
    whole = replay_rows(write_bag(tmp_path / "whole", messages), marker_settings(source=source))
    half = replay_rows(write_bag(tmp_path / "half", messages[:270]), marker_settings(source=source))
    assert len(half) > 1000
    assert half == whole[: len(half)]


def test_the_summaries(tmp_path, replay):
    bag = write_bag(tmp_path / "run", [("/detections", APRILTAGS, t, apriltags(t, [7])) for t in (1, 1.5, 2)])
    summary = json.loads(replay(bag, plain_settings({"ids": [9]}), "--json")[1])
    assert (summary["sources"]["camera"]["messages"], summary["beliefs"]["tag"]["confirmed"]) == (3, ["7"])
    status, text, errors = replay(bag, plain_settings({"ids": [9]}))
    assert (status, errors) == (0, "")
    assert "3 messages, 2.0 Hz" in text
    assert "7  confirmed at 1.00 s" in text
    assert "never confirmed, with the last probability: 9 (0.0005772)" in text


def test_the_end_state_leads_and_a_truth_is_scored_with_no_report(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    (truth := tmp_path / "truth.csv").write_text(f"hypothesis,start,end\n7,{START + 3},{START + 8}\n")
    words = "replay", bag, "--config", config, "--truth", truth
    text = command(capsys, *words)[1]
    assert (
        "(marker): 0 confirmed at the end, 1 released\n  7  released at 9.40 s, first confirmed at 3.60 s"
        in text
    )
    assert "belief tag against the truth" in text
    summary = json.loads(command(capsys, *words, "--json")[1])
    assert summary["beliefs"]["loop"]["released"] == {"700:300": 8}
    assert summary["truth"]["tag"]["dropouts"] == {"raw": 2, "belief": 0}


def test_a_misfitting_layout_is_refused_whatever_the_last_error(tmp_path, replay):
    contents = [serialize(CLOSURE, closure(1.0, 7, 0)) + bytes(8)] * 3 + [closure(1.1, "nan", 0)]
    messages = [("/detections", CLOSURE, 1.0, content) for content in contents]
    bag = write_bag(tmp_path / "run", messages, "sqlite3", definitions=False)
    status, _, errors = replay(bag, plain_settings(source={"fields": {"id": "point.x"}}))
    assert (status, "do not fit the layout" in errors, "3 of 4 messages" in errors) == (2, True, True)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    bag, config = (
        write_bag(tmp_path / "run", flicker(30)),
        write_config(tmp_path / "c.yaml", marker_settings()),
    )
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run(
        [sys.executable, "-m", "bayes_belief", "replay", bag, "--config", config], stderr=theirs, check=True
    )
    assert b"0/30" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"fields": {"id": "detections[].idd"}}, "sources.camera.fields.id: 'detections[].idd'"),
        ({"fields": {"id": "detections[]"}}, "add one of its fields: family, id"),
        ({"topic": "tags"}, "none of the configured topics (/tags); it has /detections"),
        ({"type": "std_msgs/String"}, "has the type apriltag_msgs/msg/AprilTagDetectionArray, not std_msgs"),
        ({"forward": {"topic": "out", "id": 7}}, "forward.tf_frame"),
        ({"forward": {"topic": "detections", "id": 7}}, "one of the node's own inputs"),
        ({"detection_rate": 80}, "write 0.8"),
    ],
)
def test_bad_input_is_exit_2_and_one_line_and_writes_nothing(tmp_path, replay, source, words):
    (table := tmp_path / "out.csv").write_text("precious")
    status, text, errors = replay(
        write_bag(tmp_path / "run", flicker(3)), marker_settings(source=source), "--csv", table
    )
    assert (status, text, errors.count("\n")) == (2, "", 1)
    assert words in errors
    assert table.read_text() == "precious"


def test_an_output_never_replaces_an_input(tmp_path, replay):
    bag = write_bag(tmp_path / "run", flicker(3))
    for target in (tmp_path / "config.yaml", bag / "run.mcap", bag / "metadata.yaml"):
        status, _, errors = replay(bag, marker_settings(), "--csv", target)
        assert (status, "would replace an input" in errors) == (2, True)


def test_namespaces_and_missing_topics(tmp_path, replay):
    bag = write_bag(tmp_path / "run", [("/rover" + topic, *rest) for topic, *rest in flicker(3)])
    settings = marker_settings({"prior_topic": "context"})
    assert "try --namespace /rover" in replay(bag, settings)[2]
    status, _, errors = replay(bag, settings, "--namespace", "rover")
    assert (status, "warning" in errors, "lacks /rover/context" in errors) == (0, True, True)


def test_malformed_messages_and_nan_are_counted_and_skipped(tmp_path, replay):
    contents = [closure(1.0, 7, 0), b"\0\1\0\0junk", closure(1.1, "nan", 0), closure(1.2, 7, 0)]
    bag = write_bag(tmp_path / "run", [("/detections", CLOSURE, 1.0, content) for content in contents])
    status, text, errors = replay(bag, plain_settings(source={"fields": {"id": "point.x"}}), "--json")
    summary = json.loads(text)
    assert (status, summary["sources"]["camera"]["bad"], errors.count("\n")) == (0, 2, 1)
    assert summary["beliefs"]["tag"]["probabilities"] == {"7": pytest.approx(64 / 83)}


def test_ids_stay_text_in_the_csv(tmp_path):
    ids = ["=1+1", 'a,"b"', "-3", "@x", "é;ü"]
    bag = write_bag(tmp_path / "run", [("/detections", TAGS, 1.0, tags(1.0, ids))])
    rows = replay_rows(bag, marker_settings(source={"fields": TAG_FIELDS}))
    assert [row["hypothesis"] for row in rows] == ["'=1+1", 'a,"b"', "-3", "'@x", "é;ü"]


def test_a_pause_in_a_recorded_simulation_is_no_silence(tmp_path):
    messages = []
    for i in range(60):
        t, wall = 1 + i / 30, 1000 + i / 30 + 20 * (i > 30)
        messages += [("/clock", "rosgraph_msgs/msg/Clock", wall, {"clock": header(t)["stamp"]})]
        messages += [("/detections", APRILTAGS, wall, apriltags(t, [7]))]
    rows = replay_rows(write_bag(tmp_path / "run", messages), marker_settings(use_sim_time=True))
    assert (len(rows), {row["confirmed"] for row in rows[15:]}) == (60, {"1"})


@pytest.mark.parametrize(
    ("bag", "topics", "ids"),
    [
        ("tagslam10.bag", ["/pg_17274483/tags"], 81),
        ("tagslam11.bag", ["/fla/ovc_node/left/tags", "/fla/ovc_node/right/tags"], 21),
    ],
)
def test_real_apriltags_with_default_settings(shared_data, bag, topics, ids):
    sources = {f"s{i}": {"belief": "tag", "topic": topic} for i, topic in enumerate(topics)}
    config = make_config({"beliefs": {"tag": {"kind": "marker"}}, "sources": sources})
    with Replay(shared_data / "ros1" / bag, config) as run:
        seen = Counter(u.hypothesis for result in run.steps() for u in result.updates if u.outcome == "hit")
    confirmed = run.ever_confirmed("tag").keys()
    assert len(seen) == ids
    assert {id for id, count in seen.items() if count >= 30} <= confirmed
    assert not {id for id, count in seen.items() if count == 1} & confirmed


def test_a_real_turtlebot_with_default_settings(shared_data, replay):
    folder = shared_data / "turtlebot3"
    settings = marker_settings(source={"topic": "camera/landmarks", "fields": {"id": "landmarks[].id"}})
    assert "--msg-path" in replay(folder / "run", settings)[2]
    summary = json.loads(replay(folder / "run", settings, "--json", "--msg-path", folder / "msgs")[1])
    assert sorted(summary["beliefs"]["tag"]["confirmed"]) == list("012345")


def test_a_compressed_file_that_unpacks_past_the_limit_is_refused(tmp_path, replay, monkeypatch):
    monkeypatch.setattr(reader, "MAX_UNPACKED_FILE", 1_000_000)
    (bag := tmp_path / "run.mcap.zstd").write_bytes(zstd().compress(mcap.MAGIC + bytes(3_000_000)))
    status, _, errors = replay(bag, marker_settings())
    assert status == 2
    assert "unpacks to over 1,000,000 bytes" in errors


def test_an_output_inside_another_is_refused_before_either_is_written(tmp_path, replay):
    bag, table = write_bag(tmp_path / "run", flicker(3)), tmp_path / "a"
    status, _, errors = replay(bag, marker_settings(), "--csv", table, "--report", table / "x.html")
    assert (status, "lies inside another output" in errors, table.exists()) == (2, True, False)


def test_with_no_detection_at_all_time_counts_from_the_first_inferred_frame(tmp_path):
    frames = [
        ("/info", "sensor_msgs/msg/CameraInfo", 900.0 + i, {"header": header(50 + i)}) for i in range(4)
    ]
    bag = write_bag(tmp_path / "run", [*frames, ("/detections", TAGS, 904.0, b"")])
    settings = marker_settings(source={"frame_topic": "info", "fields": TAG_FIELDS})
    with Replay(bag, make_config(settings)) as run:
        list(itertools.islice(run.steps(), len(frames)))
        assert run.start == 50
