"""One scenario as a launch test. test_launch_files.py runs it with `launch_test`, and names the scenario."""

import os
import unittest
from pathlib import Path

import launch_testing
import rclpy
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_scenarios import ROOT, SCENARIOS
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes, assertInStderr
from launch_testing.markers import keep_alive

from bayes_belief.ros.isolation import isolate
from support.live import PATIENCE, Live

SCENARIO, FOLDER, NODE = SCENARIOS[os.environ["SCENARIO"]], Path.cwd(), "belief_node"


@keep_alive
def generate_test_description():
    isolate()
    source = PythonLaunchDescriptionSource(str(ROOT / "launch" / SCENARIO.file))
    launched = IncludeLaunchDescription(source, launch_arguments=SCENARIO.given(FOLDER).items())
    return LaunchDescription([launched, ReadyToTest()])


class WhileRunning(unittest.TestCase):
    def test_scenario(self, proc_info, proc_output):
        proc_output.assertWaitFor(SCENARIO.says, timeout=PATIENCE)
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        live = Live(FOLDER)
        self.addCleanup(live.close)
        SCENARIO.check(live)
        if SCENARIO.exit_code:
            proc_info.assertWaitForShutdown(NODE, timeout=PATIENCE)


@launch_testing.post_shutdown_test()
class AfterShutdown(unittest.TestCase):
    def test_exit(self, proc_info, proc_output):
        assertExitCodes(proc_info, [SCENARIO.exit_code], NODE)
        assertInStderr(proc_output, SCENARIO.says, NODE)
        self.assertNotIn(b"Traceback", b"".join(output.text for output in proc_output))
