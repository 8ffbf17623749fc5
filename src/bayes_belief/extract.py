"""Copying what a replay reads of a bag into a small bag that replays the same."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.reader import Topic
from bayes_belief.bags.writer import BagWriter
from bayes_belief.errors import InvalidMessageError
from bayes_belief.inputs.statistics import TopicStatistics
from bayes_belief.messages.field_reader import make_reader
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.replay.run import Replay
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.settings.sources import SourceConfig

#: A replay lets time run to the bag's end, so one empty message marks it.
END_TOPIC = "/bayes_belief/end_of_recording"

LARGE_TYPES = {f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "PointCloud2", "LaserScan")}

Reducer = Callable[[bytes], dict[str, Any]]


def extract(replay: Replay, output: Path) -> Counter[str]:
    """Write the bag, and return how many messages each topic has."""
    bag, subscriptions = replay.bag, replay.tracker.subscriptions
    guessed = [
        subscription
        for topic, subscription in subscriptions.items()
        if subscription.schema and not bag.topics[topic].definition
    ]
    if any(subscription.has_role("source") and not subscription.has_images for subscription in guessed):
        replay.run()  # refuses bytes that do not fit, before a wrong definition is embedded beside them
    counts = Counter(dict.fromkeys(replay.topics, 0))
    with BagWriter(output, replay.msg_paths) as writer:
        copiers = {topic: _copier(replay, topic, writer) for topic in replay.topics}
        time = 0
        for topic, time, data in bag.messages(replay.topics, progress=True):
            try:
                copiers[topic](time, data)
            except InvalidMessageError:  # it stays a bad message, and takes no room
                writer.write(Topic(topic, bag.topics[topic].type), time, b"")
            counts[topic] += 1
        if time < bag.end_ns:
            writer.write(Topic(END_TOPIC, "std_msgs/msg/Empty"), bag.end_ns, {})
    return counts


def _copier(replay: Replay, name: str, writer: BagWriter) -> Callable[[int, bytes], None]:
    """Declare a topic, and return the function that writes each of its messages."""
    subscription, topic = replay.tracker.subscriptions.get(name), replay.defined_topic(name)
    sources = (
        [replay.tracker.config.sources[each] for each in subscription.source_names] if subscription else []
    )
    latched = bool(subscription and subscription.has_role("tf_static"))
    cameras = [source for source in sources if isinstance(source, DetectorConfig) and source.dictionary]
    if topic.type in LARGE_TYPES and len(cameras) == len(sources):
        reduce = _header_only(schema := get_schemas(topic, replay.msg_paths)[0])
        if sources:
            reduce = _markers_only(schema, cameras, replay.tracker.sources[sources[0].name].statistics)
        writer.declare(standard := Topic(name, topic.type))
        return lambda time, data: writer.write(standard, time, reduce(data))
    if topic.encoding == "ros1" and _any_reads_seq(replay.tracker.config.sources.values()):
        # Under another name, a ROS 1 header keeps its `seq` in ROS 2.
        topic = topic._replace(
            definition=re.sub(r"(?<![\w/])(std_msgs/)?Header\b", "ros1/Header", topic.definition)
        )
    writer.declare(topic, latched=latched)
    return partial(writer.write, topic)


def _any_reads_seq(sources: Iterable[SourceConfig]) -> bool:
    return any(re.search(r"\bseq\b", path or "") for source in sources for path in astuple(source.fields))


def _header(stamp: tuple[int, int], frame: str) -> dict[str, Any]:
    return {"header": {"stamp": {"sec": stamp[0], "nanosec": stamp[1]}, "frame_id": frame}}


def _header_only(schema: MessageSchema) -> Reducer:
    """For a topic that only announces frames or triggers looks."""
    read = make_reader(schema, "header.stamp", "header.frame_id")
    return lambda data: _header(*read(data))


def _markers_only(
    schema: MessageSchema, sources: list[DetectorConfig], statistics: TopicStatistics
) -> Reducer:
    """For images that sources search: each dictionary's markers take the place of the pixels."""
    from bayes_belief.messages import cameras, images, stored_markers  # loads OpenCV

    detectors = {d.dictionary: d for d in (images.ImageDetector(s.dictionary or "") for s in sources)}
    read, encoding = cameras.compile_image_reader(schema), cameras.IMAGE_FIELDS[schema.name][0]

    def reduce(data: bytes) -> dict[str, Any]:
        stamp, frame, *picture = read(data)
        try:
            found = {name: cameras.detect_markers(detector, picture) for name, detector in detectors.items()}
        except (
            InvalidMessageError
        ) as error:  # with no pixels it is as bad, and its stamp still announces a frame
            statistics.record_invalid_message(error)
            return _header(stamp, frame)
        return _header(stamp, frame) | {
            encoding: stored_markers.STORED_ENCODING,
            "data": stored_markers.serialize_markers(found),
        }

    return reduce
