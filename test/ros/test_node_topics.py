"""What the live node publishes."""

import itertools
import random
import signal

import pytest

from support.bags import header, write_bag
from support.configs import marker_settings, plain_settings, replay_rows, write_config
from support.stand_ins import CANDIDATE_FIELDS, CHECK_FIELDS, CLOSURE, TAG_FIELDS, TAGS, closure, tags

pytest.importorskip("rclpy")
from support.live import BEST_EFFORT, LATCHED, statuses

SOURCE = {"fields": TAG_FIELDS}
PATIENT = SOURCE | {"timeout": 1000.0}  # a busy test machine must not make it stale
BOOL, FLOAT, CLOCK = "std_msgs/msg/Bool", "std_msgs/msg/Float64", "rosgraph_msgs/msg/Clock"
POSE = "geometry_msgs/msg/PoseStamped"


def sightings(start=1.0, count=15, ids=(7,)):
    return [tags(start + i / 30, ids) for i in range(count)]


def decided(arrays):
    return [(status["hypothesis"], status["message"]) for status in statuses(arrays)]


def test_live_and_replayed_beliefs_are_the_same(live, tmp_path):
    chance = random.Random(1)
    frames = [
        (5 + i / 30, [id for id in range(6) if chance.random() < (0.8 if (i // 90 + id) % 3 == 0 else 0.1)])
        for i in range(400)
    ]
    settings = marker_settings({"ids": [2]}, PATIENT)
    bag = write_bag(tmp_path / "run", [("/detections", TAGS, t, tags(t, ids)) for t, ids in frames])
    rows = [(r["hypothesis"], r["probability"], r["confirmed"]) for r in replay_rows(bag, settings)]
    live.start(settings)
    updates, camera = live.listen("bayes_belief/updates"), live.publisher("detections", TAGS)
    for sent, (t, ids) in enumerate(frames):
        camera.send(tags(t, ids))
        live.until(lambda sent=sent: len(updates) > sent - 50)
    live.until(lambda: len(updates) == len(frames))
    assert [(s["hypothesis"], s["probability"], s["confirmed"]) for s in statuses(updates)] == rows
    assert {"0", "1"} == {confirmed for *_, confirmed in rows}


def test_each_topic_tells_of_a_confirmation_and_ctrl_c_releases(live):
    node = live.start(marker_settings({"ids": [7, "dock-a"]}, PATIENT))
    beliefs, decisions = live.listen("bayes_belief/beliefs"), live.listen("bayes_belief/decisions")
    probability = live.listen("bayes_belief/tag/id_7/probability", FLOAT)
    other = live.listen("bayes_belief/tag/id_dock_a/confirmed", BOOL)
    live.publisher("detections", TAGS).send(*sightings(ids=[9, 7]))
    live.until(lambda: len(decided(decisions)) == 2 and probability and probability[-1].data > 0.95)
    confirmed = live.listen("bayes_belief/tag/id_7/confirmed", BOOL, LATCHED)
    live.until(lambda: len(confirmed) > 2 and other and "9" in statuses(beliefs)[-1])
    assert [pair.key for pair in beliefs[-1].status[0].values] == ["7", "dock-a", "9"]
    assert confirmed[0].data
    assert not other[-1].data
    assert node.stop() == 0
    live.until(lambda: len(decided(decisions)) == 4 and not confirmed[-1].data)
    assert decided(decisions) == [
        ("7", "confirmed"),  # declared ids come first, as in a replay
        ("9", "confirmed"),
        ("7", "released"),
        ("9", "released"),
    ]
    assert "Traceback" not in node.output


def test_one_message_tells_a_late_subscriber_all_that_is_confirmed(live):
    live.start(marker_settings(source=PATIENT, max_published=1))
    decisions, beliefs = live.listen("bayes_belief/decisions"), live.listen("bayes_belief/beliefs")
    live.publisher("detections", TAGS).send(*sightings(ids=[3, 5, 9]))
    live.until(lambda: len(decided(decisions)) == 3 and beliefs and "3 conf" in beliefs[-1].status[0].message)
    late = live.listen("bayes_belief/confirmed", qos=LATCHED)
    assert {pair.key for pair in live.until(lambda: late)[0].status[0].values} == {"3", "5", "9"}


def test_a_confirmed_markers_place_is_published(live):
    live.start(marker_settings({"ids": [7]}, {"id": 7, "timeout": 1000.0}))
    places = live.listen("bayes_belief/tag/id_7/pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
    camera, stamps = live.publisher("detections", "geometry_msgs/msg/PoseStamped"), itertools.count(1, 1 / 30)
    pose = {"position": {"x": 0.5, "z": 2.0}}
    live.until(
        lambda: camera.send({"header": header(next(stamps)), "pose": pose}) or live.wait(0.03) or places
    )
    assert (places[0].header.frame_id, places[0].pose.pose.position.z) == ("camera", pytest.approx(2.0))
    assert places[0].pose.covariance[0] > 0


def test_frames_that_are_taken_in_batches_give_the_same_beliefs(live, tmp_path):
    """Nobody hears the topics that are sent at once, so the node need not wake for each frame."""
    frames = [(5 + i / 30, [7, 9][: 1 + i % 2]) for i in range(20)]
    settings = marker_settings(source=PATIENT)
    bag = write_bag(tmp_path / "run", [("/detections", TAGS, t, tags(t, ids)) for t, ids in frames])
    replayed = {row["hypothesis"]: row["probability"] for row in replay_rows(bag, settings)}
    live.start(settings)
    beliefs, camera = live.listen("bayes_belief/beliefs"), live.publisher("detections", TAGS)
    for t, ids in frames:
        camera.send(tags(t, ids))
        live.wait(1 / 30)
    live.until(lambda: beliefs and replayed.items() <= statuses(beliefs)[-1].items())


def test_poses_that_do_not_wake_the_node_are_stored_before_the_frames_that_follow(live):
    """The robot drives towards a marker. A frame that overtook its pose would have no fixed frame."""
    source = {"id": 7, "timeout": 1000.0, "mount": [0.0] * 6 + [1.0]}
    live.start(marker_settings({"ids": [7]}, source, pose={"topic": "robot", "timeout": 0.01}))
    estimates = live.listen("bayes_belief/tag/id_7/pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
    live.listen("bayes_belief/decisions")  # so that the node wakes for each frame
    camera, robot, health = (
        live.publisher("detections", POSE),
        live.publisher("robot", POSE),
        live.health("pose"),
    )
    live.wait(0.6)  # the node checks its publishers twice a second
    for index in range(120):
        stamp, x = 1 + index / 90, index / 300
        robot.send({"header": header(stamp, "odom"), "pose": {"position": {"x": x}}})
        if index % 3 == 2:
            live.wait(0.02)
            camera.send({"header": header(stamp), "pose": {"position": {"x": 3.0 - x}}})
    robot.send({"header": header(3.0, "odom")})  # no frame follows this one
    live.until(lambda: estimates and health().get("messages") == "121")
    assert estimates[-1].header.frame_id == "odom"
    assert estimates[-1].pose.pose.position.x == pytest.approx(3.0, abs=0.02)


def test_an_update_names_its_source_prior_and_ratio(live):
    live.start(plain_settings(source=SOURCE))
    updates = live.listen("bayes_belief/updates")
    live.publisher("detections", TAGS, BEST_EFFORT).send(tags(12.5, [7, 7, 7, 7]))
    (update,) = statuses(live.until(lambda: updates))
    assert (update["name"], update["source"], update["time"]) == ("tag", "camera", 12.5)
    numbers = [float(update[key]) for key in ("prior", "likelihood_ratio", "probability")]
    assert numbers == pytest.approx([0.05, 8, 0.2963], abs=5e-5)


def test_reset_releases_and_starts_from_the_prior(live):
    live.start(marker_settings(source=PATIENT))
    updates, camera = live.listen("bayes_belief/updates"), live.publisher("detections", TAGS)
    camera.send(*sightings())
    live.until(lambda: len(updates) == 15)
    assert live.reset().success
    camera.send(tags(2.0, [7]))
    live.until(lambda: len(updates) == 17)
    release, fresh = statuses(updates)[-2:]
    assert release["message"] == "released"
    assert float(fresh["probability"]) == pytest.approx(0.2963, abs=5e-5)


def test_a_dead_detector_is_released_and_a_restarted_one_is_heard(live):
    live.start(marker_settings(source=SOURCE))
    decisions, camera = live.listen("bayes_belief/decisions"), live.publisher("detections", TAGS)
    camera.send(*sightings())
    live.until(lambda: decisions)
    camera.close()
    live.until(lambda: len(decisions) == 2)
    live.publisher("detections", TAGS, BEST_EFFORT).send(*sightings(start=30.0))
    live.until(lambda: len(decisions) >= 3)
    assert [message for _, message in decided(decisions)][:3] == ["confirmed", "released", "confirmed"]


def test_a_paused_simulator_makes_nothing_stale(live):
    live.start(marker_settings(source=SOURCE), "-p", "use_sim_time:=true")
    decisions, clock = live.listen("bayes_belief/decisions"), live.publisher("clock", CLOCK)
    camera = live.publisher("detections", TAGS)
    clock.send({"clock": header(1.5)["stamp"]})
    live.wait(0.2)
    camera.send(*sightings())
    live.until(lambda: decisions)
    live.wait(1.6)
    assert decided(decisions) == [("7", "confirmed")]
    clock.send({"clock": header(2.6)["stamp"]})
    live.until(lambda: len(decisions) == 2)
    assert decided(decisions)[1] == ("7", "released")


def test_a_latched_prior_is_what_the_belief_relaxes_towards(live):
    live.publisher("context", FLOAT, LATCHED, subscribers=0).send({"data": 0.5})
    live.start(marker_settings({"prior_topic": "context"}, PATIENT))
    health, updates = live.health("tag prior"), live.listen("bayes_belief/updates")
    live.until(lambda: health().get("messages") == "1")
    live.publisher("detections", TAGS).send(tags(1.0, []), tags(500.0, [7]))
    assert float(statuses(live.until(lambda: updates))[0]["probability"]) == pytest.approx(0.8889, abs=5e-5)


def test_a_closure_goes_out_once_and_is_retracted(live):
    check = {"detection_rate": 0.95, "false_alarm_rate": 0.01, "fields": CHECK_FIELDS}
    place = {"fields": CANDIDATE_FIELDS, "forward": {"topic": "believed"}}
    sources = {
        name: {"belief": "loop", "topic": name, **more} for name, more in [("place", place), ("icp", check)]
    }
    live.start({"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": sources})
    candidates, checks = live.publisher("place", CLOSURE), live.publisher("icp", CLOSURE)
    believed, decisions = live.listen("believed", CLOSURE), live.listen("bayes_belief/decisions")
    candidates.send(closure(1.0, 500, 20, 42), closure(2.0, 900, 300))
    checks.send(*(closure(3.0, 20, 500, passed) for passed in (1, 0, 1)))
    live.until(lambda: len(decisions) == 3 and believed)
    live.wait(0.1)
    assert decided(decisions) == [("500:20", "confirmed"), ("500:20", "released"), ("500:20", "confirmed")]
    assert [(message.point.x, message.point.z) for message in believed] == [(500, 42)]


def test_two_nodes_with_remapped_topics_do_not_mix(live):
    settings, heard = plain_settings(source=SOURCE), {}
    for name in ("front", "rear"):
        live.start(settings, "-r", f"__node:={name}", "-r", f"detections:={name}_tags")
        heard[name] = live.listen(f"{name}/updates")
    for name, id in (("front", 1), ("rear", 2)):
        live.publisher(f"{name}_tags", TAGS).send(tags(1.0, [id]))
    health = live.health(node="rear")
    live.until(lambda: all(heard.values()) and health().get("messages") == "1")
    assert [[status["hypothesis"] for status in statuses(arrays)] for arrays in heard.values()] == [
        ["1"],
        ["2"],
    ]
    assert health()["topic"] == f"{live.namespace}/rear_tags"


def test_the_visualization_draws_a_marker_where_it_was_seen(live):
    live.start(marker_settings({"ids": [3]}, {"id": 7, "timeout": 1000.0}))
    arrays = live.listen("bayes_belief/visualization", "visualization_msgs/msg/MarkerArray")
    pose = {"position": {"x": 0.5, "z": 2.0}}
    live.publisher("detections", "geometry_msgs/msg/PoseStamped").send({"header": header(1.0), "pose": pose})
    live.until(lambda: arrays and len(arrays[-1].markers) == 4)
    clear, listed, label, ball = arrays[-1].markers
    assert clear.action == clear.DELETEALL
    assert (listed.text, label.text) == ("3:0.01", "7:0.30")
    assert (ball.header.frame_id, ball.pose.position.x, ball.pose.position.z) == ("camera", 0.5, 2.0)
    assert len({(marker.ns, marker.id) for marker in arrays[-1].markers}) == 4


def test_a_params_file_means_what_it_means_to_a_replay(live, tmp_path):
    file = tmp_path / "typed.yaml"
    file.write_bytes(
        b"\xef\xbb\xbf/**:\r\n  ros__parameters:\r\n"
        b"    beliefs: {tag: {kind: marker, ids: [on, 7], prior: [1, 0.5], floor: 1e-6}}\r\n"
        b"    sources: {camera: {belief: tag, topic: detections}}\r\n"
    )
    ros_args = "--params-file", file, "-r", f"__ns:={live.namespace}", "-p", "beliefs.tag.floor:=0.01"
    node = live.run("node", "--ros-args", *ros_args)
    beliefs = live.listen("bayes_belief/beliefs")
    status = statuses(live.until(lambda: beliefs))[0]
    assert (status["on"], status["7"]) == ("0.99", "0.5")
    assert node.stop(signal.SIGTERM) == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"detection_rat": 0.8}, "did you mean 'detection_rate'"),
        ({"type": TAGS, "fields": {"id": "names[]"}}, "did you mean 'name'"),
    ],
)
def test_a_bad_configuration_is_exit_2_and_one_line(live, tmp_path, source, words):
    node = live.run("node", "--config", write_config(tmp_path / "bad.yaml", marker_settings(source=source)))
    assert node.process.wait(30) == 2
    assert words in node.output
    assert len([line for line in node.output.splitlines() if "[rmw_" not in line]) == 1  # Kilted adds one
