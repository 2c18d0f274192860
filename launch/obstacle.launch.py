"""The demo: a simulated robot learns to avoid obstacles, until it is stopped."""

import os

from ament_index_python import get_package_share_path, get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ltree_ros.errors import InputError
from ltree_ros.launching import plan_demo, settings_file, switch

ARGUMENTS = {
    "map": ("arena", "A Nav2 map's YAML file, or a built-in world: arena, rooms, empty"),
    "config": ("obstacle", "Settings file, or the name of a shipped one"),
    "model": ("", "Model to resume or create; without it, a fresh one"),
    "seed": ("0", "Seed of the robot and the learner"),
    "speed": ("1", "Times real time; 0 is lock-step, as fast as the nodes can go"),
    "rviz": ("false", "Open RViz"),
}


def start_nodes(context):
    given = context.launch_configurations
    config, has_rviz = settings_file(given["config"]), switch("rviz", given["rviz"])
    # Launch looks for a package only when its turn comes, and then abandons the nodes before it.
    if has_rviz and "rviz2" not in get_packages_with_prefixes():
        raise InputError("rviz: RViz is not installed; install rviz2, or leave out rviz:=true")
    plan = plan_demo(config, given["model"], given["seed"], given["speed"])
    shared = {"namespace": plan.namespace, "remappings": plan.remappings, "output": "screen"}
    typed = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in plan.parameters.items()
    }
    ours = {"package": "ltree_ros", "parameters": [config, typed], "on_exit": Shutdown(), **shared}
    world = ["--map", os.path.expanduser(given["map"]), "--speed", given["speed"]]
    actions = [
        *(SetEnvironmentVariable(name, value) for name, value in plan.environment.items()),
        Node(executable="simulator", arguments=world, **ours),
        Node(executable="reward", **ours),
        Node(executable="controller", **ours),
    ]
    if has_rviz:
        view = get_package_share_path("ltree_ros") / "config" / "ltree.rviz"
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(view)],
                parameters=[{"use_sim_time": True}],
                **shared,
            )
        )
    return actions


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )
