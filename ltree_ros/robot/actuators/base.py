"""What every actuator has: bounds, acceleration limits, a way to stop, and a message to fill."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.fields import get_field, measured, set_field
from ltree_ros.robot.messages import STAMPED_PREFIXES
from ltree_ros.robot.problem import Problem

if TYPE_CHECKING:
    from ltree_ros.robot.safety.guard import Guard
    from ltree_ros.robot.safety.tracking import Tracking, TrackingMonitor
    from ltree_ros.robot.sensors import Sensors
    from ltree_ros.robot.sensors.topic_input import TopicInput
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft

RAMP = 0.4  # s in which a speed may cross its whole range, unless `acceleration` is given


class Actuator:
    """Turns responses, which `low` and `high` bound, into the numbers of a command.

    Attributes:
        applied: The response that is in force.
        intervention: The guard's, in the latest command.
        experience: Seconds for which the agent has driven, in this run or earlier ones.
    """

    guard: Guard | None = None
    monitor: TrackingMonitor | None = None

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        self.settings = response = settings.response
        self.low, self.high = np.array(response.low), np.array(response.high)
        self.names = list(response.axes or (f"data[{i}]" for i in range(len(self.low))))
        self._paths = [STAMPED_PREFIXES.get(response.type, "") + axis for axis in response.axes]
        self._acceleration = np.array(response.acceleration or [math.inf] * len(self.low))
        self.inputs: list[TopicInput] = []
        self.applied: Array = np.zeros(len(self.low))
        self.intervention = self.experience = 0.0

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        raise NotImplementedError

    @classmethod
    def check(cls, settings: Settings) -> None:
        """Raise InputError for settings with which it could not move safely."""

    @classmethod
    def draft(cls, draft: Draft) -> bool:
        """Add the response of a surveyed robot, if it is of this kind."""
        return False

    def update(self, now: float) -> None:
        """Take in the latest readings, before a command or a stop."""

    def command(self, response: Array, now: float, period: float, hold: float) -> Array:
        """The numbers to send. The next command is due in `period`, and comes within `hold`."""
        raise NotImplementedError

    def stop(self, now: float) -> Array | None:
        """The numbers that stop the robot, or None if it is best left alone."""
        raise NotImplementedError

    def follow(self, numbers: Array, now: float, period: float) -> Array:
        """Someone else sent `numbers`. Returns the response that they amount to."""
        self.applied = numbers
        return numbers

    def expect(self, numbers: Array, now: float) -> None:
        """Someone else's `numbers` are in force from now on, whatever was commanded."""

    def is_moving(self, numbers: Array) -> bool:
        """Whether such a command asks for any motion, as far as can be told."""
        return True

    def review(self, is_driving: bool, now: float) -> None:
        """Do what can wait until the command that followed `update` is out."""
        if self.monitor:
            self.monitor.update(self._tracking(), is_driving, now)

    def probe(self, speeds: Array) -> Array:
        """The response that tests the robot at these of `monitor`'s speeds."""
        raise NotImplementedError

    def problems(self, now: float) -> Iterable[Problem]:
        return self.monitor.problems() if self.monitor else ()

    def reset(self, now: float) -> None:
        """The robot may have been put somewhere else, or mended."""
        if self.monitor:
            self.monitor.reset()

    def write(self, message: Any, numbers: Array) -> None:
        if not self._paths:
            message.data = numbers.tolist()
        for path, number in zip(self._paths, numbers.tolist(), strict=False):
            set_field(message, path, number)

    def read(self, message: Any) -> Array:
        found = [get_field(message, path) for path in self._paths] or message.data
        numbers = np.array([measured(number) for number in found])
        if len(numbers) != len(self.low) or np.isnan(numbers).any():
            raise InputError(f"it does not hold {len(self.low)} finite numbers")
        return numbers

    def _tracking(self) -> Tracking | None:
        """How the robot had followed its commands at the latest `update`, if that is known."""
        return None

    def _ramp(self, response: Array, period: float) -> Array:
        step = self._acceleration * period
        return np.asarray(
            np.minimum(np.maximum(response, self.applied - step), self.applied + step)
        )
