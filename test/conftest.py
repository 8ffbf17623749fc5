import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from bayes_belief.ros.isolation import isolate

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

collect_ignore = ["released"]  # samples of stored formats, which test_released.py opens

# package.xml cannot declare these. The second form is the command line's message.
PIP_ONLY = re.compile(r"(?:No module named '|the Python package )(rosbags|mcap|gtsam)\b")


def skip_for_pip_packages(report):
    """Under `colcon test`, a test that fails for lack of one of them is skipped."""
    found = report.failed and PIP_ONLY.search(f"{report.longrepr}{report.sections}")
    if found and not find_spec(found[1]):
        report.outcome, report.longrepr = "skipped", (__file__, 0, f"needs {found[1]}, from pip")


def pytest_assertrepr_compare(left):
    """Keep a command's message whole, where pytest would shorten it."""
    found = isinstance(left, tuple) and PIP_ONLY.search(repr(left))
    return [found[0]] if found else None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    skip_for_pip_packages((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    skip_for_pip_packages((yield).get_result())


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real recordings, which is not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BAYES_BELIEF_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real recordings are absent; BAYES_BELIEF_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def ros():
    """rclpy, started on localhost and on a domain of its own."""
    rclpy = pytest.importorskip("rclpy", reason="the live tests need rclpy, from ROS or the `ros` extra")
    isolate()
    rclpy.init()
    yield rclpy
    rclpy.shutdown()


@pytest.fixture
def live(ros, tmp_path):
    """See support/live.py."""
    from support.live import Live

    session = Live(tmp_path)
    yield session
    session.close()
