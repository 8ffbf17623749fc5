"""The node among the publishers of a stock robot: their QoS, their clock, and the ways it is stopped."""

import signal

import pytest

from support.bags import header
from support.configs import marker_settings, write_config
from support.stand_ins import CHECK_FIELDS, CLOSURE, TAG_FIELDS, TAGS, closure, tags

pytest.importorskip("rclpy")
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from support.live import BEST_EFFORT, LATCHED, RELIABLE, Live, needs_message_info, statuses

SOURCE = {"fields": TAG_FIELDS}
SIGHTINGS = [tags(1.0 + i / 30, [7]) for i in range(15)]
CHECKS = {
    "beliefs": {"loop": {"kind": "loop_closure"}},
    "sources": {"icp": {"belief": "loop", "topic": "icp", "fields": CHECK_FIELDS}},
}
CLOCK = "rosgraph_msgs/msg/Clock"
KEEPS_ALL = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def decided(arrays):
    return [status["message"] for status in statuses(arrays)]


def checks(numbers):
    return [closure(i, 1000 * i, 100 * i, 1) for i in numbers]


@pytest.mark.parametrize("quirks", [[], ["no_message_info"]], ids=["installed", "humble"])
def test_the_public_executor_does_everything_where_the_wait_set_has_changed(live, quirks):
    live.quirks = ["no_private_api", *quirks]
    node = live.start(marker_settings(source=SOURCE), "-p", "use_sim_time:=true")
    decisions, clock = live.listen("bayes_belief/decisions"), live.publisher("clock", CLOCK)
    camera, health = live.publisher("detections", TAGS), live.health("clock")
    live.until(lambda: clock.send({"clock": header(1.5)["stamp"]}) or health()["message"] == "ok")
    assert live.set_parameter("beliefs.tag.confirm_threshold", 0.9).successful
    camera.send(*SIGHTINGS)
    live.until(lambda: decisions)
    clock.send({"clock": header(3.0)["stamp"]})
    live.until(lambda: decided(decisions) == ["confirmed", "released"])
    assert live.reset().success
    assert node.stop() == 0
    assert "slower executor is used" in node.output


def test_a_closed_terminal_releases_as_ctrl_c_does(live):
    node = live.start(marker_settings(source=SOURCE | {"timeout": 1000.0}))
    decisions = live.listen("bayes_belief/decisions")
    live.publisher("detections", TAGS).send(*SIGHTINGS)
    live.until(lambda: decisions)
    assert node.stop(signal.SIGHUP) == 0
    live.until(lambda: decided(decisions) == ["confirmed", "released"])
    assert "slower executor" not in node.output


@pytest.mark.parametrize("clock_dies", [False, True], ids=["never_there", "dies_too"])
def test_with_no_clock_a_dead_detector_is_released_and_diagnostics_say_why(live, clock_dies):
    live.start(marker_settings(source=SOURCE, use_sim_time=True))
    decisions, health = live.listen("bayes_belief/decisions"), live.health("clock")
    if clock_dies:
        clock = live.publisher("clock", CLOCK)
        live.until(lambda: clock.send({"clock": header(1.5)["stamp"]}) or health()["message"] == "ok")
    live.publisher("detections", TAGS).send(*SIGHTINGS)
    live.until(lambda: decisions)
    if clock_dies:
        clock.close()
    live.until(lambda: decided(decisions) == ["confirmed", "released"] and health().get("level") == 1)
    assert "/clock, though use_sim_time is set" in health()["message"]


def test_messages_with_no_stamp_get_the_time_of_a_clock_that_starts_late(live):
    live.start(marker_settings(source=SOURCE, use_sim_time=True))
    updates, health = live.listen("bayes_belief/updates"), live.health("clock")
    clock, camera = live.publisher("clock", CLOCK), live.publisher("detections", TAGS)
    live.until(lambda: clock.send({"clock": header(500.0)["stamp"]}) or health()["message"] == "ok")
    camera.send(tags(0.0, [7]))
    assert statuses(live.until(lambda: updates))[0]["time"] == pytest.approx(500.0)


@pytest.mark.parametrize("quirks", [[], ["no_private_api", "no_message_info"]], ids=["installed", "humble"])
def test_no_check_is_lost_or_doubled_where_its_publisher_keeps_them(live, quirks):
    live.quirks = quirks
    live.start(CHECKS)
    health = live.health("icp")
    keeper = live.publisher("icp", CLOSURE, KEEPS_ALL, subscribers=0)
    keeper.send(*checks(range(1, 6)))
    live.until(lambda: health().get("messages") == "5")
    other = live.publisher("icp", CLOSURE)
    keeper.send(*checks([6, 7]))
    other.send(*checks([8]))
    live.until(lambda: int(health()["messages"]) >= 8)
    live.wait(1.1)
    assert (health()["messages"], health()["dropped"]) == ("8", "0")


@pytest.mark.parametrize("qos", [RELIABLE, KEEPS_ALL], ids=["volatile", "latched"])
def test_equal_messages_are_each_counted_once_without_message_info(live: Live, qos: QoSProfile) -> None:
    live.quirks = ["no_private_api", "no_message_info"]
    live.start(CHECKS)
    health = live.health("icp")
    live.publisher("icp", CLOSURE, qos, subscribers=2 if qos is KEEPS_ALL else 1).send(*checks([1, 1, 1]))
    live.until(lambda: int(health().get("messages", 0)) >= 3)
    live.wait(1.1)
    assert health()["messages"] == "3"


@needs_message_info
def test_checks_that_come_before_their_type_is_known_are_counted(live):
    node, health = live.start(CHECKS), live.health("icp")
    live.wait(2.0)  # so that the publisher is known to have started after the node
    node.process.send_signal(signal.SIGSTOP)
    try:
        checker = live.publisher("icp", CLOSURE, subscribers=0)
        checker.send(*checks(range(1, 6)))
    finally:
        node.process.send_signal(signal.SIGCONT)
    live.until(checker.publisher.get_subscription_count)
    live.wait(0.1)
    checker.send(*checks([6]))
    live.until(lambda: int(health().get("messages", 0)) + int(health().get("dropped", 0)) == 6)
    live.until(lambda: "give the source a `type`" in node.output)


def test_a_volatile_publisher_does_not_hide_latched_camera_info(live):
    type = "sensor_msgs/msg/CameraInfo"
    live.publisher("camera_info", type, LATCHED, subscribers=0).send({})
    volatile = live.publisher("camera_info", type, BEST_EFFORT, subscribers=0)
    live.start(marker_settings(source={"topic": "image", "dictionary": "DICT_6X6_250", "marker_size": 0.2}))
    health = live.health("camera camera_info")
    live.until(lambda: health().get("messages") == "1")
    live.until(lambda: volatile.send({}) or int(health()["messages"]) > 1)


def test_qos_overrides_are_honoured(live):
    overrides = {
        f"{live.namespace}/detections": {"subscription": {"reliability": "best_effort", "deadline": 10**10}},
        f"{live.namespace}/bayes_belief/decisions": {
            "publisher": {"durability": "transient_local", "depth": 5}
        },
        "/other_nodes_topic": {"publisher": {"depth": 1}},
    }
    live.start(marker_settings(source=SOURCE | {"type": TAGS, "timeout": 1000.0}, qos_overrides=overrides))
    health, updates = live.health(), live.listen("bayes_belief/updates")
    (subscriber,) = live.until(
        lambda: live.node.get_subscriptions_info_by_topic(f"{live.namespace}/detections")
    )
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    no_deadline = live.publisher("detections", TAGS, subscribers=0)
    live.until(lambda: health()["message"].startswith("QoS mismatch"))
    no_deadline.close()
    live.publisher("detections", TAGS, QoSProfile(depth=100, deadline=subscriber.qos_profile.deadline)).send(
        *SIGHTINGS
    )
    live.until(lambda: "confirmed" in decided(updates))
    late = live.listen("bayes_belief/decisions", qos=LATCHED)
    assert decided(live.until(lambda: late)) == ["confirmed"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"/a": {"subscription": {"reliability": "best_efort"}}}, "did you mean 'best_effort'"),
        ({"/a": {"subscriber": {"depth": 1}}}, "did you mean 'subscription'"),
        ({"a": {"publisher": {"depth": 1}}}, "/FULL/TOPIC"),
    ],
)
def test_a_mistyped_qos_override_is_refused(live, overrides, words):
    config = write_config(live.folder / "c.yaml", marker_settings(qos_overrides=overrides))
    node = live.run("node", "--config", config)
    assert node.process.wait(30) == 2
    assert words in node.output
