"""What the launch files share. They run in the system's Python: use the standard library alone.

An `InputError` raised before any node has started ends `ros2 launch` with one line.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ltree_ros.errors import InputError
from ltree_ros.interpreter import SAFE_PATH, find_python
from ltree_ros.shipped import find_config, shipped

SWITCH = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off", ""), False
)


@dataclass(frozen=True)
class DemoPlan:
    """What every node of a demo is given, to keep it away from real robots."""

    namespace: str
    environment: dict[str, str]
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]


def switch(name: str, text: str) -> bool:
    if text.lower() not in SWITCH:
        raise InputError(f"{name}: expected true or false, not '{text}'")
    return SWITCH[text.lower()]


def settings_file(name: str) -> Path:
    """`config:=` as an absolute path. The shell leaves `~` there; launch skips a missing file."""
    path = find_config(name).absolute()
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in shipped("").glob("*.yaml")))
        raise InputError(f"config: there is no file {path}; give a path, or one of {names}")
    return path


def plan_demo(config: Path, model: str, seed: str, speed: str) -> DemoPlan:
    """Only the nodes' Python can read settings, so it is asked."""
    program = f"{SAFE_PATH}; from ltree_ros.robot.demo import print_plan; print_plan(*sys.argv[1:])"
    command = [find_python(), "-c", program, str(config), model, seed, speed]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise InputError(answer.stderr.strip().rpartition("\n")[2])
    plan = json.loads(answer.stdout.splitlines()[-1])
    return DemoPlan(**plan | {"remappings": list(map(tuple, plan["remappings"]))})
