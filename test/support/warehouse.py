"""A seeded warehouse: tags on the faces of racks, and a robot whose camera cannot see through them.

Aisle n runs along x at y = n * pitch. Positions are complex numbers, x + iy.
"""

import cmath
import math
import random
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from support.bags import header, write_bag

START = 1_700_000_000.0
OPTICAL_MOUNT = (0.0, 0.0, 0.3, -0.5, 0.5, -0.5, 0.5)
_UPRIGHT_TAG = (0.0, 0.0, 0.5, 0.5, 0.5, 0.5, 0.5)  # z along the planar heading, y up
_TURN_RATE, _MAX_INCIDENCE = 0.8, math.radians(80)


class Tag(NamedTuple):
    position: complex
    facing: float


class Frame(NamedTuple):
    timestamp: float
    robot: tuple[float, float, float]  # as the localisation reports it
    ids: list[int]
    poses: list[tuple[float, ...]]  # in the camera's optical frame


@dataclass
class Warehouse:
    seed: int = 0
    aisle_count: int = 4
    aisle_width: float = 2.0
    rack_width: float = 1.0
    length: float = 12.0
    tags_per_aisle: int = 6
    is_random: bool = False  # whether the tags are at random positions along the racks
    half_angle: float = 0.6
    far: float = 6.0
    speed: float = 0.5
    frame_rate: float = 10.0
    detection_rate: float = 0.8

    def __post_init__(self):
        self.rng, self.timestamp = random.Random(self.seed), START
        self.pitch = self.aisle_width + self.rack_width
        self.tags = {}
        for aisle in range(self.aisle_count):
            for index in range(self.tags_per_aisle):
                side = 1 if index % 2 else -1
                fraction = (
                    self.rng.uniform(0.1, 0.9) if self.is_random else (index + 1) / (self.tags_per_aisle + 1)
                )
                position = complex(fraction * self.length, aisle * self.pitch + side * self.aisle_width / 2)
                self.tags[len(self.tags)] = Tag(position, -side * math.pi / 2)
        self.mapped_tags = dict(self.tags)
        self.position, self.yaw = complex(-1.5, 0.0), 0.0

    def make_settings(self, *, has_view=True):
        positions = [tag.position for tag in self.mapped_tags.values()]
        belief = {"kind": "landmark", "ids": list(self.mapped_tags)}
        belief |= {"x": [point.real for point in positions], "y": [point.imag for point in positions]}
        source = {"belief": "map", "topic": "detections", "mount": list(OPTICAL_MOUNT)}
        if has_view:
            source["view"] = {"half_angle": self.half_angle, "far": self.far}
        return {"beliefs": {"map": belief}, "sources": {"camera": source}, "pose": {"topic": "pose"}}

    def drive_lap(self, *, is_reversed=False):
        """Yield the frames of a drive through every aisle in turn, and back to the start."""
        ends, waypoints = [-1.5, self.length + 1.5], []
        for aisle in range(self.aisle_count):
            y = aisle * self.pitch + self.rng.uniform(-0.2, 0.2)
            waypoints += [complex(x, y) for x in (ends[::-1] if aisle % 2 else ends)]
        if self.aisle_count % 2:  # return along the back of the last rack
            waypoints += [complex(x, self.aisle_count * self.pitch) for x in ends[::-1]]
        yield from self.drive_through([*(waypoints[::-1] if is_reversed else waypoints), complex(-1.5, 0.0)])

    def drive_through(self, waypoints):
        for start, end in pairwise([self.position, *waypoints]):
            if abs(end - start) < 0.3:
                continue
            turn = math.remainder(cmath.phase(end - start) - self.yaw, math.tau)
            step_count = math.ceil(abs(turn) / _TURN_RATE * self.frame_rate)
            for _ in range(step_count):
                self.yaw += turn / step_count
                yield self._capture_frame()
            step_count = math.ceil(abs(end - start) / self.speed * self.frame_rate)
            for step in range(1, step_count + 1):
                self.position = start + (end - start) * step / step_count
                yield self._capture_frame()

    def park(self, seconds):
        return (self._capture_frame() for _ in range(round(seconds * self.frame_rate)))

    def _capture_frame(self):
        rng, position = self.rng, self.position
        self.timestamp += 1 / self.frame_rate
        to_camera = inverse(compose(make_planar_pose(position.real, position.imag, self.yaw), OPTICAL_MOUNT))
        ids, poses = [], []
        for name, tag in self.tags.items():
            if self._is_visible(tag) and rng.random() < self.detection_rate:
                error = cmath.rect(rng.gauss(1, 0.01), rng.gauss(0, 0.003))
                point = position + (tag.position - position) * error
                tag_pose = make_planar_pose(point.real, point.imag, rng.gauss(tag.facing, 0.05))
                ids.append(name)
                poses.append(compose(to_camera, compose(tag_pose, _UPRIGHT_TAG)))
        robot = rng.gauss(position.real, 0.01), rng.gauss(position.imag, 0.01), rng.gauss(self.yaw, 0.002)
        return Frame(self.timestamp, robot, ids, poses)

    def _is_visible(self, tag):
        ray = tag.position - self.position
        return (
            abs(ray) <= self.far
            and abs(math.remainder(cmath.phase(ray) - self.yaw, math.tau)) <= self.half_angle
            and abs(math.remainder(cmath.phase(-ray) - tag.facing, math.tau)) <= _MAX_INCIDENCE
            and not any(self._is_in_rack(self.position + ray * step / 30) for step in range(30))
        )

    def _is_in_rack(self, point):
        return (
            0 < point.real < self.length
            and abs(math.remainder(point.imag, self.pitch)) > self.aisle_width / 2
        )


LAYOUTS = {
    "regular": {},
    "random": {"is_random": True},
    "sparse": {"length": 24.0, "is_random": True, "aisle_count": 3, "tags_per_aisle": 4},
    "wide lens": {"half_angle": 1.0, "far": 8.0, "speed": 0.3, "frame_rate": 5.0},
    "thin racks": {"rack_width": 0.6, "aisle_width": 3.0, "aisle_count": 3, "tags_per_aisle": 10},
}


def observe_frames(tracker, frames, *, has_poses=True):
    """Return the updates that `frames` cause."""
    updates = []
    for timestamp, robot, ids, poses in frames:
        updates += tracker.observe(
            "camera", timestamp, robot=robot, ids=ids, poses=poses if has_poses else None
        )
    return updates


def write_warehouse_bag(path, frames):
    messages = []
    for timestamp, robot, ids, poses in frames:
        pose = {"header": header(timestamp, "map"), "pose": _make_pose_message(make_planar_pose(*robot))}
        markers = [
            {"marker_id": name, "pose": _make_pose_message(marker_pose)}
            for name, marker_pose in zip(ids, poses, strict=True)
        ]
        detections = {"header": header(timestamp), "markers": markers}
        messages.append(("/pose", "geometry_msgs/msg/PoseStamped", timestamp, pose))
        messages.append(("/detections", "aruco_opencv_msgs/msg/ArucoDetection", timestamp, detections))
    return write_bag(path, messages)


def _make_pose_message(pose):
    return {
        "position": dict(zip("xyz", pose[:3], strict=True)),
        "orientation": dict(zip("xyzw", pose[3:], strict=True)),
    }
