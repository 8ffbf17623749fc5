"""The simulated approach of examples/docking. `PYTHONPATH=test python -m support.approach DIR` writes it."""

import random
import sys

from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from support.bags import header, write_bag

MOUNT = (0.1, 0.0, 0.3, -0.5, 0.5, -0.5, 0.5)  # a camera's optical frame on the robot
DOCK = (5.0, 0.0, 0.3, 0.5, -0.5, -0.5, 0.5)  # tag 7, facing the robot
REFLECTION = (5.4, 1.3, 0.3, *DOCK[3:])  # of the same tag, in a glass door
START, RATE = 1_700_000_000, 15


def as_message(pose, names=("position", "orientation")):
    return {
        names[0]: dict(zip("xyz", pose, strict=False)),
        names[1]: dict(zip("xyzw", pose[3:], strict=True)),
    }


def markers(seconds, camera, rng):
    """Yield (id, pose) for one frame. A pillar hides the dock from 10 to 10.8 s."""
    seen = []
    if seconds > 2 and not 10 < seconds < 10.8 and rng.random() < 0.9:
        flipped = rng.random() < 0.05
        seen.append((7, compose(DOCK, (0, 0, 0, 0, 0.5, 0, 0.866)) if flipped else DOCK))
    if 8 < seconds < 12 and rng.random() < 0.5:
        seen.append((7, REFLECTION))
    if rng.random() < 0.03:
        seen.append((23, (6.0, rng.uniform(-1, 1), 1.0, *DOCK[3:])))
    for id, place in seen:
        x, y, z, *turn = compose(inverse(camera), place)
        scale = rng.gauss(1, 0.004)
        yield id, (x * scale, y * scale, z * scale, *turn)


def approach():
    rng = random.Random(7)
    mount = {"header": header(START, "base_link"), "child_frame_id": "camera_optical"}
    mount["transform"] = as_message(MOUNT, ("translation", "rotation"))
    yield "/tf_static", "tf2_msgs/msg/TFMessage", START, {"transforms": [mount]}
    for frame in range(20 * RATE):
        seconds = frame / RATE
        t, robot = START + seconds, make_planar_pose(0.22 * seconds, 0.4 - 0.02 * seconds, -0.09)
        odometry = {
            "header": header(t, "odom"),
            "child_frame_id": "base_link",
            "pose": {"pose": as_message(robot)},
        }
        yield "/odom", "nav_msgs/msg/Odometry", t, odometry
        seen = [
            {"marker_id": id, "pose": as_message(p)} for id, p in markers(seconds, compose(robot, MOUNT), rng)
        ]
        detection = {"header": header(t, "camera_optical"), "markers": seen}
        yield "/aruco_detections", "aruco_opencv_msgs/msg/ArucoDetection", t + 0.03, detection


if __name__ == "__main__":
    write_bag(sys.argv[1], approach(), compression="storage")
