"""`ltree evaluate`."""

from argparse import Namespace
from typing import Any

from ltree_ros.agent import Agent
from ltree_ros.errors import InputError
from ltree_ros.training.evaluation import score


def evaluate(options: Namespace) -> dict[str, Any]:
    agent = Agent.load(options.model)
    try:
        return score(
            agent,
            options.env,
            options.map,
            not options.no_guard,
            options.seed or 0,
            options.runs,
            options.seconds,
        )
    except InputError as error:
        raise InputError(f"{options.model}: {error}") from None
