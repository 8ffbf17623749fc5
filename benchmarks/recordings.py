"""Generated detections for the benchmarks."""

import random
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import measure  # noqa: F401  (finds `support`)
from bayes_belief.bags.encode import serialize
from support.bags import APRILTAGS, apriltags, write_bag

START = 1_700_000_000.0


def restamped(data: bytes, t: float) -> bytes:
    """Return a serialized message with another stamp in its header."""
    return data[:4] + struct.pack("<iI", *divmod(round(t * 1e9), 10**9)) + data[12:]


@cache
def _template(ids: tuple[int, ...]) -> bytes:
    message, chance = apriltags(1.0, ids), random.Random(0)
    for detection in message["detections"]:
        detection["corners"] = [{"x": chance.uniform(0, 640), "y": chance.uniform(0, 480)} for _ in range(4)]
        detection["homography"] = [chance.random() for _ in range(9)]
    return serialize(APRILTAGS, message)


def tag_frame(t: float, ids: Sequence[int]) -> bytes:
    return restamped(_template(tuple(ids)), t)


def tag_frames(count: int, in_view: int = 8, change_period: int = 300) -> Iterator[tuple[float, bytes]]:
    """Yield frames at 30 Hz with eight of the tags in view. One tag changes every `change_period` frames."""
    chance = random.Random(0)
    for i in range(count):
        ids = sorted(chance.sample([(i // change_period + k) % 40 for k in range(in_view)], 8))
        yield START + i / 30, tag_frame(START + i / 30, ids)


def tag_bag(
    path: Path, count: int, in_view: int = 8, storage: str = "mcap", change_period: int = 300
) -> Path:
    messages = (("/detections", APRILTAGS, t, data) for t, data in tag_frames(count, in_view, change_period))
    return Path(write_bag(path, messages, storage))
