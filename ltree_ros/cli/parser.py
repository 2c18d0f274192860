"""The arguments of every subcommand."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ltree_ros import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def _number(kind: type, least: float, most: float = 1e9) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}, not {text}")
        return kind(text)

    return number


def _path(text: str) -> Path:
    return Path(text).expanduser()


OPTIONS: dict[str, dict[str, Any]] = {
    "model": {"type": _path, "help": "model file"},
    "sources": {"type": _path, "nargs": "+", "help": "ROS 2 bags, ROS 1 bags, or tables"},
    "bag": {"type": _path, "nargs": "?", "help": "a bag; without it, the running robot"},
    "name": {
        "choices": [
            "sine",
            "helix",
            "interaction",
            "multiple-solutions",
            "ring-world",
            "grid-world",
        ],
        "help": "the experiment",
    },
    "--size": {
        "type": _number(int, 2, 12),
        "help": "states of the ring (5), or side of the grid (4)",
    },
    "--noise": {
        "type": _number(float, 0, 0.5),
        "help": "share of the observed bits that are flipped",
    },
    "--rules": {"action": "store_true", "help": "also print the rules of its predictions"},
    "--watch": {"action": "store_true", "help": "show the robot in a window as it learns"},
    "--record": {"type": _path, "metavar": "GIF", "help": "write an animation of the learning"},
    "--defaults": {
        "action": "store_true",
        "help": "use the product's own settings, not the thesis's",
    },
    "--taught": {
        "action": "store_true",
        "help": "teach it the solutions, instead of letting it search",
    },
    "--budget": {
        "type": _number(int, 100),
        "help": "steps, in place of the experiment's own number",
    },
    "--figure": {"type": _path, "help": "picture to write; without it, a new one in this folder"},
    "--out": {"type": _path, "required": True, "help": "where to write"},
    "--resume": {"action": "store_true", "help": "go on with the model at --out"},
    "--model": {"type": _path, "help": "model to resume or create; without it, a fresh one"},
    "--map": {"help": "a Nav2 map's YAML file, or a built-in world: arena, rooms, empty"},
    "--env": {"metavar": "ID", "help": "Gymnasium environment, in place of the simulated robot"},
    "--config": {
        "help": "settings file, or one of obstacle, goal, sonar, car, arm, turtlebot3, turtlebot4"
    },
    "--set": {
        "action": "append",
        "default": [],
        "metavar": "NAME=VALUE",
        "help": "change one setting",
    },
    "--steps": {"type": _number(int, 1), "default": 6000, "help": "decisions to learn from (6000)"},
    "--seed": {"type": _number(int, 0), "help": "seed of the run"},
    "--speed": {"type": _number(float, 0, 1000), "help": "times real time; 0 is lock-step"},
    "--no-ros": {"action": "store_true", "help": "run the same learner without ROS"},
    "--no-guard": {"action": "store_true", "help": "drive without the guard"},
    "--runs": {
        "type": _number(int, 1, 1000),
        "default": 10,
        "help": "runs or episodes to score (10)",
    },
    "--seconds": {
        "type": _number(float, 1, 86400),
        "default": 60.0,
        "help": "length of a run (60)",
    },
    "--seeds": {
        "type": _number(int, 0),
        "nargs": "+",
        "default": [0, 1, 2],
        "help": "seeds (0 1 2)",
    },
    "--at": {
        "type": _number(int, 1),
        "nargs": "+",
        "default": [1000, 3000],
        "help": "steps at which to score (1000 3000)",
    },
    "--vary": {
        "action": "append",
        "default": [],
        "metavar": "NAME=[A,B]",
        "help": "values of one setting to try",
    },
    "--jobs": {"type": _number(int, 1, 4096), "help": "runs at a time (one for each core)"},
    "--dask": {"metavar": "ADDRESS", "help": "scheduler of a Dask cluster to run on"},
    "--json": {"action": "store_true", "help": "print the result as one JSON object"},
}
ROS_ARGS = " Settings follow --ros-args --params-file FILE."
# The description and the options of each command.
COMMANDS = {
    "demo": (
        "Watch a simulated robot learn to drive, over ROS 2.",
        "--map --config --set --model --steps --seed --speed --no-ros --watch --record --json",
    ),
    "init": (
        "Write a settings file for a running robot, or a bag.",
        "bag --out --set --json",
    ),
    "node": ("Run the controller node." + ROS_ARGS, ""),
    "reward": ("Run the reward node." + ROS_ARGS, ""),
    "sim": ("Run the simulator node." + ROS_ARGS, "--config --map --speed"),
    "train": (
        "Learn without ROS, at full speed.",
        "--out --resume --map --env --config --set --steps --seed --json",
    ),
    "evaluate": (
        "Score a frozen model.",
        "model --map --env --no-guard --runs --seconds --seed --json",
    ),
    "inspect": ("Print a model's summary.", "model --rules --json"),
    "report": (
        "Write a page that shows what a model has learned.",
        "model --out --json",
    ),
    "teach": (
        "Seed a model from bags or tables.",
        "sources --config --set --out --resume --json",
    ),
    "experiment": (
        "Reproduce an experiment of the papers.",
        "name --defaults --taught --size --noise --budget --figure --seed --json",
    ),
    "sweep": (
        "Train and score over many seeds and settings.",
        "--out --map --env --config --set --vary --seeds --at "
        "--no-guard --runs --jobs --dask --json",
    ),
}


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ltree", description="Learn a robot controller from a reward.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (description, options) in COMMANDS.items():
        command = commands.add_parser(
            name, help=description.removesuffix(ROS_ARGS), description=description
        )
        command.set_defaults(json=False)
        world = command.add_mutually_exclusive_group() if "--env" in options else command
        for option in options.split():
            (world if option in ("--map", "--env") else command).add_argument(
                option, **OPTIONS[option]
            )
    return parser
