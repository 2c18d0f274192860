"""The units of the message fields that have a standard one (REP 103)."""

import re

from ltree_ros.robot.messages import JOINT_STATE, RANGE
from ltree_ros.robot.settings import Settings

BY_PATH = {
    r"(twist\.linear|^linear)\.[xyz]$": "m/s",
    r"(twist\.angular|^angular|angular_velocity)\.[xyz]$": "rad/s",
    r"linear_acceleration\.[xyz]$": "m/s²",
    r"\b(position|point)\.[xyz]$": "m",
}
BY_JOINT_FIELD = {"position": "rad or m", "velocity": "rad/s or m/s", "effort": "N·m or N"}


def stimulus_unit(name: str, settings: Settings) -> str:
    group = settings.senses.get(name.partition(".")[0])
    if group and group.type == JOINT_STATE:
        return BY_JOINT_FIELD.get(name.rpartition(".")[2], "")
    if group and group.type == RANGE and name.endswith(".range"):
        return "m"
    return _by_path(name)


def response_unit(name: str, settings: Settings) -> str:
    if settings.response.joints:
        return BY_JOINT_FIELD["velocity"]
    return _by_path(name) if settings.response.is_twist else ""


def _by_path(name: str) -> str:
    return next((unit for pattern, unit in BY_PATH.items() if re.search(pattern, name)), "")
