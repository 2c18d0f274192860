"""`ltree reward`."""

from argparse import Namespace
from importlib import import_module

from ltree_ros.cli.ros import require_ros


def reward(options: Namespace) -> None:
    require_ros()
    import_module("ltree_ros.nodes.reward").run(options.ros_args)
