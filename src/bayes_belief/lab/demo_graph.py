"""The demo's pose graph: odometry, and a scan matcher that mistakes one corridor for another.

Before the demo begins, the rover has driven down its corridor, through a look-alike 10 m to the right,
and back to the start. The false matches keep pace and agree with each other, as true ones would.
"""

import math
import random
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from bayes_belief.geometry.poses import Pose, compose, compute_relative_pose, make_planar_pose
from bayes_belief.lab.simulator import Frame
from bayes_belief.lab.topics import POSE_GRAPH, Message, encode, stamp_fields

KEYFRAME_SPACING = 0.25  # metres
FIRST_QUERY = 100  # lower keyframes are of the earlier drive
FIRST_LOOK_ALIKE = 60  # the earlier drive's first keyframe in the other corridor
RECOGNISED, MISTAKEN = range(1, 10), range(22, 32)  # keyframes along the corridor
EDGES_IN_A_FRAME = 8  # the rover's publisher queues ten messages
SIGMAS = 0.01, 0.01, 0.003  # of an edge's x, y and yaw


def keyframe_at(x: float) -> int:
    return int(x / KEYFRAME_SPACING)


class ScanMatcher:
    """Sends each edge as a transform from one keyframe to another."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._poses = [make_planar_pose(*pose) for pose in _earlier_drive()]
        self._edges = deque((k - 1, k, self._between(k - 1, k)) for k in range(1, FIRST_QUERY + 1))
        #: Whether each (query, match) that it found is a loop.
        self.truth: dict[tuple[int, int], bool] = {}

    def drive(self, frame: Frame) -> None:
        here, query = keyframe_at(frame.pose.x), len(self._poses)
        if FIRST_QUERY + here < query:
            return
        self._poses.append(make_planar_pose(*frame.true_pose))
        self._edges.append((query - 1, query, self._between(query - 1, query)))
        if here in RECOGNISED or here in MISTAKEN:
            match = here if here in RECOGNISED else FIRST_LOOK_ALIKE + here - MISTAKEN[0]
            self.truth[query, match] = match == here
            self._edges.append((query, match, self._between(query, here)))

    def messages(self, frame: Frame) -> Iterator[Message]:
        for _ in range(min(len(self._edges), EDGES_IN_A_FRAME)):
            start, end, (x, y, _, _, _, z, w) = self._edges.popleft()
            header = {"stamp": stamp_fields(frame.stamp), "frame_id": str(start)}
            transform = {"translation": {"x": x, "y": y}, "rotation": {"z": z, "w": w}}
            yield encode(POSE_GRAPH, {"header": header, "child_frame_id": str(end), "transform": transform})

    def _between(self, start: int, end: int) -> Pose:
        noise = make_planar_pose(*(self._random.gauss(0, sigma) for sigma in SIGMAS))
        return compose(compute_relative_pose(self._poses[start], self._poses[end]), noise)


def _earlier_drive() -> Iterator[tuple[float, float, float]]:
    """Yield x, y and yaw of each keyframe up to FIRST_QUERY."""
    entry = MISTAKEN[0] * KEYFRAME_SPACING
    corners = [  # keyframe, x, y
        (0, 0, 0), (40, 10, 0), (45, 10, -5), (53, 2, -5), (57, 2, -10), (FIRST_LOOK_ALIKE, entry, -10),
        (74, entry + 14 * KEYFRAME_SPACING, -10), (77, 9, -13), (87, -3, -13), (97, -3, 0),
        (FIRST_QUERY, 0, 0),
    ]  # fmt: skip
    for (first, x, y), (last, to_x, to_y) in pairwise(corners):
        for step in range(last - first):
            share = step / (last - first)
            yield x + share * (to_x - x), y + share * (to_y - y), math.atan2(to_y - y, to_x - x)
    yield 0.0, 0.0, 0.0
