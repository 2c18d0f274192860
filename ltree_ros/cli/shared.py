"""What several commands share."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ltree_ros.errors import InputError
from ltree_ros.robot.settings.parameter_file import parse_assignment
from ltree_ros.training.learning import Recipe


def recipe_of(options: Namespace) -> Recipe:
    changes = dict(map(parse_assignment, options.set))
    if getattr(options, "seed", None) is not None:
        changes["seed"] = options.seed
    return Recipe(
        getattr(options, "env", None), getattr(options, "map", None), options.config, changes
    )


def model_to_resume(options: Namespace) -> Path | None:
    if options.out.exists() and not options.resume:
        raise InputError(
            f"{options.out}: exists; add --resume to go on with it, or choose another name"
        )
    return Path(options.out) if options.out.exists() else None


def progress_bar(total: int, unit: str = "step") -> "tqdm[Any]":
    shape = "{percentage:3.0f}%|{bar:12}| {remaining} left{postfix}"
    return tqdm(total=total, unit=unit, bar_format=shape, delay=1.0, mininterval=0.5)
