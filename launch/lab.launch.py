"""A lab in Gazebo's own window, with ros_gz_bridge and RViz.

ros2 launch bayes_belief lab.launch.py lab:=search seed:=2
"""

import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ament_index_python import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnShutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from bayes_belief.lab.gazebo import private_transport
from bayes_belief.lab.labs import CONFIG, make_lab
from bayes_belief.lab.scene import write_scene
from bayes_belief.ros.isolation import isolate

SHARED = Path(__file__).parents[1] / "config"


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("lab", default_value="dock", choices=["dock", "search"]),
            DeclareLaunchArgument("seed", default_value="", description="Lays out another world."),
            DeclareLaunchArgument("pace", default_value="1.0", description="Times real time."),
            DeclareLaunchArgument("gui", default_value="true", description="Open Gazebo's window."),
            DeclareLaunchArgument("rviz", default_value="true", description="Open RViz."),
            OpaqueFunction(function=start),
        ]
    )


def check_packages(with_rviz):
    """A robot needs none of these, so package.xml asks for them only on request."""
    installed = {*get_packages_with_prefixes(), *(["ros_gz_sim"] if shutil.which("gz") else [])}
    needed = ["ros_gz_sim", "ros_gz_bridge", "tf2_ros", *(["rviz2"] if with_rviz else [])]
    if missing := [name for name in needed if name not in installed]:
        debs = " ".join(f"ros-$ROS_DISTRO-{name.replace('_', '-')}" for name in missing)
        raise RuntimeError(f"the lab needs {', '.join(missing)}; run: sudo apt install {debs}")
    if not find_spec("rosbags"):
        raise RuntimeError(
            "the lab needs rosbags; see docs/install.md, or run: python3 -m pip install rosbags"
        )


def start(context):
    given = context.launch_configurations
    check_packages(IfCondition(LaunchConfiguration("rviz")).evaluate(context))
    lab = make_lab(given["lab"], int(given["seed"]) if given["seed"] else None)
    folder = Path(tempfile.mkdtemp(prefix="bayes_belief_lab_"))
    world = write_scene(lab.world, lab.camera, folder, float(given["pace"]))
    (folder / CONFIG).write_text(lab.configs(images=True)[CONFIG], encoding="utf-8")
    isolate()  # The rover publishes /cmd_vel, which must never reach a real one.
    os.environ.update(private_transport())
    window = (
        [] if IfCondition(LaunchConfiguration("gui")).evaluate(context) else ["-s", "--headless-rendering"]
    )
    mount = "--z 0.35 --roll -1.5708 --yaw -1.5708 --frame-id base_link --child-frame-id camera_optical"
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: shutil.rmtree(folder, ignore_errors=True))),
        LogInfo(msg=f"The lab runs on localhost, in ROS domain {os.environ['ROS_DOMAIN_ID']}."),
        ExecuteProcess(cmd=["gz", "sim", "-r", *window, str(world)], output="screen", on_exit=Shutdown()),
        Node(
            package="ros_gz_bridge",
            executable="parameter_bridge",
            parameters=[{"config_file": str(SHARED / "lab_bridge.yaml")}],
        ),
        Node(package="tf2_ros", executable="static_transform_publisher", arguments=mount.split()),
        Node(
            package="bayes_belief",
            executable="belief_node",
            parameters=[str(folder / CONFIG)],
            output="screen",
        ),
        ExecuteProcess(
            cmd=[sys.executable, "-m", "bayes_belief.lab.rover_node", lab.name, str(lab.seed)],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(SHARED / "lab.rviz")],
            parameters=[{"use_sim_time": True}],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]
