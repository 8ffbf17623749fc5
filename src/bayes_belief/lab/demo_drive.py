"""The demo's run: the dock lab's corridor with a worse detector, and a place recogniser beside it."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bayes_belief.lab import corridor
from bayes_belief.lab.demo_graph import FIRST_QUERY, ScanMatcher, keyframe_at
from bayes_belief.lab.labs import DockLab
from bayes_belief.lab.simulator import Flaws, Frame
from bayes_belief.lab.topics import (
    CANDIDATES,
    CHECKS,
    DETECTIONS,
    TAGS,
    Message,
    encode,
    sensor_messages,
    stamp_fields,
)
from bayes_belief.lab.world import Camera, World

GHOST_ID = 23
CHECK_DELAY, RECHECK_DELAY = 2, 22  # frames


class DemoLab(DockLab):
    default_seed, look = 5, corridor.GLIMPSE
    flaws = Flaws(miss_rate=0.15, ghost_ids=(corridor.MARKER_ID, GHOST_ID), false_alarm_rate=0.05)


class PlaceRecogniser:
    """Offers a match for each keyframe, and checks it a little later.

    Most matches are true, and some are anywhere. The second alcove looks so like the first that
    their match even passes its check, until the back end checks it again.
    """

    def __init__(self, world: World, seed: int) -> None:
        self._random = random.Random(seed)
        self._first_alcove, self._second_alcove = (keyframe_at(m.pose.x) for m in world.markers if m.poster)
        self._keyframe = self._frames = 0
        self._checks: defaultdict[int, list[tuple[int, int, bool]]] = defaultdict(list)  # by frame
        #: Whether each (query, match) that it offered is a loop.
        self.truth: dict[tuple[int, int], bool] = {}

    def messages(self, frame: Frame) -> Iterator[Message]:
        self._frames += 1
        for query, match, passed in self._checks.pop(self._frames, ()):
            yield encode(CHECKS, {"header": _header(frame), "point": {"x": query, "y": match, "z": passed}})
        here = keyframe_at(frame.pose.x)
        if here > self._keyframe:
            self._keyframe, query, match = here, FIRST_QUERY + here, self._match(here)
            self.truth[query, match] = match == here
            fooled = here == self._second_alcove
            self._checks[self._frames + CHECK_DELAY].append((query, match, match == here or fooled))
            if fooled:
                self._checks[self._frames + RECHECK_DELAY].append((query, match, False))
            yield encode(CANDIDATES, {"header": _header(frame), "point": {"x": query, "y": match}})

    def _match(self, here: int) -> int:
        if here == self._second_alcove:
            return self._first_alcove
        elsewhere = [other for other in range(keyframe_at(corridor.ROOM_END)) if abs(other - here) > 12]
        return here if self._random.random() < 0.7 else self._random.choice(elsewhere)


def frame_messages(
    frame: Frame, camera: Camera, recogniser: PlaceRecogniser, matcher: ScanMatcher
) -> Iterator[Message]:
    """Yield all that the rover senses, the detections last, in types that every ROS install has."""
    yield from (message for message in sensor_messages(frame, camera) if message.topic != DETECTIONS)
    matcher.drive(frame)
    yield from list(recogniser.messages(frame)) or matcher.messages(frame)  # DDS keeps no order between them
    poses = [
        {"header": {"frame_id": str(seen.id)}, "pose": {"position": {"x": -seen.left, "z": seen.ahead}}}
        for seen in frame.detections
    ]
    yield encode(TAGS, {"header": _header(frame) | {"frame_id": "camera_optical"}, "poses": poses})


def _header(frame: Frame) -> dict[str, Any]:
    return {"stamp": stamp_fields(frame.stamp)}
