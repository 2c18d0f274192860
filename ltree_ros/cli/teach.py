"""`ltree teach`."""

from argparse import Namespace
from typing import Any

from ltree_ros.cli.shared import model_to_resume, progress_bar, recipe_of
from ltree_ros.errors import InputError
from ltree_ros.robot.model_lock import lock_model
from ltree_ros.training.teaching import lessons


def teach(options: Namespace) -> dict[str, Any]:
    if not options.config:
        raise InputError("--config: the robot's settings are needed, to read the recordings by")
    settings, model = recipe_of(options).settings(), model_to_resume(options)
    with progress_bar(0, "message") as bar:
        agent, account = lessons.teach(options.sources, settings, model, bar)
    with lock_model(options.out):
        agent.save(options.out)
    return {"model": str(options.out), **account}
