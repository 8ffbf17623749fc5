"""Detectors whose frame or stamp is not in their message's own header."""

from bayes_belief.config.load import make_config
from bayes_belief.replay.run import Replay
from support.bags import header, write_bag
from support.configs import plain_settings, replay_rows
from support.detectors import MARKER_MESSAGES

ALVAR, DARKNET = "ar_track_alvar_msgs/msg/AlvarMarkers", "darknet_ros_msgs/msg/BoundingBoxes"


def test_alvar_poses_carry_their_markers_own_frame_and_stamp(tmp_path):
    """Its node for plain cameras leaves the array's header empty, stamp and all."""
    messages = [
        (
            "/detections",
            ALVAR,
            timestamp + 0.04,
            MARKER_MESSAGES[ALVAR](timestamp, ids) | {"header": header(0, "")},
        )
        for timestamp, ids in [(9.5, []), (9.75, [7]), (10.0, [7]), (10.25, [7]), (10.5, [3, 7])]
    ]
    config, forwarded_messages = (
        make_config(plain_settings(source={"forward": {"topic": "dock", "id": 7}})),
        [],
    )
    with Replay(write_bag(tmp_path / "run", messages), config) as replay:
        forwarded_messages += [item.message for result in replay.steps() for item in result.forwarded]
    assert forwarded_messages[-1][:3] == (10, 500_000_000, "camera")


def test_darknet_for_ros_1_names_its_class_otherwise(tmp_path):
    directory = tmp_path / "darknet_ros_msgs" / "msg"
    directory.mkdir(parents=True)
    (directory / "BoundingBox.msg").write_text("float64 probability\nint16 id\nstring Class\n")
    message = {"image_header": header(9.5), "bounding_boxes": [{"Class": "person"}]}
    bag = write_bag(
        tmp_path / "run.bag", [("/detections", DARKNET, 10.0, message)], "ros1", msg_paths=[tmp_path]
    )
    assert [(float(row["time"]), row["hypothesis"]) for row in replay_rows(bag, plain_settings())] == [
        (9.5, "person")
    ]
