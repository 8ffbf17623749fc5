"""A rover with cameras among tags, for tests of the gate. Poses are (x, y, yaw) on the floor."""

import math
import random

from bayes_belief.geometry.poses import compose, inverse, make_planar_pose, project_to_plane
from support.bags import APRILTAGS, apriltags, header
from support.driving import Driver

ARUCO, TF = "aruco_opencv_msgs/msg/ArucoDetection", "tf2_msgs/msg/TFMessage"
OPTICAL = (0.1, 0.0, 0.3, -0.5, 0.5, -0.5, 0.5)
MOUNTS = {
    "front": OPTICAL,
    "rear": compose(make_planar_pose(0, 0, math.pi), OPTICAL),
    "side": compose(make_planar_pose(0, 0.2, 0.1), OPTICAL),
}
START = 1_700_000_000
HOME = (0.0, 0.0, 0.0)


def as_fields(pose, names=("position", "orientation")):
    return {
        names[0]: dict(zip("xyz", pose[:3], strict=True)),
        names[1]: dict(zip("xyzw", pose[3:], strict=True)),
    }


def transform(t, parent, child, pose):
    moved = as_fields(pose, ("translation", "rotation"))
    return {"header": header(t, parent), "child_frame_id": child, "transform": moved}


class Scene:
    """Feeds a tracker what its cameras see. Each sighting has a label, by which its fate is looked up."""

    def __init__(self, kind="marker", pose=False, tf=False, cameras=("front",), rate=10, noise=0.005, id=7):
        self.pose, self.tf, self.rate, self.noise = pose, tf, rate, noise
        self.random, self.frames = random.Random(1), 0
        self.shown, self.out, self.reasons, self._labels = [], [], [], {}  # (seconds, label) each
        self.poses = []  # that were forwarded, parallel to `out`
        forward = {"id": id} | ({"tf_frame": f"tag36h11:{id}"} if tf else {})
        sources = {
            name: {"belief": "tag", "topic": name, "forward": {"topic": f"{name}_out"} | forward}
            for name in cameras
        }
        settings = {"beliefs": {"tag": {"kind": kind, "ids": [7, 8]}}, "sources": sources}
        self.driver = Driver(settings | ({"pose": {"topic": "odom"}} if pose else {}))
        self.tracker, self.belief = self.driver.tracker, self.driver.tracker.beliefs["tag"]
        self.tracker.hooks.gate = lambda source, t, id, reason, *_: self.reasons.append(reason)
        if pose:
            mounts = [transform(0, "base_link", name, MOUNTS[name]) for name in cameras]
            self.driver.send("/tf_static", TF, START, {"transforms": mounts})

    def run(self, seconds, tags, robot=lambda _: HOME, odometry=None):
        """`tags(t)` lists (label, pose) or (label, pose, id), or maps each camera to such a list."""
        for _ in range(round(seconds * self.rate)):
            t = self.frames / self.rate
            self.frames += 1
            seen = tags(t)
            if self.pose:
                pose = {"pose": as_fields(make_planar_pose(*(odometry or robot)(t)))}
                message = {"header": header(START + t, "odom"), "child_frame_id": "base_link", "pose": pose}
                self._send("/odom", "nav_msgs/msg/Odometry", START + t, message)
            for camera, each in (seen if isinstance(seen, dict) else {"front": seen}).items():
                self._show(t, camera, make_planar_pose(*robot(t)), each)
        return self

    def share(self, label, since=0.0):
        """Return the share of the sightings with this label, from a time on, that went out."""
        shown, out = (
            [t for t, each in found if each == label and t >= since] for found in (self.shown, self.out)
        )
        return len(out) / len(shown)

    def get_max_yaw_error(self, marker, since):
        """Return the radians between the yaw of `marker` and the forwarded ones, for a robot at HOME."""
        poses = [pose for (t, _), pose in zip(self.out, self.poses, strict=True) if t >= since]
        return max(abs(project_to_plane(compose(OPTICAL, pose)).yaw - marker[2]) for pose in poses)

    def _show(self, t, camera, robot, tags):
        ids, poses = [], []
        for label, place, *id in tags:
            pose = (
                place
                if len(place) == 7
                else self._measure(compose(robot, MOUNTS[camera]), make_planar_pose(*place))
            )
            ids.append(id[0] if id else 7)
            poses.append(pose)
            self.shown.append((t, label))
            self._labels[camera, camera, pose] = t, label
        now = START + t
        if not self.tf:
            markers = [
                {"marker_id": id, "pose": as_fields(pose)} for id, pose in zip(ids, poses, strict=True)
            ]
            self._send(f"/{camera}", ARUCO, now, {"header": header(now, camera), "markers": markers})
            return
        self._send(f"/{camera}", APRILTAGS, now, apriltags(now, ids) | {"header": header(now, camera)})
        links = [transform(now, camera, f"tag36h11:{id}", pose) for id, pose in zip(ids, poses, strict=True)]
        self._send("/tf", TF, now, {"transforms": links})

    def _measure(self, camera, tag):
        """Add `noise` of the range to each axis, and four times as many radians."""
        pose = compose(inverse(camera), tag)
        shift = [self.random.gauss(0, self.noise * math.hypot(*pose[:3])) for _ in range(3)]
        turn = [self.random.gauss(0, 2 * self.noise) for _ in range(3)]
        return compose(pose, (*shift, *turn, math.sqrt(1 - math.hypot(*turn) ** 2)))

    def _send(self, *arguments):
        result = self.driver.send(*arguments)
        accepted = [each for each in result.gate_results if not each.rejection_reason]
        for verdict, (source, message) in zip(accepted, result.forwarded, strict=True):
            detected_pose = verdict.frame.detections.poses[verdict.index]
            t, label = self._labels[source, message.frame, detected_pose]
            assert abs(message.sec + message.nanosec / 1e9 - START - t) < 1e-5
            self.out.append((t, label))
            self.poses.append(message.pose)
