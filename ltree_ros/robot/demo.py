"""What `ltree demo` and the launch file share: settings that keep the demo to itself."""

import json
import math
import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ltree_ros.errors import InputError
from ltree_ros.launching import DemoPlan
from ltree_ros.robot.models import ros_home
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import load_settings

NAMESPACE = "/ltree_demo"
LOCAL_ONLY = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}
GLOBAL_TOPICS = ("/clock", "/tf", "/tf_static", "/diagnostics")


def local_only(distro: str | None) -> dict[str, str]:
    """The environment that keeps ROS traffic on this machine."""
    return LOCAL_ONLY | ({"ROS_LOCALHOST_ONLY": "1"} if distro == "humble" else {})


def remappings(settings: Settings) -> list[tuple[str, str]]:
    """Rules that pull every absolute topic into the demo's namespace."""
    named = {value for name, value, _ in settings.entries() if name.endswith("topic") and value}
    absolute = {*GLOBAL_TOPICS, *(topic for topic in named if topic.startswith("/"))}
    return [(topic, topic.lstrip("/")) for topic in sorted(absolute)]


def new_folder() -> Path:
    demos = ros_home().resolve() / "demos"
    demos.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=demos))


def overrides(model: Path, seed: int | None, speed: float) -> dict[str, Any]:
    """The model is always named, so that the demo never touches the one in the settings."""
    chosen = {
        "model": str(model),
        "log": "",
        "autostart": True,
        "use_sim_time": True,
        "lockstep": speed == 0,
    }
    return chosen if seed is None else chosen | {"seed": seed}


def plan(config: Path, model: Path | None, seed: int, speed: float) -> DemoPlan:
    changes = overrides(model or Path("model.npz"), seed, speed)
    # A file may have a section for each name under which the nodes read it.
    readers = ("/controller", f"{NAMESPACE}/controller")
    rules = {
        rule for node in readers for rule in remappings(load_settings([config], changes, node))
    }
    changes["model"] = str((model or new_folder() / "model.npz").expanduser().resolve())
    return DemoPlan(NAMESPACE, local_only(os.environ.get("ROS_DISTRO")), changes, sorted(rules))


def print_plan(config: str, model: str, seed: str, speed: str) -> None:
    """The other end of `launching.plan_demo`, which passes launch arguments as they were typed."""
    try:
        numbers = int(_number("seed", seed, int)), _number("speed", speed, float)
        print(json.dumps(asdict(plan(Path(config), Path(model) if model else None, *numbers))))
    except (InputError, OSError) as error:
        sys.exit(str(error))


def _number(name: str, text: str, kind: type[int] | type[float]) -> float:
    with suppress(ValueError):
        if 0 <= kind(text) < math.inf:
            return kind(text)
    whole = "whole " if kind is int else ""
    raise InputError(f"{name}: expected a {whole}number, 0 or more, not '{text}'")


def describe_progress(
    seconds: float, reward: float, guard_stops: float, collisions: float, leaves: float
) -> str:
    earned = "no reward yet" if math.isnan(reward) else f"reward {reward:+.2f}"
    return (
        f"robot time {seconds // 60:.0f}:{seconds % 60 // 1:02.0f}, {earned}, "
        f"guard stops {guard_stops:.0f}, collisions {collisions:.0f}, leaves {leaves:.0f}"
    )
