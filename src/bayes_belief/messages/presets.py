"""The field paths of the detector message types that need no `fields` setting."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class MessagePreset(NamedTuple):
    """The field paths of one message type. `|` separates the alternatives for different versions."""

    paths: Mapping[str, str]  # by role
    silent: bool | None = False  # whether the detector omits empty frames; None if that varies
    #: How to interpret its lists. "bundle": the ids of a detection form one rigid body and one hypothesis.
    #: "best": only the result with the highest `rank` is a hit. The others name a loop-closure producer.
    style: Literal["", "bundle", "best", "rtabmap", "kimera", "kimera_closures"] = ""
    #: True if its ids are class labels and its scores probabilities; False for marker ids; None if unknown.
    has_classes: bool | None = False


def _make_item_paths(list_names: str, **paths: str) -> dict[str, str]:
    """Return the path of each role inside the items of a list. `list_names` may have alternatives."""
    return {
        role: "|".join(
            f"{list_name}[].{alternative}"
            for list_name in list_names.split("|")
            for alternative in path.split("|")
        )
        for role, path in paths.items()
    }


_CLASS_SCORE = "hypothesis.score|score"
_VISION = MessagePreset(
    _make_item_paths(
        "detections[].results",
        id="hypothesis.class_id|id",
        score=_CLASS_SCORE,
        rank=_CLASS_SCORE,
        pose="pose",
    ),
    silent=None,
    style="best",
    has_classes=True,
)

DETECTOR_PRESETS = {
    "apriltag_msgs/msg/AprilTagDetectionArray": MessagePreset(
        _make_item_paths("detections", id="id", family="family", score="decision_margin")
    ),
    "apriltag_msgs/msg/ApriltagArrayStamped": MessagePreset(
        _make_item_paths("apriltags", id="id", family="family", score="hamming")
    ),
    "apriltag_ros/msg/AprilTagDetectionArray": MessagePreset(
        _make_item_paths("detections", id="id[]", pose="pose"), style="bundle"
    ),
    "isaac_ros_apriltag_interfaces/msg/AprilTagDetectionArray": MessagePreset(
        _make_item_paths("detections", id="id", family="family", pose="pose")
    ),
    "ros2_aruco_interfaces/msg/ArucoMarkers": MessagePreset(
        {"id": "marker_ids[]", "pose": "poses[]"}, silent=True
    ),
    "aruco_opencv_msgs/msg/ArucoDetection": MessagePreset(
        _make_item_paths("markers", id="marker_id", pose="pose")
    ),
    "aruco_msgs/msg/MarkerArray": MessagePreset(
        _make_item_paths("markers", id="id", pose="pose"), silent=True
    ),
    # ar_track_alvar fills in each marker's header, and leaves the array's and the pose's empty.
    "ar_track_alvar_msgs/msg/AlvarMarkers": MessagePreset(
        _make_item_paths(
            "markers", id="id", pose="pose", pose_frame="header.frame_id", item_stamp="header.stamp"
        )
    ),
    "fiducial_msgs/msg/FiducialTransformArray": MessagePreset(
        _make_item_paths("transforms", id="fiducial_id", score="image_error", pose="transform")
    ),
    "fiducial_msgs/msg/FiducialArray": MessagePreset(_make_item_paths("fiducials", id="fiducial_id")),
    # darknet_ros's `header` has the time of publishing, and `image_header` that of the image.
    "darknet_ros_msgs/msg/BoundingBoxes": MessagePreset(
        _make_item_paths("bounding_boxes|boundingBoxes", id="class_id|Class", score="probability")
        | {"stamp": "image_header.stamp"},
        silent=True,
        has_classes=True,
    ),
    "geometry_msgs/msg/PoseStamped": MessagePreset({"pose": "pose"}, silent=True),
    "vision_msgs/msg/Detection2DArray": _VISION,
    # Many 3D detectors fill in only the box.
    "vision_msgs/msg/Detection3DArray": _VISION._replace(
        paths={**_VISION.paths, "box_pose": "detections[].bbox.center"}
    ),
    "yolo_msgs/msg/DetectionArray": MessagePreset(
        _make_item_paths(
            "detections", id="class_name", score="score", pose="bbox3d.center", pose_frame="bbox3d.frame_id"
        ),
        has_classes=True,
    ),
}

NO_PRESET = MessagePreset({}, silent=None, has_classes=None)


def normalize_type_name(name: str) -> str:
    """Return "pkg/Name" or "pkg/msg/Name" as the latter."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name
