"""Reads fields from the first messages of a bag's topics."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bayes_belief.bags.fitting import find_schema
from bayes_belief.bags.reader import Bag
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.geometry.poses import Pose
from bayes_belief.messages.field_reader import make_reader
from bayes_belief.messages.roles import to_seconds
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.names import resolve_topic

SAMPLE_SIZE = 20_000  # messages per topic
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"


class StampedTransform(NamedTuple):
    stamp: float
    parent: str
    child: str
    pose: Pose


@dataclass
class BagSampler:
    """A bag, with the directories that hold further message definitions."""

    bag: Bag
    msg_paths: Sequence[Path]

    def get_schema(self, topic: str) -> MessageSchema:
        return find_schema(self.bag, resolve_topic(topic), self.msg_paths)

    def read_fields(
        self, topic: str, *paths: str, limit: int = SAMPLE_SIZE
    ) -> Iterator[tuple[float, tuple[Any, ...]]]:
        """Yield the log time and the values of `paths` for up to `limit` messages. Errors are skipped."""
        with suppress(InputError):
            read = make_reader(self.get_schema(topic), *paths)
            for _, time_ns, data in islice(self.bag.messages([topic]), limit):
                with suppress(InvalidMessageError):
                    yield time_ns / 1e9, tuple(read(data))

    def sample_values(self, topic: str, path: str) -> list[Any]:
        return [value for _, (value,) in self.read_fields(topic, path, limit=1000)]

    def read_transforms(
        self, topic: str, max_arrival: float = math.inf, limit: int = 50 * SAMPLE_SIZE
    ) -> Iterator[StampedTransform]:
        """Yield the transforms of up to `limit` messages of `topic`, until the log time `max_arrival`."""
        fields = "header.stamp", "header.frame_id", "child_frame_id", "transform"
        for arrival, columns in self.read_fields(
            topic, *(f"transforms[].{name}" for name in fields), limit=limit
        ):
            if arrival > max_arrival:
                return
            for stamp, parent, child, pose in zip(*columns, strict=True):
                yield StampedTransform(
                    to_seconds(stamp), parent.removeprefix("/"), child.removeprefix("/"), pose
                )

    def list_topics(self, *types: str) -> list[str]:
        """Return the names of the topics that have one of `types`, sorted."""
        return sorted(topic.name for topic in self.bag.topics.values() if topic.type in types)
