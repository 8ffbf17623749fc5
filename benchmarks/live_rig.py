"""Real nodes in processes of their own, on localhost, and a detector that feeds them."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy

import measure  # noqa: F401  (finds `support`)
from bayes_belief.ros.isolation import isolate
from support.interfaces import load_packages
from support.live import Live, NodeProcess, Sender


@contextmanager
def rig() -> Iterator[Live]:
    if not rclpy.ok():
        isolate()
        for name, folder in load_packages().items():
            os.environ[name] = os.pathsep.join(filter(None, [os.environ.get(name), str(folder)]))
        rclpy.init()
    with tempfile.TemporaryDirectory() as folder:
        live = Live(Path(folder))
        try:
            yield live
        finally:
            live.close()


@contextmanager
def plain_node(live: Live, job: str) -> Iterator[NodeProcess]:
    script = Path(__file__).with_name("plain_nodes.py")
    words = [sys.executable, script, job, "--ros-args", "-r", f"__ns:={live.namespace}"]
    node = NodeProcess(words, live.folder / "plain.log")
    try:
        yield node
    finally:
        node.stop()


def stream(sender: Sender, frame: Callable[[float], bytes], rate: float, seconds: float) -> int:
    """Publish frames stamped now at a steady rate, and return how many."""
    start, count = time.perf_counter(), round(rate * seconds)
    for i in range(count):
        time.sleep(max(0.0, start + i / rate - time.perf_counter()))
        sender.publisher.publish(frame(time.time()))
    return count


def cpu_seconds(node: NodeProcess) -> float:
    """The CPU time of all of a process's threads, DDS's among them."""
    threads = Path(f"/proc/{node.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
