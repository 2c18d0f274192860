"""Plain numbers, such as efforts, whose meaning only the user knows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators.base import Actuator
from ltree_ros.robot.messages import JOINT_STATE, RANGE, SCAN
from ltree_ros.robot.problem import Problem, notice

if TYPE_CHECKING:
    from ltree_ros.robot.sensors import Sensors
    from ltree_ros.robot.settings import Settings

SOFT_START = 10.0  # s of experience over which the response opens from rest to its whole range
UNGUARDED = notice(
    "nothing guards the robot: the response is plain numbers, which the guard cannot read"
)


class PlainNumbers(Actuator):
    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        stop = self.settings.stop
        self._rest = np.zeros(len(self.low)) + (stop if isinstance(stop, tuple) else 0.0)
        if stop == "hold":
            has_zero = (self.low <= 0) & (self.high >= 0)
            self._rest = np.where(has_zero, 0.0, (self.low + self.high) / 2)
        self.applied, self._has_commanded = self._rest, False

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        return True

    @classmethod
    def check(cls, settings: Settings) -> None:
        response, types = settings.response, {group.type for group in settings.senses.values()}
        # One number and a ranger may be a ball on a beam, but more is likely to be a vehicle.
        may_drive = SCAN in types or (RANGE in types and (settings.robot or len(response.low) > 1))
        if may_drive and settings.guard.enabled:
            raise InputError(
                "response: the guard cannot tell how these numbers move the robot; for a speed "
                "and a steering angle, give `robot.wheelbase` and `robot.turning_radius`, or else "
                "set `guard.enabled: false`"
            )
        if JOINT_STATE in types and not response.stop:
            raise InputError(
                "response: give `joints` and `max_speed` if these are joint positions, "
                "or else `stop: zero`; zeros would make a position-controlled arm jump"
            )

    def command(self, response: Array, now: float, period: float, hold: float) -> Array:
        if (share := (self.experience + period) / SOFT_START) < 1:
            response = self._rest + share * (response - self._rest)
        self.applied, self._has_commanded = self._ramp(response, period), True
        return self.applied

    def stop(self, now: float) -> Array | None:
        if self.settings.stop != "hold":
            self.applied = self._rest
        return self.applied if self._has_commanded or self.settings.stop != "hold" else None

    def problems(self, now: float) -> Iterable[Problem]:
        return [UNGUARDED]
