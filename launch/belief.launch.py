"""Start the node: `ros2 launch bayes_belief belief.launch.py config:=my_rover.yaml`."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

EXAMPLE = Path(__file__).parents[1] / "config" / "rover.yaml"


def belief_node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    sim_time = {"use_sim_time": given["use_sim_time"].lower() == "true"}
    node = Node(
        package="bayes_belief",
        executable="belief_node",
        name=given["name"],
        namespace=given["namespace"] or None,
        # As an argument, a missing or faulty file is reported by the node; launch would skip it.
        arguments=["--config", str(Path(given["config"]).expanduser())],
        parameters=[sim_time] if given["use_sim_time"] else [],
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", default_value=str(EXAMPLE), description="The parameter file"),
            DeclareLaunchArgument("name", default_value="bayes_belief", description="The node's name"),
            DeclareLaunchArgument("namespace", default_value="", description="The node's namespace"),
            DeclareLaunchArgument(
                "use_sim_time",
                default_value="",
                choices=["", "true", "false", "True", "False"],
                description="Overrides the file's value",
            ),
            OpaqueFunction(function=belief_node),
        ]
    )
