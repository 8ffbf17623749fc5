"""A camera that sees a square marker: its corners are projected with noise, and OpenCV solves the pose."""

import math
import random

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from support.configs import marker_settings

cv2 = pytest.importorskip("cv2")

MOUNT = (0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5)
FACING = (0.0, 0.0, 0.0, 0.5, -0.5, -0.5, 0.5)  # upright, with its normal on z pointing along -x
FOCAL_LENGTH = 600.0


def make_rotation(x=0.0, y=0.0, z=0.0):
    """Return the pose of a rotation vector."""
    angle = math.hypot(x, y, z) or 1e-12
    return 0.0, 0.0, 0.0, *(math.sin(angle / 2) * each / angle for each in (x, y, z)), math.cos(angle / 2)


def make_marker(x, y=0.0, yaw=0.0):
    return compose(make_planar_pose(x, y, yaw), FACING)


def get_angle(a, b):
    """Return the degrees between the orientations of two poses."""
    return math.degrees(2 * math.acos(min(1.0, abs(np.dot(a[3:], b[3:])))))


def mirror_pose(pose):
    """Return (I - 2 u u^T) R diag(1, 1, -1): a half turn about the line of sight, and one about z."""
    direction = np.divide(pose[:3], math.hypot(*pose[:3]))
    rotation = compose(compose((0, 0, 0, *direction, 0), (0, 0, 0, *pose[3:])), (0, 0, 0, 0, 0, 1, 0))
    return (*pose[:3], *map(float, rotation[3:]))


class PlanarCamera:
    """Feeds a tracker with a gate on id 7, and keeps each true, detected and forwarded pose."""

    def __init__(self, *, has_odometry=True, rate=15, noise=0.3, size=0.1, seed=0, forward=None):
        forward = {"topic": "out", "id": 7} if forward is None else forward
        self.tracker = Tracker.from_dict(
            marker_settings({"ids": [7]}, {"forward": forward} if forward else {})
        )
        self.has_odometry, self.rate, self.noise, self.size = has_odometry, rate, noise, size
        self.random, self.frame_count = random.Random(seed), 0
        self.times, self.true_poses, self.detected_poses, self.results = [], [], [], []

    def run(self, seconds, marker, robot=lambda t: (0, 0, 0), *, odometry=None, alter=None):
        """`marker(t)` is its pose or None; `alter(pose)` changes what the solver returned."""
        for _ in range(round(seconds * self.rate)):
            t = self.frame_count / self.rate
            self.frame_count += 1
            keywords = {"robot": (odometry or robot)(t), "mount": MOUNT} if self.has_odometry else {}
            if (marker_pose := marker(t)) is None:
                self.tracker.step("camera", t, ids=[], **keywords)
                continue
            body = robot(t) if len(robot(t)) == 7 else make_planar_pose(*robot(t))
            true_pose = compose(inverse(compose(body, MOUNT)), marker_pose)
            pose = (alter or tuple)(self.solve(true_pose))
            self.results += self.tracker.step("camera", t, ids=[7], poses=[pose], **keywords).gate_results
            self.times.append(t)
            self.true_poses.append(true_pose)
            self.detected_poses.append(pose)
        return self

    def solve(self, pose):
        corners = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * self.size / 2
        points = np.array([compose(pose, (*corner, 0, 0, 0, 1))[:3] for corner in corners])
        pixels = FOCAL_LENGTH * points[:, :2] / points[:, 2:]
        pixels += [[self.random.gauss(0, self.noise) for _ in "uv"] for _ in corners]
        matrix = np.diag([FOCAL_LENGTH, FOCAL_LENGTH, 1.0])
        _, rotation, position = cv2.solvePnP(corners, pixels, matrix, None, flags=cv2.SOLVEPNP_IPPE_SQUARE)
        return (*position.ravel().tolist(), *make_rotation(*rotation.ravel().tolist())[3:])

    def get_accepted_times(self):
        return [result.time for result in self.results if not result.rejection_reason]

    def get_longest_gap(self):
        """Return the longest time without an accepted detection, from the first until the last detection."""
        return np.diff([*self.get_accepted_times(), self.times[-1]]).max()

    def get_errors(self, references=None, since=0.0):
        """Return the metres and the degrees from each accepted estimate to the truth, or to `references`."""
        pairs = zip(self.results, references or self.true_poses, strict=True)
        errors = [
            (math.dist(result.pose[:3], reference[:3]), get_angle(result.pose, reference))
            for result, reference in pairs
            if not result.rejection_reason and result.time >= since
        ]
        return np.array(errors).T
