"""Talking to the real node, in a process of its own, over real DDS.

def test_it(live):
    live.start(settings)
    updates = live.listen("bayes_belief/updates")
    live.publisher("detections", TAGS).send(tags(1.0, [7]))
    live.until(lambda: updates)

Each test has a namespace of its own, so relative topics never meet another test's.
"""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rclpy
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from std_srvs.srv import Trigger

from bayes_belief.messages.serialize import serializer
from bayes_belief.outputs.messages import DIAGNOSTICS
from bayes_belief.ros.messages import get_schema, message_class
from support.configs import write_config

PATIENCE = 30.0  # seconds; only a failing test waits this long
RELIABLE = QoSProfile(depth=5000)
BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
needs_message_info = pytest.mark.skipif(
    not hasattr(Subscription, "CallbackType"), reason="Humble's rclpy gives a callback no message info"
)
QUIRKS = Path(__file__).with_name("quirks.py")
_namespaces = itertools.count()


def statuses(arrays):
    """Flatten DiagnosticArrays to a dict for each status: its keys, `name`, `message`, `level` and `time`."""
    return [
        {pair.key: pair.value for pair in status.values}
        | {"name": status.name, "message": status.message, "level": ord(status.level)}
        | {"time": array.header.stamp.sec + array.header.stamp.nanosec / 1e9}
        for array in arrays
        for status in array.status
    ]


def build(type, values):
    """Return rclpy's own message for a nested dict."""
    return deserialize_message(serializer(get_schema(type))(values), message_class(type))


class NodeProcess:
    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGINT):
        """Send a signal, and return the exit status."""
        if self.process.poll() is None:
            self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Sender:
    def __init__(self, live, topic, type, qos):
        self._live, self._serialize = live, serializer(get_schema(type))
        self.publisher = live.node.create_publisher(message_class(type), topic, qos)

    def send(self, *messages):
        """Publish dicts, or bytes as they are."""
        for message in messages:
            self.publisher.publish(message if isinstance(message, bytes) else self._serialize(message))

    def close(self):
        self._live.node.destroy_publisher(self.publisher)


class Live:
    def __init__(self, folder):
        self.folder = folder
        self.namespace = f"/test_{os.getpid()}_{next(_namespaces)}"
        self.node = rclpy.create_node("tester", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._processes = []
        self.quirks = []  # of the nodes that it starts; see support/quirks.py

    def close(self):
        for process in self._processes:
            process.stop()
        self._executor.shutdown()
        self.node.destroy_node()
        if "no_private_api" not in self.quirks:  # the fallback executor would hide a fault in the fast one
            assert not any("slower executor" in process.output for process in self._processes)

    def run(self, *words):
        """Start `bayes-belief WORDS`."""
        log = self.folder / f"node_{len(self._processes)}.log"
        program = [QUIRKS, ",".join(self.quirks)] if self.quirks else ["-m", "bayes_belief"]
        self._processes.append(NodeProcess([sys.executable, *program, *map(str, words)], log))
        return self._processes[-1]

    def start(self, config, *ros_args):
        """Start the node on a file or on settings, and wait until it listens."""
        if isinstance(config, dict):
            config = write_config(self.folder / f"config_{len(self._processes)}.yaml", config)
        inside = [f"__ns:={self.namespace}", "/tf:=tf", "/tf_static:=tf_static", "/clock:=clock"]
        remaps = [word for rule in inside for word in ("-r", rule)]
        process = self.run("node", "--config", config, "--ros-args", *ros_args, *remaps)
        self.until(lambda: "listening" in process.output or process.process.poll() is not None)
        assert process.process.poll() is None, process.output
        return process

    def publisher(self, topic, type, qos=RELIABLE, subscribers=1):
        """Return a `Sender`, once so many subscribers hear it."""
        sender = Sender(self, topic, type, qos)
        self.until(lambda: sender.publisher.get_subscription_count() >= subscribers)
        self.wait(0.05 * subscribers)  # each end learns of a match by itself
        return sender

    def listen(self, topic, type=DIAGNOSTICS, qos=RELIABLE):
        """Return a list that fills with the topic's messages, once the topic has a publisher."""
        received = []
        subscription = self.node.create_subscription(message_class(type), topic, received.append, qos)
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        self.wait(0.05)
        return received

    def health(self, name="camera", node="bayes_belief"):
        """Return a function that gives the latest status of one source in /diagnostics."""
        arrays, full = self.listen("/diagnostics"), f"{self.namespace}/{node}: {name}"
        return lambda: next((s for s in reversed(statuses(arrays)) if s["name"] == full), {"message": ""})

    def until(self, condition):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "\n".join(["timed out", *(p.output for p in self._processes)])
            self._executor.spin_once(timeout_sec=0.01)
        return value

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end)

    def call(self, service, type, request):
        client = self.node.create_client(type, f"bayes_belief/{service}")
        self.until(client.service_is_ready)
        future = client.call_async(request)
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def reset(self):
        return self.call("reset", Trigger, Trigger.Request())

    def set_parameter(self, name, value):
        """Do what `ros2 param set` does."""
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.call("set_parameters", SetParameters, request).results[0]

    def get_parameter(self, name):
        return self.call("get_parameters", GetParameters, GetParameters.Request(names=[name])).values[0]
