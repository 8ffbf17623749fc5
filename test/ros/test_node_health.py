"""Diagnostics, parameters and hard times on the live node."""

import math
import time

import pytest

from support.bags import header
from support.configs import marker_settings, plain_settings, write_config
from support.stand_ins import CLOSURE, TAG_FIELDS, TAGS, closure, tags

pytest.importorskip("rclpy")
from support.live import BEST_EFFORT, LATCHED, statuses

SOURCE = {"fields": TAG_FIELDS}


def test_diagnostics_tell_each_fault_apart(live):
    sources = {
        "absent": SOURCE,
        "mistyped": SOURCE | {"type": TAGS},
        "fieldless": SOURCE,
        "uninstalled": {"type": "no_such_msgs/msg/Tags"},
        "forced": SOURCE | {"qos": "reliable"},
        "stopped": SOURCE,
        "slow": SOURCE | {"timeout": 1000.0},
        "broken": {"fields": {"id": "point.x"}},
        "fine": SOURCE,
    }
    sources = {name: {"belief": "tag", "topic": name, **more} for name, more in sources.items()}
    live.start({"beliefs": {"tag": {"kind": "marker"}}, "sources": sources})
    health = {name: live.health(name) for name in sources}
    live.publisher("mistyped", CLOSURE, subscribers=0)
    live.publisher("fieldless", CLOSURE, subscribers=0)
    live.publisher("forced", TAGS, BEST_EFFORT, subscribers=0)
    live.publisher("stopped", TAGS).send(tags(100.0, [7]))
    live.publisher("slow", TAGS).send(*(tags(10.0 * i, []) for i in range(1, 6)))
    broken, fine = live.publisher("broken", CLOSURE), live.publisher("fine", TAGS, BEST_EFFORT)
    expected = {
        "absent": "no publisher",
        "mistyped": "wrong type",
        "fieldless": "wrong type: sources.fieldless.fields.id",
        "uninstalled": "missing message package",
        "forced": "QoS mismatch",
        "stopped": "stale",
        "slow": "too slow ever to confirm",
        "broken": "bad messages",
        "fine": "ok",
    }

    def all_told():
        broken.send(closure(1.0, math.nan, 0))
        fine.send(tags(time.time(), []))
        live.wait(0.05)
        return all(health[name]()["message"].startswith(words) for name, words in expected.items())

    live.until(lambda: all_told() and float(health["fine"]()["rate"]) > 0)
    assert [name for name in sources if health[name]()["level"] == 0] == ["fine"]
    assert float(health["fine"]()["rate"]) <= 21


def test_parameters_change_while_running_and_bad_values_are_refused(live):
    live.start(plain_settings(source=SOURCE))
    updates, camera = live.listen("bayes_belief/updates"), live.publisher("detections", TAGS)
    camera.send(tags(1.0, [7]))
    live.until(lambda: updates)
    for name, value, reason in [
        ("sources.camera.detection_rate", 80, "write 0.8"),
        ("sources.camera.false_alarm_rate", 0.9, "swapped"),
        ("beliefs.tag.memory", 0.001, "never be confirmed"),
        ("sources.camera.topic", "other", "read-only"),
    ]:
        result = live.set_parameter(name, value)
        assert (result.successful, reason in result.reason) == (False, True), result.reason
    assert live.get_parameter("beliefs.tag.memory").double_value == math.inf
    assert live.set_parameter("sources.camera.false_alarm_rate", 0.4).successful
    assert live.set_parameter("beliefs.tag.confirm_threshold", 0.45).successful
    camera.send(tags(1.1, [7]))
    live.until(lambda: len(updates) == 2)
    second = statuses(updates)[1]
    assert (float(second["prior"]), float(second["probability"])) == pytest.approx((8 / 27, 16 / 35))
    assert second["message"] == "confirmed"


def test_bad_messages_change_no_belief(live):
    node = live.start(plain_settings(source=SOURCE))
    health, updates = live.health(), live.listen("bayes_belief/updates")
    junk = [
        b"\0\1\0\0" + b"\xff" * 40,
        tags(1.1, ["x" * 5000]),
        tags(1.1, range(20_000)),
    ]
    junk += [tags(2e9, [7]), tags(-5.0, [7])]
    live.publisher("detections", TAGS).send(tags(1.0, [7]), *junk, tags(1.2, [7]))
    live.until(lambda: len(updates) == 2 and health().get("bad") == str(len(junk)))
    assert [float(status["probability"]) for status in statuses(updates)] == pytest.approx([8 / 27, 64 / 83])
    assert node.stop() == 0


def test_a_silent_detector_with_no_publisher_is_stale_and_not_missing(live):
    live.start(marker_settings({"release_after": 1000.0}, SOURCE | {"frame_period": 0.05}))
    decisions, camera = live.listen("bayes_belief/decisions"), live.publisher("detections", TAGS)
    updates = live.listen("bayes_belief/updates")
    camera.send(*(tags(1.0 + i / 20, [7]) for i in range(10)))
    live.until(lambda: "miss" in {status["message"] for status in statuses(updates)})
    camera.close()
    live.until(lambda: len(decisions) == 2)
    count = len(updates)
    live.wait(0.3)
    assert statuses(decisions)[1]["message"] == "released"
    assert len(updates) <= count + 1


@pytest.mark.parametrize(
    ("belief", "source", "words"),
    [
        ({}, {"forward": {"topic": "/diagnostics", "id": 7}}, "incompatible type"),
        ({"ids": ["x" * 128]}, {}, "topic length should not exceed"),
        ({}, {"type": "std_msgs/msg/_float64"}, "is no message type"),
    ],
)
def test_what_ros_refuses_at_the_start_ends_in_one_line(live, belief, source, words):
    config = write_config(live.folder / "odd.yaml", marker_settings(belief, source))
    node = live.run("node", "--config", config, "--ros-args", "-r", f"__ns:={live.namespace}/{'n' * 100}")
    live.until(lambda: node.process.poll() is not None)
    assert node.stop() == 2
    assert words in node.output.splitlines()[-1]
    assert "Traceback" not in node.output


def test_tf_that_is_optional_and_absent_is_no_error(live):
    node = live.start(marker_settings(source=SOURCE, pose={"topic": "odom"}))
    arrays, prefix = live.listen("/diagnostics"), f"{live.namespace}/bayes_belief: "
    names = live.until(
        lambda: {s["name"].removeprefix(prefix) for s in statuses(arrays) if prefix in s["name"]}
    )
    assert names == {"camera", "pose", "belief tag"}
    assert "ERROR" not in node.output


def test_a_latched_pose_from_before_the_start_is_heard(live):
    pose = live.publisher("amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", LATCHED, subscribers=0)
    pose.send({"header": header(1.0)})
    live.start(marker_settings(source=SOURCE, pose={"topic": "amcl_pose", "timeout": math.inf}))
    health = live.health("pose")
    assert live.until(lambda: int(health().get("messages", 0))) == 1
