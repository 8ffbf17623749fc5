"""Writing a rosbag2 MCAP bag with its definitions embedded."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags import interfaces as ros
from rosbags.interfaces.typing import Typesdict
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.serde import SerdeError

from bayes_belief.bags.definitions import types_of
from bayes_belief.bags.encode import Encoder
from bayes_belief.bags.storage import Topic
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.files import FOLDER, atomic_write
from bayes_belief.messages.serialize import Message

HEADER = "std_msgs/msg/Header"
NO_LIMIT = ros.QosTime(0, 0)
LATCHED = ros.Qos(
    history=ros.QosHistory.KEEP_LAST,
    depth=1,
    reliability=ros.QosReliability.RELIABLE,
    durability=ros.QosDurability.TRANSIENT_LOCAL,
    deadline=NO_LIMIT,
    lifespan=NO_LIMIT,
    liveliness=ros.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=NO_LIMIT,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """A context manager whose folder appears, whole, only if its block succeeds.

    The same messages under the same folder name give the same bytes. A topic is `latched` if its
    first write says so.
    """

    def __init__(self, path: Path, msg_paths: Sequence[Path] = ()) -> None:
        self._path = Path(path)
        self._msg_paths = tuple(msg_paths)
        self._channels: dict[str, tuple[ros.Connection, Encoder]] = {}

    def __enter__(self) -> "BagWriter":
        with ExitStack() as stack:
            draft = stack.enter_context(atomic_write(self._path, FOLDER))
            self._writer = Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            stack.enter_context(self._writer)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def declare(self, topic: Topic, *, latched: bool = False) -> None:
        """Add a topic, so that it is listed even if no message follows.

        One that has no definition gets the newest that is known.
        """
        encoder = Encoder(topic.type, _without_seq(types_of(topic, self._msg_paths)[0]))
        digest = encoder.store.hash_rihs01(topic.type)
        for other, _ in self._channels.values():
            if other.msgtype == topic.type and other.digest != digest:  # a bag has one definition a type
                raise InputError(f"{topic.name} and {other.topic} hold different versions of {topic.type}")
        connection = self._writer.add_connection(
            topic.name, topic.type, msgdef=encoder.definition(), rihs01=digest,
            offered_qos_profiles=[LATCHED] if latched else [],
        )  # fmt: skip
        self._channels[topic.name] = connection, encoder

    def write(self, topic: Topic, time_ns: int, message: Message | bytes, *, latched: bool = False) -> None:
        """Write a nested dict, or a payload as a bag gave it. ROS 1 is converted, or raises BadMessage."""
        if topic.name not in self._channels:
            self.declare(topic, latched=latched)
        connection, encoder = self._channels[topic.name]
        if connection.msgtype != topic.type:
            raise InputError(
                f"{topic.name} cannot carry both {connection.msgtype} and {topic.type}; rename one"
            )
        if not isinstance(message, bytes):
            message = encoder.serialize(message)
        elif topic.encoding == "ros1":
            try:
                message = bytes(encoder.store.ros1_to_cdr(message, topic.type))
            except (SerdeError, AssertionError, IndexError) as error:
                raise InvalidMessageError(f"a message on {topic.name} does not fit {topic.type}") from error
        self._writer.write(connection, max(time_ns, 0), message)


def _without_seq(types: Typesdict) -> Typesdict:
    """A ROS 1 header loses its `seq` in ROS 2."""
    if HEADER not in types:
        return types
    return {**types, HEADER: ([], [field for field in types[HEADER][1] if field[0] != "seq"])}
