"""The live node's CPU and delay, against the plain rclpy nodes in plain_nodes.py."""

import statistics
import time

import numpy as np

from bayes_belief import Tracker
from bayes_belief.bags.encode import serialize
from bayes_belief.outputs.messages import DIAGNOSTICS
from bayes_belief.ros.arrivals import StallMonitor
from bayes_belief.ros.executor import Executor
from bayes_belief.ros.messages import message_class
from kinds import RUNS
from live_rig import cpu_seconds, plain_node, rig, stream
from measure import finish, report
from recordings import restamped, tag_frame
from support.bags import APRILTAGS
from support.configs import marker_settings
from support.detectors import MARKER_MESSAGES

ARUCO, POSE = "ros2_aruco_interfaces/msg/ArucoMarkers", "geometry_msgs/msg/PoseStamped"
IDS = [1, 4, 7, 9]
ROUNDS, SECONDS = 5, 2.0


def cpu(rate: int, topics: list[str], target: float | None) -> None:
    """Each node is fed in turn while someone subscribes to its output. DDS's threads are counted.

    With ~/beliefs alone, the node takes its frames in batches. ~/decisions makes it wake for each.
    """
    with rig() as live, plain_node(live, "filter") as plain:
        nodes = live.start(marker_settings({"ids": [7]})), plain
        senders = [live.publisher(name, APRILTAGS) for name in ("detections", "plain/detections")]
        for name, type in [
            *((f"bayes_belief/{topic}", DIAGNOSTICS) for topic in topics),
            ("plain/beliefs", "std_msgs/msg/Float64MultiArray"),
        ]:
            live.node.create_subscription(message_class(type), name, lambda _: None, 10, raw=True)
        health, costs, sent = live.health(), ([], []), 0
        for _ in range(ROUNDS):
            for node, sender, cost in zip(nodes, senders, costs, strict=True):
                before = cpu_seconds(node)
                count = stream(sender, lambda t: tag_frame(t, IDS), rate, SECONDS)
                cost.append((cpu_seconds(node) - before) / count * 1e6)
            sent += count
        live.until(lambda: health().get("messages") == str(sent))  # ours dropped nothing
    report(
        f"CPU for a message at {rate:,} Hz, {' and '.join(topics)} / plain node",
        *map(statistics.median, costs),
        "us",
        target,
    )


def kinds(rate: int = 300, frames: int = 1500) -> None:
    """Each kind's run from kinds.py, ten times as fast as it was driven, with ~/beliefs heard."""
    costs = {}
    for kind, run in RUNS.items():
        with rig() as live:
            node, topics = live.start(run.settings), Tracker.from_dict(run.settings).subscriptions
            messages = [message for message in run.messages(frames) if message[0] in topics]
            types = dict(message[:2] for message in messages)
            senders = {topic: live.publisher(topic[1:], type) for topic, type in types.items()}
            live.listen("bayes_belief/beliefs")
            before = cpu_seconds(node)
            for topic, _, _, data in messages:
                senders[topic].send(data)
                time.sleep(frames / len(messages) / rate)
            costs[kind] = (cpu_seconds(node) - before) / frames * 1e6
        report(f"CPU for a {kind} frame, with its pose if any / marker", costs[kind], costs["marker"], "us")


def delay(rate: int = 100, count: int = 1500) -> None:
    """From publishing a detection to receiving its pose, each node in turn."""
    forward = {"forward": {"topic": "dock", "id": 7}, "frame_period": 1.0}
    data = serialize(ARUCO, MARKER_MESSAGES[ARUCO](1.0, IDS))
    with rig() as live, plain_node(live, "relay"):
        live.start(marker_settings(source=forward))
        senders = [live.publisher(f"{prefix}detections", ARUCO) for prefix in ("", "plain/")]
        arrivals, delays = [], ([], [])
        executor = Executor(live.node, StallMonitor(lambda: None))
        for topic in ("dock", "plain/dock"):
            executor.subscribe(
                message_class(POSE), topic, 10, lambda *_: arrivals.append(time.perf_counter())
            )
        stream(senders[0], lambda t: restamped(data, t), rate, 1.5)  # confirms the tag
        while executor.spin_once(0.05):
            pass
        for _ in range(count):
            for sender, taken in zip(senders, delays, strict=True):
                time.sleep(0.5 / rate)
                message, start = restamped(data, time.time()), time.perf_counter()
                sender.publisher.publish(message)
                assert executor.spin_once(5.0)
                taken.append((arrivals[-1] - start) * 1e6)
    for name, share in (("median", 50), ("99th percentile", 99)):
        report(
            f"Detection to pose, {name} / plain relay", *(np.percentile(d, share) for d in delays), "us", 1
        )


if __name__ == "__main__":
    for hertz, limit in ((30, 0.4), (300, 0.5), (3000, 0.5)):
        cpu(hertz, ["beliefs"], limit)
        cpu(hertz, ["beliefs", "decisions"], limit)
    cpu(300, ["updates"], None)
    delay()
    kinds()
    finish()
