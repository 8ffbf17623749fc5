"""What pose tracks cost: four tags with poses, odometry and a gate, in a replay and in the live node."""

import math
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bayes_belief.bags.encode import serialize
from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from measure import BAYES_BELIEF, command, finish, report, side_by_side
from recordings import START, restamped
from replay import DECODE, HOUR
from support.bags import header, write_bag
from support.configs import marker_settings, write_config
from support.scenes import OPTICAL, as_fields

ARUCO, ODOMETRY = "ros2_aruco_interfaces/msg/ArucoMarkers", "nav_msgs/msg/Odometry"
TAGS = {1: (3.0, -0.9, 0.0), 4: (2.6, -0.3, 0.2), 7: (2.8, 0.3, 0.0), 9: (3.2, 0.9, -0.2)}
SETTINGS = marker_settings(
    {"ids": [7]},
    {"mount": list(OPTICAL), "forward": {"topic": "dock", "id": 7}},
    pose={"topic": "odom"},
)
CYCLE = 600  # frames in which the rover drives up to the tags and back


def cycle() -> list[tuple[bytes, bytes]]:
    """Return the odometry and the detections of each frame. One pose in a hundred is flipped."""
    chance, frames = random.Random(0), []
    for i in range(CYCLE):
        phase = math.tau * i / CYCLE
        robot = make_planar_pose(0.7 - 0.7 * math.cos(phase), 0.0, 0.1 * math.sin(phase))
        poses = []
        for x, y, yaw in TAGS.values():
            x, y, yaw = (chance.gauss(value, 0.01) for value in (x, y, yaw + (chance.random() < 0.01)))
            poses.append(as_fields(compose(inverse(compose(robot, OPTICAL)), make_planar_pose(x, y, yaw))))
        odometry = {"header": header(1, "odom"), "pose": {"pose": as_fields(robot)}}
        markers = {"header": header(1), "marker_ids": list(TAGS), "poses": poses}
        frames.append((serialize(ODOMETRY, odometry), serialize(ARUCO, markers)))
    return frames


def drive(path: Path, count: int) -> Path:
    frames = cycle()
    messages = (
        (topic, type, t, restamped(data, t))
        for i in range(count)
        for t in [START + i / 30]
        for topic, type, data in zip(
            ("/odom", "/detections"), (ODOMETRY, ARUCO), frames[i % CYCLE], strict=True
        )
    )
    return Path(write_bag(path, messages))


def replay(folder: Path) -> None:
    bag, config = drive(folder / "bag", HOUR), write_config(folder / "config.yaml", SETTINGS)
    jobs = [
        command(BAYES_BELIEF, "replay", bag, "--config", config),
        command(sys.executable, "-c", DECODE, bag),
    ]
    report("An hour of 4 tracked tags with a gate / rosbags", *side_by_side(jobs, rounds=5), "s", 5)


def node(rate: int, odometry_rate: int, rounds: int = 5) -> None:
    """The plain node only relays one tag, and hears no odometry."""
    from live_rig import cpu_seconds, plain_node, rig  # needs rclpy

    frames, costs = cycle()[: 8 * rate], ([], [])
    with rig() as live, plain_node(live, "relay") as plain:
        nodes = live.start(SETTINGS), plain
        senders = [live.publisher(name, ARUCO) for name in ("detections", "plain/detections")]
        odometry = live.publisher("odom", ODOMETRY)
        heard = [live.listen(name, "geometry_msgs/msg/PoseStamped") for name in ("dock", "plain/dock")]
        for _ in range(rounds):
            for each, sender, cost in zip(nodes, senders, costs, strict=True):
                before, start = cpu_seconds(each), time.perf_counter()
                for i, (pose, markers) in enumerate(frames):
                    time.sleep(max(0.0, start + i / rate - time.perf_counter()))
                    if each is not plain and i % (rate // odometry_rate) == 0:
                        odometry.publisher.publish(restamped(pose, time.time()))
                    sender.publisher.publish(restamped(markers, time.time()))
                cost.append((cpu_seconds(each) - before) / len(frames) * 1e6)
        live.until(lambda: all(heard))
    report(f"CPU for 4 tracked tags at {rate} Hz / plain relay", *map(statistics.median, costs), "us", 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        replay(Path(scratch))
    node(300, 50)
    node(30, 30, rounds=7)
    finish()
