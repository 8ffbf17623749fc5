"""The package on a Python that has no rclpy. `make test-wheel` runs this on the latest Python."""

import pkgutil
import platform
import subprocess
import sys
from importlib import import_module

import pytest

import bayes_belief
from bayes_belief.ros.isolation import format_rclpy_advice, has_rclpy

without_rclpy = pytest.mark.skipif(has_rclpy(), reason="rclpy is installed; `make test-wheel` runs this")


@pytest.mark.parametrize(
    ("minor_version", "machine", "suggests_extra", "expected"),
    [
        (10, "x86_64", True, "source a ROS 2 install"),
        (14, "x86_64", True, "source a ROS 2 install"),
        (14, "aarch64", False, "source a ROS 2 install"),
        (15, "x86_64", False, "Python 3.10 to 3.14, and this is Python 3.15"),
    ],
)
def test_the_ros_extra_is_suggested_only_where_it_installs(
    monkeypatch: pytest.MonkeyPatch, minor_version: int, machine: str, suggests_extra: bool, expected: str
) -> None:
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, minor_version, 0))
        patch.setattr(platform, "machine", lambda: machine)
        advice = format_rclpy_advice()
    assert expected in advice
    assert ("extra" in advice) == suggests_extra


@without_rclpy
def test_the_node_exits_with_advice() -> None:
    arguments = sys.executable, "-m", "bayes_belief", "node"
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    expected = f"bayes-belief: error: the node needs rclpy; {format_rclpy_advice()}\n"
    assert (result.returncode, result.stderr) == (2, expected)


@without_rclpy
def test_every_module_outside_ros_and_lab_imports() -> None:
    excluded = "bayes_belief.__main__", "bayes_belief.ros.", "bayes_belief.lab."
    modules = pkgutil.walk_packages(bayes_belief.__path__, "bayes_belief.")
    imported = [import_module(module.name) for module in modules if not module.name.startswith(excluded)]
    assert imported
