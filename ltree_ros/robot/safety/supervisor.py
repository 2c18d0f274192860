"""The supervisor: it gathers every reason to stop the robot, or to distrust a step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ltree_ros.robot.problem import Problem
from ltree_ros.robot.safety.clock_monitor import ClockMonitor
from ltree_ros.robot.safety.stop_switch import StopSwitch
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock

if TYPE_CHECKING:
    from ltree_ros.robot.actuators.base import Actuator
    from ltree_ros.robot.settings import Settings


class Supervisor:
    """`outside` holds the problems that only the caller can see, such as in the ROS graph."""

    def __init__(
        self, settings: Settings, sensors: Sensors, actuator: Actuator, clock: Clock
    ) -> None:
        self._sensors, self._actuator = sensors, actuator
        self.stop_switch = StopSwitch(settings.stop_topic)
        self.clock_monitor = ClockMonitor(clock, sensors.trigger, settings.lockstep)
        self.outside: Sequence[Problem] = ()
        others = [*sensors.inputs[1:], *actuator.inputs]
        self._required = [each for each in others if each.required]

    def problems(self, now: float, is_driving: bool) -> list[Problem]:
        """A robot that is only watched can be neither badly timed nor badly driven."""
        trigger, found = self._sensors.trigger, [*self.stop_switch.problems(now), *self.outside]
        if is_driving:
            found += self.clock_monitor.problems()
        if trigger.fault or not trigger.is_fresh(now):
            is_shared = len(trigger.sources) > 1  # or else no step was begun on an old reading
            found.append(
                Problem(trigger.complaint(), since=trigger.due_at if is_shared else math.inf)
            )
        for each in self._required:
            if not each.is_fresh(now):
                found.append(Problem(each.complaint(), since=each.due_at))
        for sensor in self._sensors.all:
            if not (sensor.names or sensor.input.required):
                found.append(Problem(sensor.input.complaint()))
            found += sensor.problems() if is_driving or sensor not in self._sensors.ranging else ()
        if is_driving:
            found += self._actuator.problems(now)
        return found

    def trusted_until(self, now: float, is_driving: bool) -> float:
        """Steps that ended by then can no longer turn out to have been faulty."""
        until = min([each.due_at for each in self._required], default=math.inf)
        if len(self._sensors.trigger.sources) > 1:
            until = min(until, self._sensors.trigger.due_at)
        monitor = self._actuator.monitor
        return min(until, monitor.trusted_until(now)) if monitor and is_driving else until
