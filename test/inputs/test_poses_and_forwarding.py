"""The robot's pose from each kind of topic, and what `forward` lets through."""

import math

import pytest

from bayes_belief.config.load import make_config
from bayes_belief.replay.run import Replay
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.configs import marker_settings
from support.driving import Driver

ARUCO, TF = "ros2_aruco_interfaces/msg/ArucoMarkers", "tf2_msgs/msg/TFMessage"
FORWARD = {"forward": {"topic": "dock", "id": 7}, "frame_period": 1 / 30}


def turned(yaw):
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def transform(t, parent, child, x=0.0, y=0.0, yaw=0.0):
    moved = {"translation": {"x": x, "y": y}, "rotation": turned(yaw)}
    return {"transforms": [{"header": header(t, parent), "child_frame_id": child, "transform": moved}]}


def markers(t, *seen):
    poses = [{"position": {"z": z}} for _, z in seen]
    return {"header": header(t), "marker_ids": [id for id, _ in seen], "poses": poses}


def robot_at(driver, t, arrival):
    count = len(driver.observations)
    driver.send("/detections", APRILTAGS, arrival, apriltags(t, []))
    return driver.observations[count].robot


@pytest.mark.parametrize(
    "type",
    ["geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped", "nav_msgs/msg/Odometry"],
)
def test_a_frame_takes_the_pose_interpolated_to_its_stamp_unless_that_is_stale(type):
    driver = Driver(marker_settings(pose={"topic": "pose"}))
    for t in (1.0, 1.2, 1.1):
        pose = {"position": {"x": t}, "orientation": turned(2.5)}
        driver.send(
            "/pose", type, 1.2, {"header": header(t), "pose": pose if "PoseS" in type else {"pose": pose}}
        )
    assert robot_at(driver, 1.15, 1.3) == pytest.approx((1.15, 0, 2.5))
    assert robot_at(driver, 2.3, 2.3) is None


def test_the_pose_from_a_chain_of_transforms():
    driver = Driver(marker_settings(pose={"map_frame": "map", "robot_frame": "camera"}))
    driver.send("/tf_static", TF, 1.0, transform(0, "base_link", "camera", x=0.5))
    driver.send("/tf_static", TF, 1.0, transform(0, "world", "map", y=-1.0))
    driver.send("/tf", TF, 1.0, transform(1.0, "/world", "odom", x=10.0, yaw=math.pi / 2))
    assert robot_at(driver, 1.0, 1.0) is None
    driver.send("/tf", TF, 1.1, transform(1.1, "odom", "base_link", x=2.0, yaw=math.pi / 4))
    half = 0.5 / math.sqrt(2)
    assert robot_at(driver, 1.1, 1.1) == pytest.approx((10 - half, 3 + half, 3 * math.pi / 4))


def test_only_confirmed_hits_of_the_id_go_out_with_their_stamps():
    driver = Driver(marker_settings(source=FORWARD))
    for i in [*range(3), *range(90, 120)]:
        t = 1_700_000_000 + i / 30
        driver.send("/detections", ARUCO, t, markers(t, (9, 5.0), (7, 1.0 + i / 100)))
    believed = [
        u.time for u in driver.updates if (u.hypothesis, u.outcome, u.confirmed) == ("7", "hit", True)
    ]
    assert 10 < len(believed) < 30
    assert [{"sec": p.sec, "nanosec": p.nanosec} for p in driver.forwarded] == [
        header(t)["stamp"] for t in believed
    ]
    assert (driver.forwarded[-1].frame, driver.forwarded[-1].pose) == (
        "camera",
        pytest.approx((0, 0, 1.0 + 1.19, 0, 0, 0, 1), abs=0.005),
    )


def test_of_several_copies_the_one_being_followed_goes_out_unaveraged():
    driver = Driver(marker_settings(source=FORWARD))
    for i in range(40):
        t = 1 + i / 30
        driver.send("/detections", ARUCO, t, markers(t, *[(7, 1.0)] * (i > 20), (7, 3.0)))
    assert {pose.pose[2] for pose in driver.forwarded} == {3.0}


@pytest.mark.parametrize("z", [0.0, math.nan])
def test_an_unset_pose_counts_as_a_hit_but_is_not_forwarded(z):
    driver = Driver(marker_settings(source=FORWARD))
    for i in range(30):
        driver.send("/detections", ARUCO, 1 + i / 30, markers(1 + i / 30, (7, z)))
    (warning,) = driver.tracker.warnings
    assert driver.tracker.is_confirmed("tag", 7)
    assert driver.forwarded == []
    assert "all zero" in warning


@pytest.mark.parametrize("tf_first", [False, True])
def test_poses_from_tf_match_their_detections_through_a_looped_bag(tf_first):
    driver = Driver(marker_settings(source={"forward": {"topic": "dock", "id": 7, "tf_frame": "tag36h11:7"}}))
    for i in range(200):
        t, x = 100 + i % 100 / 10, 1.0 + i / 50
        both = [
            ("/detections", APRILTAGS, apriltags(t, [7])),
            ("/tf", TF, transform(t, "eye", "tag36h11:7", x)),
        ]
        for topic, type, message in both[:: -1 if tf_first else 1]:
            driver.send(topic, type, i / 10, message)
    passes = [*range(3, 100), *range(103, 200)]  # the fourth hit confirms
    assert [(pose.frame, pose.pose[0]) for pose in driver.forwarded] == [
        ("eye", pytest.approx(1.0 + i / 50, abs=0.009)) for i in passes
    ]


@pytest.mark.parametrize("timeout", [1.0, math.inf])
def test_a_pose_that_is_sent_only_on_motion_is_named_unless_it_never_goes_stale(timeout):
    belief = {"kind": "landmark", "ids": [7], "x": [2.0], "y": [0.0]}
    view = {"view": {"half_angle": 0.5, "far": 5.0}}
    driver = Driver(marker_settings(belief, view, pose={"topic": "amcl_pose", "timeout": timeout}))
    driver.send("/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", 1.0, {"header": header(1.0)})
    for t in range(100, 110):
        driver.send("/detections", APRILTAGS, t, apriltags(t, []))
    assert {outcome for _, outcome in driver.story} == {"unseen" if timeout == 1 else "miss"}
    assert ["pose.timeout: .inf" in text for text in driver.tracker.warnings] == [True] * (timeout == 1)


def test_a_ros1_bag_may_have_the_older_tf_type(tmp_path):
    (folder := tmp_path / "tf" / "msg").mkdir(parents=True)
    (folder / "tfMessage.msg").write_text("geometry_msgs/TransformStamped[] transforms")
    links = [("/map", "/odom"), ("/odom", "/base_link")]
    moves = [("/tf", "tf/tfMessage", 1.0, transform(1.0, *link, x=1.0)) for link in links]
    bag = write_bag(
        tmp_path / "run.bag", [*moves, ("/detections", APRILTAGS, 1.1, apriltags(1.1, []))], "ros1",
        msg_paths=[tmp_path],
    )  # fmt: skip
    with Replay(bag, make_config(marker_settings(pose={"robot_frame": "base_link"}))) as replay:
        seen = [event.observation.robot for result in replay.steps() for event in result.events]
    assert seen == [(2, 0, 0)]
