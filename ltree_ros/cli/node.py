"""`ltree node`."""

from argparse import Namespace
from importlib import import_module

from ltree_ros.cli.ros import require_ros


def node(options: Namespace) -> None:
    require_ros()
    import_module("ltree_ros.nodes.controller").run(options.ros_args)
