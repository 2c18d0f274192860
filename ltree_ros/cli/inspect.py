"""`ltree inspect`."""

from argparse import Namespace
from typing import Any

from ltree_ros.agent import Agent
from ltree_ros.report import summary


def inspect(options: Namespace) -> dict[str, Any]:
    agent = Agent.load(options.model)
    rules = {"rules": "\n" + summary.prediction_rules(agent)} if options.rules else {}
    return summary.summarise(agent) | rules
