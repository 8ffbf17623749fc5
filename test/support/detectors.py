"""Messages as each stock detector sends them, and the command line that reads them from a bag."""

from bayes_belief.cli.main import main
from support.bags import apriltags, header

POSE = {"position": {"x": 0.1, "y": 0.2, "z": 1.5}}
STAMPED = {"pose": {"pose": POSE}}  # a PoseWithCovarianceStamped, whose own stamp is zero


def _array(items, make):
    return lambda t, ids: {"header": header(t), items: [make(id) for id in ids]}


def _vision(id):
    results = [("other", 0.1), (str(id), 0.9)]
    return {
        "results": [{"hypothesis": {"class_id": c, "score": s}, "pose": {"pose": POSE}} for c, s in results]
    }


#: For each type, the function from a time and some ids to its message.
MARKER_MESSAGES = {
    "apriltag_msgs/msg/AprilTagDetectionArray": apriltags,
    "apriltag_msgs/msg/ApriltagArrayStamped": _array(
        "apriltags", lambda id: {"id": id, "family": "tag36h11"}
    ),
    "apriltag_ros/msg/AprilTagDetectionArray": _array("detections", lambda id: {"id": [id], "pose": STAMPED}),
    "isaac_ros_apriltag_interfaces/msg/AprilTagDetectionArray": _array(
        "detections", lambda id: {"id": id, "family": "tag36h11", "pose": STAMPED}
    ),
    "ros2_aruco_interfaces/msg/ArucoMarkers": lambda t, ids: {
        "header": header(t), "marker_ids": ids, "poses": [POSE] * len(ids)
    },
    "aruco_opencv_msgs/msg/ArucoDetection": _array("markers", lambda id: {"marker_id": id, "pose": POSE}),
    "aruco_msgs/msg/MarkerArray": _array("markers", lambda id: {"id": id, "pose": {"pose": POSE}}),
    "ar_track_alvar_msgs/msg/AlvarMarkers": lambda t, ids: {
        "header": header(t, ""),
        "markers": [{"header": header(t), "id": id, "pose": {"pose": POSE}} for id in ids]
    },
    "fiducial_msgs/msg/FiducialTransformArray": _array(
        "transforms", lambda id: {"fiducial_id": id, "transform": {"translation": POSE["position"]}}
    ),
    "fiducial_msgs/msg/FiducialArray": _array("fiducials", lambda id: {"fiducial_id": id}),
    "darknet_ros_msgs/msg/BoundingBoxes": lambda t, ids: {
        "header": header(t + 0.3, "detection"), "image_header": header(t),
        "bounding_boxes": [{"class_id": str(id), "probability": 0.9} for id in ids],
    },
    "geometry_msgs/msg/PoseStamped": lambda t, ids: {"header": header(t), "pose": POSE},
    "vision_msgs/msg/Detection2DArray": _array("detections", _vision),
    "vision_msgs/msg/Detection3DArray": _array("detections", _vision),
    "yolo_msgs/msg/DetectionArray": _array(
        "detections",
        lambda id: {"class_name": str(id), "score": 0.9, "bbox3d": {"center": POSE, "frame_id": "base_link"}},
    ),
}  # fmt: skip


def rtabmap_info(t, node, match, accepted=0, strength=9.0, **more):
    """An update in which `match` stands out among three old nodes; with None, no comparison ran."""
    keys = [-1, match, 2, 3] if match else []
    likelihoods = {
        "raw_likelihood_keys": keys,
        "raw_likelihood_values": [0.0, 0.3, 0.02, 0.01][: len(keys)],
        "likelihood_keys": keys,
        "likelihood_values": [2.0, strength, 1.0, 1.0][: len(keys)],
    }
    return {"header": header(t, "map"), "ref_id": node, "loop_closure_id": accepted, **likelihoods, **more}


def run(*words):
    return main([str(word) for word in words])
