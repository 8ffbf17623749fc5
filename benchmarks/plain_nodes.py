"""The short nodes that people would write instead: `plain_nodes.py filter` or `plain_nodes.py relay`."""

import math
import sys

import rclpy
from apriltag_msgs.msg import AprilTagDetectionArray
from geometry_msgs.msg import PoseStamped
from ros2_aruco_interfaces.msg import ArucoMarkers
from std_msgs.msg import Float64MultiArray

rclpy.init()
node = rclpy.create_node("plain")
log_odds: dict[int, float] = {}


def weigh(message: AprilTagDetectionArray) -> None:
    seen = {detection.id for detection in message.detections}
    for id in seen | log_odds.keys():
        step = math.log(0.8 / 0.1) if id in seen else math.log(0.2 / 0.9)
        log_odds[id] = max(-14.0, min(14.0, log_odds.get(id, math.log(0.05 / 0.95)) + step))
    out.publish(Float64MultiArray(data=[1 / (1 + math.exp(-value)) for value in log_odds.values()]))


def relay(message: ArucoMarkers) -> None:
    if 7 in message.marker_ids:
        out.publish(PoseStamped(header=message.header, pose=message.poses[message.marker_ids.index(7)]))


if sys.argv[1] == "filter":
    out = node.create_publisher(Float64MultiArray, "plain/beliefs", 10)
    node.create_subscription(AprilTagDetectionArray, "plain/detections", weigh, 100)
else:
    out = node.create_publisher(PoseStamped, "plain/dock", 10)
    node.create_subscription(ArucoMarkers, "plain/detections", relay, 100)
rclpy.spin(node)
