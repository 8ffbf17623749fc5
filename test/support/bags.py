"""Small bags for tests, written by rosbags. It is imported late, since the live tests run without it."""

import sqlite3
from contextlib import closing
from pathlib import Path

APRILTAGS = "apriltag_msgs/msg/AprilTagDetectionArray"
ROS1_TYPES = {
    "builtin_interfaces/msg/Time": "int32 sec\nuint32 nanosec",
    "std_msgs/msg/Header": "uint32 seq\ntime stamp\nstring frame_id",
}
STANDARD_PACKAGES = {"builtin_interfaces", "std_msgs", "geometry_msgs", "nav_msgs", "sensor_msgs"}


def header(t, frame="camera"):
    sec, nanosec = divmod(round(t * 1e9), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def apriltags(t, ids, family="tag36h11"):
    detections = [{"family": family, "id": id, "decision_margin": 60.0} for id in ids]
    return {"header": header(t), "detections": detections}


def write_bag(path, messages, storage="mcap", definitions=True, msg_paths=(), compression=None):
    """Write (topic, type, seconds, message) tuples in the order given, and return the path.

    A message is a dict, or bytes to store as they are. A ROS 1 bag is one file and always has
    definitions. `compression` is "file", "message" or "storage"; for ROS 1, "bz2" or "lz4".
    """
    from rosbags import rosbag2

    from bayes_belief.bags.encode import encoder_of

    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if storage == "ros1":
        _write_ros1(path, messages, msg_paths, compression)
        return path
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, type, t, message in messages:
            encoder = encoder_of(type, tuple(msg_paths))
            if (topic, type) not in connections:
                connections[topic, type] = writer.add_connection(
                    topic,
                    encoder.type,
                    msgdef=encoder.definition() if definitions else "",
                    rihs01=encoder.store.hash_rihs01(encoder.type),
                )
            data = message if isinstance(message, bytes) else encoder.serialize(message)
            writer.write(connections[topic, type], round(t * 1e9), data)
    if storage == "sqlite3" and not definitions and compression != "file":
        with closing(sqlite3.connect(path / f"{path.name}.db3")) as database:  # as Humble records
            database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    return path


def _write_ros1(path, messages, msg_paths, compression):
    from rosbags import rosbag1
    from rosbags.typesys import get_types_from_msg

    from bayes_belief.bags.definitions import types_of
    from bayes_belief.bags.encode import Encoder
    from bayes_belief.bags.reader import Topic

    old_types = {name: get_types_from_msg(text, name)[name] for name, text in ROS1_TYPES.items()}
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    connections = {}
    with writer:
        for topic, type, t, message in messages:
            if topic not in connections:
                type = Topic.stored(topic, type, "ros1").type
                encoder = Encoder(type, {**types_of(Topic(topic, type), msg_paths)[0], **old_types})
                connections[topic] = encoder, writer.add_connection(topic, type, typestore=encoder.store)
            encoder, connection = connections[topic]
            if not isinstance(message, bytes):
                built = encoder.store.deserialize_cdr(encoder.serialize(message), encoder.type)
                message = encoder.store.serialize_ros1(built, encoder.type)
            writer.write(connection, round(t * 1e9), message)


def write_msg_folders(folder, packages=None):
    """Write shipped definitions as FOLDER/PKG/msg/NAME.msg, and return the folder.

    By default, every package that is not a standard one. "vision_msgs-2.0" names an older version.
    """
    from bayes_belief.bags.definitions import SHIPPED, shipped

    if packages is None:
        packages = {file.stem for file in SHIPPED.glob("*.msg") if "-" not in file.stem} - STANDARD_PACKAGES
    for package in packages:
        for name, text in {**shipped(package.partition("-")[0]), **shipped(package)}.items():
            file = Path(folder) / f"{name}.msg"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text.lstrip())
    return Path(folder)
