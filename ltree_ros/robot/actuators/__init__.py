"""Responses in, commands out. A new kind of drive is a module here and a line in `KINDS`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ltree_ros.robot.actuators.base import Actuator
from ltree_ros.robot.actuators.car import Car
from ltree_ros.robot.actuators.differential import DifferentialDrive
from ltree_ros.robot.actuators.joints import JointPositions
from ltree_ros.robot.actuators.numbers import PlainNumbers
from ltree_ros.robot.actuators.omnidirectional import OmnidirectionalDrive

if TYPE_CHECKING:
    from ltree_ros.robot.sensors import Sensors
    from ltree_ros.robot.settings import Settings

__all__ = ["KINDS", "Actuator", "actuator_kind", "make_actuator"]

# The first that accepts the settings serves them, and `ltree init` asks them in this order.
KINDS: tuple[type[Actuator], ...] = (
    Car,
    OmnidirectionalDrive,
    DifferentialDrive,
    JointPositions,
    PlainNumbers,
)


def actuator_kind(settings: Settings) -> type[Actuator]:
    return next(kind for kind in KINDS if kind.accepts(settings))


def make_actuator(settings: Settings, sensors: Sensors) -> Actuator:
    return actuator_kind(settings)(settings, sensors)
