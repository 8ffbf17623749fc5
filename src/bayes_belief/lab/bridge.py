"""The Gazebo end of the labs' bridge, which carries image, clock, pose and velocity.

Gazebo's Python bindings often belong to another Python than rclpy's, so this file runs as a script
of its own and imports nothing from the package. `bayes_belief.lab.gazebo` starts it as
`bridge.py FD PERIOD STEP`, and sends requests on the socket FD:

- `(speed, turn)` drives the paused world to the camera's next frame. The answer is that frame.
- `"reset"` puts the world and its clock back to the start. The answer is None.

The world moves only on request, so a run does not depend on how busy the machine is.
"""

import math
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

#: The bindings of Jetty and later, Ionic and Harmonic.
BINDINGS = [("transport", "msgs"), ("transport14", "msgs11"), ("transport13", "msgs10")]
SENSORS = ("/camera/image", "/odom", "/true_pose")


def bindings() -> tuple[Any, Callable[[str, str], Any]]:
    """Return the newest gz-transport module, and a look-up for its message classes."""
    transport, messages = next(pair for pair in BINDINGS if find_spec(f"gz.{pair[0]}"))

    def message(file: str, name: str) -> Any:
        return getattr(import_module(f"gz.{messages}.{file}_pb2"), name)

    return import_module(f"gz.{transport}"), message


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nsec)


def planar(odometry: Any) -> tuple[float, float, float]:
    place, turn = odometry.pose.position, odometry.pose.orientation
    return place.x, place.y, 2 * math.atan2(turn.z, turn.w)


class Bridge:
    def __init__(self, period: int, step: int) -> None:
        """`period` is the time between frames and `step` that of the physics, in nanoseconds."""
        self._period, self._step = period, step
        self._latest: dict[str, Any] = {}
        self._changed = threading.Condition()
        transport, self._message = bindings()
        self._node = transport.Node()
        self._drive = self._node.advertise("/cmd_vel", self._message("twist", "Twist"))

    def start(self) -> None:
        """Run the world until the renderer is up and every topic is heard, then put it back."""
        while not self._control(timeout=1000, pause=True):
            pass
        self._listen("/cmd_vel/heard", "empty", "Empty")
        self._listen("/clock", "clock", "Clock")
        self._listen("/camera/image", "image", "Image")
        self._listen("/odom", "odometry", "Odometry")
        self._listen("/true_pose", "odometry", "Odometry")
        self._control(pause=False)
        self._wait(lambda: all(topic in self._latest for topic in ("/clock", *SENSORS)))
        self.reset()

    def reset(self) -> None:
        self._control(pause=True, reset={"all": True})
        for _ in range(2):  # The first zero comes before the reset, and the second after it.
            self._wait(lambda: self._now() == 0)
            with self._changed:
                del self._latest["/clock"]
        self._wait(lambda: self._now() == 0)

    def step(self, speed: float, turn: float) -> dict[str, Any]:
        self._command(speed, turn)
        stamp = self._now() + self._period
        self._control(pause=True, multi_step=self._period // self._step)
        self._wait(lambda: self._now() == stamp and all(self._stamp(topic) == stamp for topic in SENSORS))
        image, odometry, truth = (self._latest[topic] for topic in SENSORS)
        return {"stamp": stamp, "pixels": image.data, "pose": planar(odometry), "true_pose": planar(truth)}

    def _command(self, speed: float, turn: float) -> None:
        """Send a velocity until it is heard: a subscriber that is still connecting loses it."""
        twist = self._message("twist", "Twist")(linear={"x": speed}, angular={"z": turn})
        self._latest.pop("/cmd_vel/heard", None)
        while "/cmd_vel/heard" not in self._latest:
            self._drive.publish(twist)
            self._wait(lambda: "/cmd_vel/heard" in self._latest, timeout=1.0)

    def _control(self, timeout: int = 0, **fields: Any) -> bool:
        """Send a request, and tell whether it was answered within `timeout` milliseconds.

        The bindings hold Python's lock while they wait, and the answer queues behind callbacks that
        need that lock. So once there are subscriptions we do not wait, and watch the clock instead.
        """
        control, answer = self._message("world_control", "WorldControl"), self._message("boolean", "Boolean")
        return bool(self._node.request("/world/lab/control", control(**fields), control, answer, timeout)[0])

    def _listen(self, topic: str, file: str, name: str) -> None:
        def keep(message: Any) -> None:
            with self._changed:
                self._latest[topic] = message
                self._changed.notify()

        self._node.subscribe(self._message(file, name), topic, keep)

    def _wait(self, ready: Callable[[], bool], timeout: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(ready, timeout)

    def _now(self) -> int:
        return nanoseconds(self._latest["/clock"].sim) if "/clock" in self._latest else -1

    def _stamp(self, topic: str) -> int:
        return nanoseconds(self._latest[topic].header.stamp)


def serve(lab: "Connection[Any, Any]", bridge: Bridge) -> None:
    bridge.start()
    lab.send(None)
    while True:
        request = lab.recv()
        if request == "reset":
            bridge.reset()
            lab.send(None)
        else:
            lab.send(bridge.step(*request))


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        bindings()[1]("twist", "Twist")
    else:
        socket, period, step = map(int, sys.argv[1:])
        with suppress(EOFError, KeyboardInterrupt):
            serve(Connection(socket), Bridge(period, step))
