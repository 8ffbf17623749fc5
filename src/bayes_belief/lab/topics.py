"""The rover's side of every topic: what it sends, and what it makes of the answers."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bayes_belief.bags.encode import encoder_of, serialize
from bayes_belief.lab.driving import Change, Command, Decision, Heat, News, NextLook, Sighting
from bayes_belief.lab.gazebo import Picture
from bayes_belief.lab.simulator import Frame
from bayes_belief.lab.world import Camera, Pose
from bayes_belief.settings.common import Config

IMAGE, DETECTIONS, ODOMETRY, VELOCITY = "/camera/image", "/detections", "/odom", "/cmd_vel"
CLOCK, CAMERA_INFO, PRIOR, LOOK = "/clock", "/camera/camera_info", "/dock_prior", "/look"
COMMANDS = {VELOCITY: "geometry_msgs/msg/Twist", PRIOR: "std_msgs/msg/Float64", LOOK: "std_msgs/msg/Empty"}
SENSORS = {
    CLOCK: "rosgraph_msgs/msg/Clock",
    ODOMETRY: "nav_msgs/msg/Odometry",
    CAMERA_INFO: "sensor_msgs/msg/CameraInfo",
    IMAGE: "sensor_msgs/msg/Image",
}

FORWARDED, UPDATES, DECISIONS = "/dock_pose", "/bayes_belief/updates", "/bayes_belief/decisions"
NEXT_LOOK, HEAT_MAP = "/bayes_belief/target/next_look", "/bayes_belief/target/map"
HEARD = {
    FORWARDED: "geometry_msgs/msg/PoseStamped",
    UPDATES: "diagnostic_msgs/msg/DiagnosticArray",
    DECISIONS: "diagnostic_msgs/msg/DiagnosticArray",
    NEXT_LOOK: "geometry_msgs/msg/PoseStamped",
    HEAT_MAP: "nav_msgs/msg/OccupancyGrid",
}
TAGS, CANDIDATES, CHECKS, POSE_GRAPH = "/tags", "/loop_candidates", "/loop_checks", "/pose_graph"
DEMO = {TAGS: "nav_msgs/msg/Path", **dict.fromkeys((CANDIDATES, CHECKS), "geometry_msgs/msg/PointStamped")}
DEMO[POSE_GRAPH] = "geometry_msgs/msg/TransformStamped"
TYPES = {**COMMANDS, **SENSORS, **DEMO, **HEARD, DETECTIONS: "aruco_opencv_msgs/msg/ArucoDetection"}


class Message(NamedTuple):
    topic: str
    data: bytes  # serialized, so that the node and the bag get the very same

    def decode(self) -> Any:
        encoder = encoder_of(TYPES[self.topic])
        return encoder.store.deserialize_cdr(self.data, encoder.type)


def encode(topic: str, body: Mapping[str, Any]) -> Message:
    return Message(topic, serialize(TYPES[topic], body))


def is_search(config: Config) -> bool:
    """Tell whether the node will publish NEXT_LOOK and HEAT_MAP."""
    return "target" in config.beliefs and getattr(config.beliefs["target"], "grid", None) is not None


def command_messages(command: Command) -> Iterator[Message]:
    yield encode(VELOCITY, {"linear": {"x": command.velocity.speed}, "angular": {"z": command.velocity.turn}})
    if command.prior is not None:
        yield encode(PRIOR, {"data": command.prior})
    if command.look:
        yield encode(LOOK, {})


def sensor_messages(frame: Frame | Picture, camera: Camera) -> Iterator[Message]:
    """Yield the clock and the pose, and last the frame itself."""
    stamp = stamp_fields(frame.stamp)
    x, y, yaw = frame.pose
    pose = {"position": {"x": x, "y": y}, "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}
    yield encode(CLOCK, {"clock": stamp})
    yield encode(
        ODOMETRY,
        {
            "header": {"stamp": stamp, "frame_id": "odom"},
            "child_frame_id": "base_link",
            "pose": {"pose": pose},
        },
    )
    header = {"stamp": stamp, "frame_id": "camera_optical"}
    if isinstance(frame, Frame):
        markers = [
            {"marker_id": seen.id, "pose": {"position": {"x": -seen.left, "z": seen.ahead}}}
            for seen in frame.detections
        ]
        yield encode(DETECTIONS, {"header": header, "markers": markers})
        return
    rows, columns = frame.pixels.shape[:2]
    picture = {"header": header, "height": rows, "width": columns}
    focal = columns / 2 / math.tan(camera.half_angle)
    matrix = [focal, 0.0, (columns - 1) / 2, 0.0, focal, (rows - 1) / 2, 0.0, 0.0, 1.0]
    yield encode(CAMERA_INFO, {**picture, "distortion_model": "plumb_bob", "d": [0.0] * 5, "k": matrix})
    yield encode(IMAGE, {**picture, "encoding": "mono8", "step": columns, "data": frame.grey()})


def stamp_fields(nanoseconds: int) -> dict[str, int]:
    sec, nanosec = divmod(nanoseconds, 10**9)
    return {"sec": sec, "nanosec": nanosec}


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def pose_of(odometry: Any) -> Pose:
    place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
    return Pose(place.x, place.y, 2 * math.atan2(turn.z, turn.w))


def news_in(message: Message) -> Iterator[News]:
    """Read what the belief node published."""
    topic, body = message.topic, message.decode()
    if topic == FORWARDED:  # in an optical frame: x to the right, z ahead
        yield Sighting(stamp_of(body), body.pose.position.z, -body.pose.position.x)
    elif topic == NEXT_LOOK:
        yield NextLook((body.pose.position.x, body.pose.position.y))
    elif topic == HEAT_MAP:
        yield Heat(body.data.tolist())
    else:
        for status in body.status:
            values = {pair.key: pair.value for pair in status.values}
            about = stamp_of(body), values["hypothesis"], float(values["probability"])
            if topic == DECISIONS:
                yield Decision(*about, status.message)
            else:
                yield Change(*about, float(values["prior"]), float(values["likelihood_ratio"]))
