"""Messages in, one stimulus out. A new kind of sensor is a module here and a line in `KINDS`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.messages import full_type_name
from ltree_ros.robot.sensors.base import Sensor, SensorSettings
from ltree_ros.robot.sensors.generic import FieldSensor
from ltree_ros.robot.sensors.goal import GoalSensor
from ltree_ros.robot.sensors.joint_state import JointSensor
from ltree_ros.robot.sensors.laser_scan import Lidar
from ltree_ros.robot.sensors.odometry import OdometrySensor
from ltree_ros.robot.sensors.ranging import RangingSensor
from ltree_ros.robot.sensors.sonar import Sonar
from ltree_ros.robot.sensors.transforms import Transforms

# The first that accepts a group serves it, and `ltree init` asks them in this order.
KINDS: tuple[type[Sensor], ...] = (
    Lidar,
    Sonar,
    GoalSensor,
    OdometrySensor,
    JointSensor,
    FieldSensor,
)


def sensor_kind(group: Mapping[str, Any]) -> type[Sensor]:
    """The kind for a group of settings that may not have been checked yet."""
    try:
        name = full_type_name(str(group.get("type")))
    except ValueError:
        name = ""
    return next(kind for kind in KINDS if kind.accepts(name, group))


class Sensors:
    """All stimulus groups, in the order of the settings."""

    def __init__(self, groups: Mapping[str, SensorSettings], base_frame: str) -> None:
        self.transforms = Transforms(base_frame)
        self.all = [
            sensor_kind(dict(group))(name, group, self.transforms) for name, group in groups.items()
        ]
        self.trigger = self.all[0].input
        self.ranging = [sensor for sensor in self.all if isinstance(sensor, RangingSensor)]
        self.lidars = [sensor for sensor in self.all if isinstance(sensor, Lidar)]
        self.goal = next((sensor for sensor in self.all if isinstance(sensor, GoalSensor)), None)
        self.inputs = [each for sensor in self.all for each in sensor.inputs]
        if self.ranging or self.goal:
            self.inputs += self.transforms.inputs

    @property
    def targets_seen(self) -> int:
        return sum([sensor.targets_seen for sensor in self.all])

    def bounds(self) -> tuple[Array, Array]:
        high = np.array([sensor.max_range for sensor in self.all for _ in sensor.names])
        return np.where(np.isfinite(high), 0.0, -np.inf), high

    def stimulus(self, now: float) -> Array:
        """The latest values; NaN for an optional group that has gone silent."""
        parts = [
            sensor.values if sensor.input.is_fresh(now) else [math.nan] * len(sensor.names)
            for sensor in self.all
        ]
        return np.concatenate(parts, dtype=float)
