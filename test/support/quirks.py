"""Run `bayes-belief` on real rclpy that behaves as another ROS would: `quirks.py QUIRK,QUIRK WORDS`."""

import os
import signal
import sys
import time
from types import SimpleNamespace

import rclpy.executors
import rclpy.node
from rclpy.impl import implementation_singleton
from rclpy.subscription import Subscription

from bayes_belief import Tracker
from bayes_belief.cli.main import main

IMPLEMENTATION = implementation_singleton.rclpy_implementation
SUBSCRIPTION = IMPLEMENTATION.Subscription


def _change_info(change):
    take = SUBSCRIPTION.take_message

    def take_changed(*arguments):
        taken = take(*arguments)
        return taken and (taken[0], taken[1] | change(taken[1]))

    SUBSCRIPTION.take_message = take_changed


def _after_receive(action):
    receive = Tracker.receive
    Tracker.receive = lambda *arguments: (receive(*arguments), action())[0]


def no_private_api():
    """rclpy's own modules keep the wait set that they have imported."""
    kept = {name: value for name, value in vars(IMPLEMENTATION).items() if name != "WaitSet"}
    implementation_singleton.rclpy_implementation = SimpleNamespace(**kept)


def no_message_info() -> None:
    """As on Humble, Subscription has no CallbackType, and the executor passes a callback only the message."""
    if callback_type := getattr(Subscription, "CallbackType", None):
        rclpy.executors.Subscription = SimpleNamespace(CallbackType=callback_type)
        Subscription._callback_type = callback_type.MessageOnly
        del Subscription.CallbackType, Subscription.callback  # the setter that inspects the signature


def cyclone_humble():
    _change_info(lambda _: {"received_timestamp": 0, "publication_sequence_number": None})


def cyclone_jazzy():
    _change_info(lambda _: {"received_timestamp": time.time_ns(), "publication_sequence_number": None})


def publisher_clock_ahead():
    _change_info(lambda info: {"source_timestamp": info["source_timestamp"] + 60 * 10**9})


def slow():
    _after_receive(lambda: time.sleep(0.05))


def suspended_in_first_callback():
    signals = [signal.SIGSTOP]
    _after_receive(lambda: signals and os.kill(os.getpid(), signals.pop()))


if __name__ == "__main__":
    assert rclpy.executors and rclpy.node  # imported before any quirk
    for name in sys.argv[1].split(","):
        globals()[name]()
    sys.exit(main(sys.argv[2:]))
