"""Detections and closures in standard message types, which every ROS install has."""

from support.bags import header

TAGS = "sensor_msgs/msg/JointState"
TAG_FIELDS = {"id": "name[]"}
CLOSURE = "geometry_msgs/msg/PointStamped"
CANDIDATE_FIELDS = {"query": "point.x", "match": "point.y"}
CHECK_FIELDS = CANDIDATE_FIELDS | {"passed": "point.z"}


def tags(t, ids):
    return {"header": header(t), "name": [str(id) for id in ids]}


def closure(t, query, match, value=0.0):
    return {"header": header(t), "point": {"x": float(query), "y": float(match), "z": float(value)}}
