"""Places on the live node: their topics, `/diagnostics`, and a change of the forwarded id."""

import time

import pytest

from support.bags import header
from support.configs import marker_settings

pytest.importorskip("rclpy")
from support.live import statuses

pytestmark = pytest.mark.usefixtures("packages")

ARUCO, POSE = "ros2_aruco_interfaces/msg/ArucoMarkers", "geometry_msgs/msg/PoseStamped"


def shows(live, sender, *seen):
    """Return a function that sends one frame of (id, x) pairs, and waits for the next."""

    def show():
        poses = [{"position": {"x": x, "z": 2.0}} for _, x in seen]
        sender.send({"header": header(time.time()), "marker_ids": [id for id, _ in seen], "poses": poses})
        live.wait(0.04)

    return show


def test_a_behaviour_gets_a_place_with_no_gate_configured(live):
    live.start(marker_settings({"ids": [7]}))
    poses = live.listen("bayes_belief/tag/id_7/pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
    show = shows(live, live.publisher("detections", ARUCO), (7, 0.5), (8, -0.5))
    place = live.until(lambda: show() or poses)[-1]
    assert (place.header.frame_id, place.pose.pose.position.x) == ("camera", pytest.approx(0.5))
    assert 0 < place.pose.covariance[7] < place.pose.covariance[14] < 0.01


def test_a_behaviour_that_subscribes_after_the_marker_has_gone_gets_its_last_pose(live):
    live.start(marker_settings({"ids": [7], "release_after": 0.1}))
    confirmed = live.listen("bayes_belief/tag/id_7/confirmed", "std_msgs/msg/Bool")
    sender = live.publisher("detections", ARUCO)
    show, hide = shows(live, sender, (7, 0.5)), shows(live, sender)
    live.until(lambda: show() or (confirmed and confirmed[-1].data))
    for _ in range(8):
        show()
    live.until(lambda: hide() or not confirmed[-1].data)
    poses = live.listen("bayes_belief/tag/id_7/pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
    assert live.until(lambda: poses)[-1].pose.pose.position.x == pytest.approx(0.5)


def test_markers_lists_each_confirmed_id_with_its_place(live):
    pytest.importorskip("vision_msgs")
    live.start(marker_settings())
    lists = live.listen("bayes_belief/tag/markers", "vision_msgs/msg/Detection3DArray")
    show = shows(live, live.publisher("detections", ARUCO), (7, 0.5), (8, -0.5))
    live.until(lambda: show() or (lists and len(lists[-1].detections) == 2))
    found = {each.id: each.results[0] for each in lists[-1].detections}
    assert found["8"].pose.pose.position.x == pytest.approx(-0.5)
    assert found["8"].hypothesis.score > 0.95


def test_a_second_copy_is_named_in_diagnostics_and_taken_out_of_the_message(live):
    live.start(marker_settings(source={"type": ARUCO, "forward": {"topic": "believed"}}))
    believed, health = live.listen("believed", ARUCO), live.listen("/diagnostics")
    sender = live.publisher("detections", ARUCO)
    show = shows(live, sender, (7, 0.5))
    live.until(lambda: show() or (believed and believed[-1].poses))
    show = shows(live, sender, (7, -0.4), (7, 0.5))
    live.until(lambda: show() or any("7 has two tracks" in each["message"] for each in statuses(health)))
    assert {pose.position.x for message in believed for pose in message.poses} == {0.5}


def test_a_robot_with_two_docks_chooses_while_running(live):
    live.start(marker_settings(source={"forward": {"topic": "dock", "id": 7}}))
    poses = live.listen("dock", POSE)
    show = shows(live, live.publisher("detections", ARUCO), (7, 0.5), (8, -0.5))
    live.until(lambda: show() or poses)
    assert live.set_parameter("sources.camera.forward.id", 8).successful
    live.wait(0.1)
    before = len(poses)
    live.until(lambda: show() or len(poses) > before + 3)
    assert [pose.pose.position.x for pose in poses] == [0.5] * before + [-0.5] * (len(poses) - before)
