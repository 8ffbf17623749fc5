import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1

from bayes_belief.bags import mcap
from bayes_belief.bags.reader import Bag
from bayes_belief.bags.storage import zstd
from bayes_belief.errors import InputError
from support.bags import write_bag

STRING = "std_msgs/msg/String"
KINDS = [
    ("mcap", None),
    ("mcap", "storage"),
    ("mcap", "file"),
    ("mcap", "message"),
    ("sqlite3", None),
    ("sqlite3", "file"),
    ("sqlite3", "message"),
    ("ros1", None),
    ("ros1", "lz4"),
    ("ros1", "bz2"),
]
STORAGE_COUNTS = {
    "humble_talker_sqlite3": ("/topic", 10),
    "rolling_talker_mcap": ("/topic", 10),
    "rolling_rewriter_a_mcap": ("/b_basictypes", 50),
    "humble_zstd_file": ("/topic", 383),
    "humble_zstd_message": ("/topic", 369),
    "rolling_split_mcap": ("/AAA", 804),
    "rolling_split_sqlite3": ("/AAA", 804),
    "humble_zstd_file_no_metadata": ("/topic", 383),
    "rolling_no_metadata_mcap": ("/chatter", 3177),
    "rolling_no_metadata_sqlite3": ("/chatter", 3177),
    "jazzy_service_events_mcap": ("/test_topic1", 1),
    "jazzy_bare_topics_and_services.db3": ("/parameter_events", 7),
    "rolling_seek_mcap": ("/topic1", 5),
}


def read(path, topics=None):
    with Bag(path) as bag:
        return list(bag.messages(bag.topics if topics is None else topics)), bag.warnings


def payload(index, size=8):
    return b"\0\1\0\0" + random.Random(index).randbytes(size)


def record(path, messages, storage="mcap", compression=None):
    rows = [(topic, STRING, time / 1e9, data) for topic, time, data in messages]
    return write_bag(path, rows, storage, compression=compression)


def record_mcap(path, messages, **options):
    """Through the `mcap` package, which has more ways to lay a file out than rosbags."""
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 500, **options})
        writer.start("ros2")
        schema = writer.register_schema(STRING, "ros2msg", b"string data")
        channels = {}
        for topic, time, data in messages:
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def steady(count, size=8):
    return [("/b" if i % 2 else "/a", 10**9 + i, payload(i, size)) for i in range(count)]


def shuffled(count, size=8):
    times = random.Random(1)
    return [(topic, 10**9 + times.randrange(40), data) for topic, _, data in steady(count, size)]


def by_time(messages):
    return sorted(messages, key=lambda message: message[1])


def only_file(path):
    """The storage file, with the metadata gone as after a kill."""
    if path.is_file():
        return path
    (path / "metadata.yaml").unlink()
    [file] = path.iterdir()
    return file


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_messages_come_by_time_and_ties_keep_their_order(tmp_path, storage, compression):
    messages = shuffled(150, size=15_000)  # several chunks, which overlap in time
    path = record(tmp_path / "run", messages, storage, compression)
    assert read(path) == (by_time(messages), [])
    assert read(path, ["/b", "/absent"]) == ([m for m in by_time(messages) if m[0] == "/b"], [])
    assert read(path, []) == ([], [])
    with Bag(path) as bag:
        assert bag.end_ns == by_time(messages)[-1][1]
        topic = bag.topics["/a"]
        assert (topic.type, topic.count, topic.definition.strip()) == (STRING, 75, "string data")
        assert topic.encoding == ("ros1" if storage == "ros1" else "cdr")
        assert set(bag.files) == ({path} if path.is_file() else set(path.iterdir()))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.LZ4},
        {"use_chunking": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"repeat_channels": False, "repeat_schemas": False},
        {"repeat_schemas": False},
        {"use_statistics": False},
    ],
    ids=str,
)
def test_every_layout_of_an_mcap_file(tmp_path, monkeypatch, options):
    monkeypatch.setattr(mcap, "BLOCK_SIZE", 300)
    messages = shuffled(200)
    assert read(record_mcap(tmp_path / "a.mcap", messages, **options)) == (by_time(messages), [])


@pytest.mark.parametrize("name", STORAGE_COUNTS)
def test_bags_of_rosbag2(shared_data, name):
    topic, count = STORAGE_COUNTS[name]
    messages, warnings = read(shared_data / "storage" / name, [topic])
    assert (len(messages), warnings) == (count, [])
    assert all(data[:2] == b"\0\1" for _, _, data in messages)


@pytest.mark.parametrize(
    ("name", "words"),
    [("rolling_empty_sqlite3", "holds no messages"), ("humble_wrong_rmw_sqlite3", "format 'wrong_format'")],
)
def test_unusable_bags_of_rosbag2(shared_data, name, words):
    with pytest.raises(InputError, match=words):
        Bag(shared_data / "storage" / name)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_split_bag_with_no_metadata_is_read_in_order(tmp_path, storage):
    messages = [("/a", 10**9 + i // 3, payload(i)) for i in range(24)]  # ties span the files
    (tmp_path / "run").mkdir()
    for part in range(12):
        file = only_file(record(tmp_path / f"run_{part}.bag", messages[2 * part : 2 * part + 2], storage))
        file.rename(tmp_path / "run" / f"run_{part}{file.suffix}")
    assert read(tmp_path / "run") == (messages, [])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_count_that_differs_is_reported(tmp_path, storage):
    path = record(tmp_path / "run", steady(10), storage)
    metadata = path / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("message_count: 5", "message_count: 6"))
    assert read(path, ["/a"])[1] == [f"{path} lists 6 messages on /a, but 5 were read"]


def test_metadata_that_disagrees_with_the_folder(tmp_path):
    path = record(tmp_path / "run", steady(10))
    assert read(path / "metadata.yaml") == (steady(10), [])
    shutil.copy(path / "run.mcap", path / "other.mcap")
    assert read(path) == (steady(10), [f"{path}/metadata.yaml does not list other.mcap, which was not read"])
    (path / "run.mcap").unlink()
    assert read(path) == (steady(10), [f"{path}/metadata.yaml lists files that are missing: run.mcap"])


@pytest.mark.parametrize(
    "text", [b"", b"a: [", b"\xff\xfe", b"rosbag2_bagfile_information: 3", b"[" * 600], ids=range(5)
)
def test_broken_metadata_costs_only_a_warning(tmp_path, text):
    path = record(tmp_path / "run", steady(10))
    (path / "metadata.yaml").write_bytes(text)
    messages, [warning] = read(path)
    assert messages == steady(10)
    assert "read the storage files without it" in warning


@pytest.mark.parametrize("share", [0.35, 0.6, 0.9])
@pytest.mark.parametrize(("storage", "compression"), [kind for kind in KINDS if kind[1] != "bz2"])
def test_a_cut_file_is_read_up_to_the_cut(tmp_path, storage, compression, share):
    messages = steady(1500, size=1500)
    file = only_file(record(tmp_path / "run", messages, storage, compression))
    os.truncate(file, int(file.stat().st_size * share))
    found, warnings = read(file)
    assert found == messages[: len(found)]
    assert len(found) > (share - 0.08) * len(messages)
    assert "cut short" in warnings[0]
    with Bag(file) as bag:
        assert bag.end_ns == found[-1][1]


@pytest.mark.parametrize("size", [0, 4040, 4060, 9000, 70_000])
def test_payloads_of_any_size_are_rescued_from_sqlite3_pages(tmp_path, size):
    messages = [("/a", i * 300**i, payload(i, size + i)) for i in range(6)] + steady(30, size)
    file = only_file(record(tmp_path / "run", messages, "sqlite3"))
    file.write_bytes(file.read_bytes() + b"half a page")
    assert read(file) == (by_time(messages), [f"{file} was cut short; read the messages before the cut"])


def test_a_ros1_bag_whose_last_chunk_was_never_closed(tmp_path):
    data = bytearray(record(tmp_path / "run.bag", steady(50), "ros1").read_bytes())
    size = data.index(b"size=") + 5
    start = data.index(b"op=\x05", size - 40) + 4
    start = max(start, size + 4)
    length = int.from_bytes(data[size : size + 4], "little")
    for place, width in [(data.index(b"index_pos=") + 10, 8), (size, 4), (start, 4)]:
        data[place : place + width] = bytes(width)
    (tmp_path / "run.bag.active").write_bytes(data[: start + 4 + length - 3])
    messages, [warning] = read(tmp_path / "run.bag.active")
    assert messages == steady(49)
    assert "read the 49 messages before the cut" in warning


def test_rows_left_in_a_write_ahead_log_are_read_and_the_bag_is_untouched(tmp_path):
    file = only_file(record(tmp_path / "run", steady(2), "sqlite3"))
    killed = tmp_path / "killed #1?"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (3, 1, ?, ?)", steady(3)[2][1:])
        shutil.copytree(file.parent, killed)
    before = {file: file.read_bytes() for file in killed.iterdir()}
    messages, [warning] = read(killed)
    assert messages == steady(3)
    assert "was not closed by its recorder" in warning
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


def test_nothing_is_written_beside_a_sqlite3_file(tmp_path):
    file = only_file(record(tmp_path / "run", steady(4), "sqlite3"))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    with Bag(file) as bag:
        for _ in bag.messages(["/a"]):
            assert list(file.parent.iterdir()) == [file]


def test_a_kill_during_compression_leaves_each_message_once(tmp_path):
    file = only_file(record(tmp_path / "run", steady(10), "sqlite3"))
    file.with_name("run.db3.zstd").write_bytes(b"\x28\xb5\x2f\xfd")
    file.with_name("run_1.db3").touch()
    messages, [warning] = read(file.parent)
    assert messages == steady(10)
    assert "run_1.db3 is not a readable bag: it is empty; skipped it" in warning


def test_a_corrupt_chunk_is_skipped_and_unwanted_chunks_are_never_read(tmp_path):
    messages = [("/image", 1, payload(0, 1000)), ("/a", 2, payload(1))]
    path = record_mcap(tmp_path / "a.mcap", messages, compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(payload(0, 1000), payload(2, 1000)))
    assert read(path, ["/a"]) == (messages[1:], [])
    found, warnings = read(path)
    assert found == messages[1:]
    assert "its checksum or its size is wrong" in warnings[0]
    assert "lists 1 messages on /image, but 0 were read" in warnings[1]


def test_a_bad_page_loses_only_its_own_rows(tmp_path):
    messages = steady(2000, size=100)
    file = only_file(record(tmp_path / "run", messages, "sqlite3"))
    data = bytearray(file.read_bytes())
    page = data.index(messages[900][2]) // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    file.write_bytes(data)
    found, [warning] = read(file)
    assert found == [message for message in messages if message[2] in data]
    assert "is damaged" in warning


def test_both_names_of_a_tf_message_are_one_type(tmp_path):
    with rosbag1.Writer(tmp_path / "run.bag") as writer:
        for t, type in enumerate(["tf/msg/tfMessage", "tf2_msgs/msg/TFMessage"], 1):
            writer.write(writer.add_connection("/tf", type, msgdef="int32 a", md5sum="0" * 32), t, bytes(4))
    assert len(read(tmp_path / "run.bag", ["/tf"])[0]) == 2


def test_two_types_on_one_topic_are_refused_only_when_wanted(tmp_path):
    rows = [("/a", STRING, 1, {}), ("/a", "std_msgs/msg/Bool", 2, {}), ("/b", STRING, 3, {})]
    path = write_bag(tmp_path / "run", rows)
    assert len(read(path, ["/b"])[0]) == 1
    with pytest.raises(InputError, match="carries both std_msgs/msg/String and std_msgs/msg/Bool"):
        read(path, ["/a"])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "it is empty"),
        (b"time,id\n1,7\n", "not an MCAP, sqlite3 or ROS 1"),
        (zstd().compress(bytes(10**7)), "what it compresses is not an MCAP"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89MCAP0\r\n", "holds no messages; it was cut short"),
        (b"#ROSBAG V2.0\n\xff\xff\xff\xff", "holds no messages; it was cut short"),
        (b"SQLite format 3\0", "table of topics cannot be read"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_bag(tmp_path, data, words):
    (tmp_path / "run.mcap").write_bytes(data)
    with pytest.raises(InputError, match=words):
        Bag(tmp_path / "run.mcap")


def test_a_path_that_is_no_bag(tmp_path):
    with pytest.raises(InputError, match="there is no bag at"):
        Bag(tmp_path / "absent")
    record(tmp_path / "monday", steady(1))
    with pytest.raises(InputError, match=r"name one of the bags in it: .*monday"):
        Bag(tmp_path)
