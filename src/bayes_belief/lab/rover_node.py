"""The rover's node beside a simulator that runs freely, as launch/lab.launch.py starts it.

python -m bayes_belief.lab.rover_node dock|search SEED
"""

import sys
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException

from bayes_belief.lab.driving import Command
from bayes_belief.lab.labs import Lab, make_lab
from bayes_belief.lab.rover import Rover
from bayes_belief.lab.topics import (
    COMMANDS,
    HEARD,
    ODOMETRY,
    TYPES,
    command_messages,
    news_in,
    pose_of,
    stamp_of,
)
from bayes_belief.ros.messages import message_class


class FreeRover(Rover):
    """Lets the lab's driver decide once for each camera period of the odometry's stamps."""

    def __init__(self, node: Any, lab: Lab[Any]) -> None:
        super().__init__(node, COMMANDS, HEARD)
        self._lab, self._driver = lab, lab.driver()
        self._stamp = 0
        node.create_subscription(message_class(TYPES[ODOMETRY]), ODOMETRY, self._drive, 10)

    def _drive(self, odometry: Any) -> None:
        stamp, pose = stamp_of(odometry), pose_of(odometry)
        if stamp < self._stamp:  # the simulator was reset
            self._driver = self._lab.driver()
            self.collect()
        elif stamp - self._stamp < 10**9 // self._lab.camera.rate:
            return
        self._stamp, command = stamp, Command()
        news = [item for message in self.collect() for item in news_in(message)]
        if not self._driver.outcome:
            command = self._driver.drive(stamp, pose, news)
            if self._driver.outcome:
                self.node.get_logger().info(self._lab.verdict(self._driver, pose))
        self.publish(command_messages(command))


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("rover")
    FreeRover(node, make_lab(sys.argv[1], int(sys.argv[2])))
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
