"""A generated run for each kind of belief: its settings, and its messages at 30 Hz."""

import cmath
import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bayes_belief.bags.encode import serialize
from recordings import START, tag_frame
from support.bags import APRILTAGS, header
from support.configs import marker_settings
from support.gates import MARKERS
from support.stand_ins import CLOSURE, closure

POSE = "geometry_msgs/msg/PoseStamped"
VIEW = {"half_angle": 0.6, "far": 6.0}
RING = [(7 * math.cos(i * math.tau / 24), 7 * math.sin(i * math.tau / 24)) for i in range(24)]
Message = tuple[str, str, float, bytes]


class Run(NamedTuple):
    settings: dict[str, object]
    messages: Callable[[int], Iterator[Message]]  # given the number of frames


def drive(frames: int, *, poses: bool = False) -> Iterator[Message]:
    """Circle inside a ring of 24 markers, seeing those ahead four times in five."""
    chance = random.Random(0)
    for i in range(frames):
        t, yaw = START + i / 30, i / 200
        x, y = 5 * math.sin(yaw), -5 * math.cos(yaw)
        turn = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        pose = {"header": header(t, "map"), "pose": {"position": {"x": x, "y": y}, "orientation": turn}}
        offsets = (complex(u - x, v - y) * cmath.rect(1, -yaw) for u, v in RING)
        seen = {
            id: offset
            for id, offset in enumerate(offsets)
            if abs(offset) < 6 and abs(cmath.phase(offset)) < 0.6 and chance.random() < 0.8
        }
        yield "/pose", POSE, t, serialize(POSE, pose)
        if poses:
            facing = {"orientation": turn | {"z": -turn["z"]}}
            spots = {id: {"x": chance.gauss(at.real, 0.01), "y": at.imag} for id, at in seen.items()}
            markers = [{"marker_id": id, "pose": {"position": spot} | facing} for id, spot in spots.items()]
            yield (
                "/detections",
                MARKERS,
                t,
                serialize(MARKERS, {"header": header(t, "base_link"), "markers": markers}),
            )
        else:
            yield "/detections", APRILTAGS, t, tag_frame(t, list(seen))


def candidates(frames: int) -> Iterator[Message]:
    """A tenth belong to true runs, and score lower."""
    chance = random.Random(0)
    for i in range(frames):
        t, true = START + i / 30, i % 200 < 20
        match, score = (
            (i, chance.gauss(0.2, 0.04)) if true else (chance.randrange(900 + i), chance.gauss(0.4, 0.04))
        )
        yield "/detections", CLOSURE, t, serialize(CLOSURE, closure(t, 1000 + i, match, score))


def ranges(frames: int) -> Iterator[Message]:
    chance = random.Random(0)
    for i in range(frames):
        t = START + i / 30
        yield "/detections", CLOSURE, t, serialize(CLOSURE, closure(t, chance.gauss(i // 900 % 8, 0.5), 0))


def landmarks(count: int) -> dict[str, object]:
    """The ring, and as many more as it takes, which the robot never sees."""
    x, y = zip(*RING, *((100.0 + i % 40 * 3, i // 40 * 3.0) for i in range(count - len(RING))), strict=True)
    return marker_settings(
        {"kind": "landmark", "ids": list(range(count)), "x": x, "y": y}, {"view": VIEW}, **_POSED
    )


_GRID = {"kind": "search", "grid": {"origin": [-25.0, -25.0], "resolution": 0.25, "size": [200, 200]}}
_SCORED = {"fields": {"query": "point.x", "match": "point.y", "score": "point.z"}, "max_score": 0.3}
_GAUSSIAN = {"fields": {"reading": "point.x"}, "means": [float(i) for i in range(8)], "sigma": 0.5}
_POSED = {"pose": {"topic": "pose"}}

RUNS = {
    "marker": Run(marker_settings(), drive),
    "gate": Run(
        marker_settings(source={"forward": {"topic": "believed"}}, **_POSED), partial(drive, poses=True)
    ),
    "landmark": Run(landmarks(24), drive),
    "large_map": Run(landmarks(1000), drive),
    "loop_closure": Run(marker_settings({"kind": "loop_closure"}, _SCORED), candidates),
    "one_of": Run(
        marker_settings({"kind": "one_of", "ids": list("abcdefgh"), "memory": 30.0}, _GAUSSIAN), ranges
    ),
    "search": Run(marker_settings(_GRID, {"view": VIEW, "id": 99}, **_POSED), drive),
}
