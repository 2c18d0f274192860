"""Where on the robot a range sensor is: from the transforms, or else from the settings."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from ltree_ros.arrays import Array
from ltree_ros.robot.problem import Problem, notice
from ltree_ros.robot.sensors.base import SensorSettings
from ltree_ros.robot.sensors.transforms import Transforms

TOLERANCES = {"x": 0.04, "y": 0.04, "yaw": 0.05}  # m and rad, between settings and transforms
MOST_TILT = math.radians(30)  # beyond it, a sensor looks at the floor or the ceiling


class MountedSettings(SensorSettings):
    x: float | None = Field(
        default=None, description="Metres forward of the robot's centre; unset: from the transforms"
    )
    y: float | None = Field(default=None, description="The same, to the left")
    yaw: float | None = Field(
        default=None, ge=-6.3, le=6.3, description="The same, for the radians that it is turned by"
    )

    @property
    def declared(self) -> dict[str, float]:
        return {name: value for name in TOLERANCES if (value := getattr(self, name)) is not None}


@dataclass(frozen=True, eq=False)
class Mounting:
    """`matrix` takes points from the sensor's frame to the robot's."""

    matrix: Array
    is_assumed: bool = False
    is_static: bool = True
    problem: Problem | None = None

    @property
    def place(self) -> dict[str, float]:
        (cos, _, _, x), (sin, _, _, y) = self.matrix[:2].tolist()
        return {"x": x, "y": y, "yaw": math.atan2(sin, cos)}


class Mountings:
    """Those of every frame that one stimulus group has used."""

    def __init__(self, name: str, settings: MountedSettings, transforms: Transforms) -> None:
        self._name, self._declared, self._transforms = name, settings.declared, transforms
        self._known: dict[str, tuple[int, Mounting]] = {}

    @property
    def is_assumed(self) -> bool:
        return any(mounting.is_assumed for _, mounting in self._known.values())

    def of(self, frame: str, now: float) -> Mounting:
        changes, mounting = self._known.get(frame, (-1, None))
        if mounting is None or changes != self._transforms.changes or not mounting.is_static:
            mounting = self._find(frame, now)
            self._known[frame] = self._transforms.changes, mounting
        return mounting

    def problems(self) -> Iterable[Problem]:
        return [mounting.problem for _, mounting in self._known.values() if mounting.problem]

    def _find(self, frame: str, now: float) -> Mounting:
        transforms, name = self._transforms, self._name
        base = None if transforms.is_base(frame) else transforms.base_of(frame)
        if base and (matrix := transforms.lookup(frame, base, now)) is not None:
            problem = self._contradiction(Mounting(matrix).place, frame)
            return Mounting(matrix, False, transforms.is_static(frame, base), problem)
        x, y, yaw = (self._declared.get(key, 0.0) for key in TOLERANCES)
        cos, sin = math.cos(yaw), math.sin(yaw)
        matrix = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
        if self._declared or transforms.is_base(frame):
            return Mounting(matrix)
        remedy = f"set `{name}.x`, `y` and `yaw`"
        if transforms.knows(frame):
            text = f"the transforms do not connect '{frame}' to the robot's base"
            return Mounting(
                matrix, problem=Problem(f"{name}: {text}; set `response.frame`, or {remedy}")
            )
        text = (
            f"{name}: no transform gives the mounting of the frame '{frame}', so it is taken to be "
            f"at the robot's centre, facing forward; if it is not, {remedy}"
        )
        return Mounting(matrix, is_assumed=bool(frame), problem=notice(text))

    def _contradiction(self, found: dict[str, float], frame: str) -> Problem | None:
        for key, value in self._declared.items():
            miss = (
                math.remainder(value - found[key], math.tau) if key == "yaw" else value - found[key]
            )
            if abs(miss) > TOLERANCES[key]:
                return Problem(
                    f"{self._name}.{key}: the settings say {value:g}, but the transform of "
                    f"'{frame}' says {found[key]:.3f}; remove the setting, or mend the transform"
                )
        return None
