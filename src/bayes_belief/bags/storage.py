"""What every storage format shares: topics, segments of messages in time order, and decompression."""

import heapq
import struct
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

#: The most bytes that one chunk or message may unpack to.
MAX_UNPACKED = 1 << 30

#: Topic name, log time in nanoseconds, payload.
RawMessage = tuple[str, int, bytes]

log_time = itemgetter(1)


class Topic(NamedTuple):
    """One topic of a bag."""

    name: str  # with a leading slash
    type: str  # "pkg/msg/Name"
    encoding: str = "cdr"  # or "ros1"; any other cannot be read
    definition: str = ""  # as stored; empty if the bag carries none
    count: int | None = None  # type: ignore[assignment]  # as the bag lists it

    @classmethod
    def stored(cls, name: str, type: str, encoding: str, definition: str = "") -> "Topic":
        """A topic as a recorder wrote it, perhaps without the leading slash or the `/msg/`."""
        if type.count("/") == 1:
            type = type.replace("/", "/msg/")
        if type == "tf/msg/tfMessage":  # its name before tf2; one ROS 1 topic may carry both
            type = "tf2_msgs/msg/TFMessage"
        return cls("/" + name.lstrip("/"), type, encoding, definition)


class DamagedData(Exception):
    """Part of a storage file cannot be read. The text says why."""


#: What reading bytes that are not as their format says can raise.
FORMAT_ERRORS = (DamagedData, struct.error, UnicodeDecodeError, KeyError, OverflowError)


class Segment(NamedTuple):
    """Messages in time order, from `start` to `end`, which are read only when iterated."""

    start: int
    end: int
    messages: Iterable[RawMessage]


class Storage(ABC):
    """One storage file. Its format numbers the channels; several may carry one topic."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path = path
        self.warn = warn
        self.channels: dict[int, Topic] = {}
        self.counts: dict[int, int] | None = None  # by channel, where the file tells
        self.empty = False

    @abstractmethod
    def segments(self, wanted: dict[int, str]) -> list[Segment]:
        """The messages of the wanted channels, under the topic names given, in file order."""

    @abstractmethod
    def end(self) -> int:
        """The log time of the last message, or 0."""

    def wanted(self, topics: Collection[str]) -> dict[int, str]:
        """The channels that carry these topics."""
        return {channel: topic.name for channel, topic in self.channels.items() if topic.name in topics}


def in_order(segments: Sequence[Segment]) -> Iterator[RawMessage]:
    """Merge segments by log time; ties keep the order given. Only segments that overlap are open together."""
    groups: list[list[int]] = []
    reach = 0
    for index in sorted(range(len(segments)), key=lambda i: segments[i].start):
        segment = segments[index]
        if groups and segment.start <= reach:
            groups[-1].append(index)
            reach = max(reach, segment.end)
        else:
            groups.append([index])
            reach = segment.end
    return chain.from_iterable(_merged([segments[i] for i in sorted(group)]) for group in groups)


def _merged(segments: list[Segment]) -> Iterable[RawMessage]:
    if len(segments) == 1:
        return segments[0].messages
    # A nameless placeholder leads each segment, so that the merge reads it only on reaching its start.
    led = (chain([("", segment.start, b"")], segment.messages) for segment in segments)
    return filter(itemgetter(0), heapq.merge(*led, key=log_time))


def zstd() -> Any:
    """The zstd module, which joined the standard library in Python 3.14."""
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def decompress(data: bytes, compression: str, size: int = MAX_UNPACKED) -> bytes:
    """Decompress up to `size` bytes. Data that was cut short gives as much as it holds."""
    if compression in ("", "none"):
        return data
    if size > MAX_UNPACKED:
        raise DamagedData(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes")
    if compression == "zstd":
        decompressor, error = zstd().ZstdDecompressor, zstd().ZstdError
    elif compression == "lz4":
        decompressor, error = import_module("lz4.frame").LZ4FrameDecompressor, RuntimeError
    elif compression == "bz2":
        decompressor, error = import_module("bz2").BZ2Decompressor, OSError
    else:
        raise DamagedData(f"its compression, {compression[:20]!r}, is unknown")
    try:
        return bytes(decompressor().decompress(data, size))
    except error as cause:
        raise DamagedData(f"its {compression} data is corrupt") from cause
