"""The messages that go out on every frame: DiagnosticArray, and the PoseStamped of a gate.

They are the only ones that are serialized directly. Most of their text repeats, and messages/serialize.py
takes several times as long over them.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from bayes_belief.messages.serialize import CDR_HEADER
from bayes_belief.types import ForwardedPose, Update

_pack_count = struct.Struct("<I").pack
_pack_start = struct.Struct("<4siII4xI").pack  # the header, the stamp, an empty frame_id and the count
_pack_stamp = struct.Struct("<4siI").pack  # the header and the stamp
_pack_pose = struct.Struct("<7d").pack
_LENGTHS = [_pack_count(length + 1) for length in range(32)]  # of a number's text, with its final zero
_PADDING = [bytes(4 - length % 4) for length in range(32)]  # a text's final zero, up to a multiple of four


class Status(NamedTuple):
    """A DiagnosticStatus. Numbers stand alone in their values, so that plotters can read them."""

    name: str
    message: str
    values: Sequence[tuple[str, str | int | float]]
    level: int = 0
    hardware_id: str = ""


def diagnostic_array(stamp: dict[str, int], statuses: Iterable[Status]) -> bytes:
    statuses = list(statuses)
    data = bytearray(_pack_start(CDR_HEADER, stamp["sec"], stamp["nanosec"], 1, len(statuses)))
    for name, message, values, level, hardware_id in statuses:
        data.append(level)
        data += bytes(-len(data) % 4) + _strings(name, message, hardware_id) + _pack_count(len(values))
        length = 3
        for key, value in values:
            text = b"%.12g" % value if isinstance(value, float) else str(value).encode()
            length = len(text)
            data += _strings(key) + _pack_count(length + 1) + text + _PADDING[length % 4]
        del data[len(data) - 3 + length % 4 :]  # the next level is a byte, which needs no alignment
    return bytes(data)


def update_array(stamp: dict[str, int], updates: Sequence[Update]) -> bytes:
    """Return a message of `~/updates`. Only three numbers of a status differ from frame to frame."""
    parts = [_pack_start(CDR_HEADER, stamp["sec"], stamp["nanosec"], 1, len(updates)), bytes(4)]
    for _, belief, hypothesis, posterior, confirmed, decision, source, outcome, prior, true, false in updates:
        head, middle = _fixed_parts(belief, decision or outcome, hypothesis, confirmed, source)
        first, second = b"%.12g" % posterior, b"%.12g" % prior
        m, n = len(first), len(second)
        ending = _ending(true / false if false else inf)
        parts += head, _LENGTHS[m], first, _PADDING[m], middle, _LENGTHS[n], second, _PADDING[n], ending
    parts[-1] = parts[-1].rstrip(b"\0") + b"\0"
    return b"".join(parts)


def serialize_pose_stamped(message: ForwardedPose) -> bytes:
    sec, nanosec, frame_id, pose = message
    frame_field = _strings(frame_id)
    padding = bytes(len(frame_field) % 8)  # the stamp ends on a multiple of eight
    return _pack_stamp(CDR_HEADER, sec, nanosec) + frame_field + padding + _pack_pose(*pose)


@lru_cache(maxsize=4096)
def _fixed_parts(belief: str, message: str, name: str, confirmed: bool, source: str) -> tuple[bytes, bytes]:
    """Return the bytes of a status before its probability, and those from there to its prior."""
    head = _strings(belief, message, "") + _pack_count(6) + _strings("hypothesis", name, "probability")
    return head, _strings("confirmed", str(int(confirmed)), "source", source, "prior")


@lru_cache(maxsize=256)
def _ending(ratio: float) -> bytes:
    """Return the last pair of a status, and the next status's level, which is zero."""
    text = b"%.12g" % ratio
    return _strings("likelihood_ratio") + _LENGTHS[len(text)] + text + b"\0" + _PADDING[len(text) + 1]


@lru_cache(maxsize=4096)
def _strings(*texts: str) -> bytes:
    encoded = (text.encode() for text in texts)
    return b"".join(_pack_count(len(data) + 1) + data + _PADDING[len(data) % 4] for data in encoded)
