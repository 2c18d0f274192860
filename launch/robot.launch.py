"""The controller and reward nodes alone, for a real robot or another simulator."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ltree_ros.interpreter import find_python
from ltree_ros.launching import settings_file, switch

SWITCHES = ("autostart", "use_sim_time")
TEXTS = ("mode", "model")


def start_nodes(context):
    given = context.launch_configurations
    find_python()  # if there is none, one line says so, and not one for each node
    changes = {name: switch(name, given[name]) for name in SWITCHES if given[name]}
    changes |= {name: ParameterValue(given[name], value_type=str) for name in TEXTS if given[name]}
    shared = {
        "package": "ltree_ros",
        "namespace": given["namespace"],
        "parameters": [settings_file(given["config"]), changes],
        "output": "screen",
    }
    nodes = [Node(executable="controller", on_exit=Shutdown(), **shared)]
    if switch("reward", given["reward"]):
        nodes.append(Node(executable="reward", **shared))
    return nodes


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "config", description="Settings file, or the name of a shipped one"
            ),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The robot's namespace"
            ),
            DeclareLaunchArgument(
                "reward", default_value="true", description="Start the reward node"
            ),
            *(
                DeclareLaunchArgument(name, default_value="", description="Overrides that setting")
                for name in (*SWITCHES, *TEXTS)
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )
