"""The reward for driving fast, and clear of things."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import make_actuator
from ltree_ros.robot.actuators.mobile import MobileBase
from ltree_ros.robot.messages import BOOL
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.rewards.base import RewardFunction
from ltree_ros.robot.safety.clearance import Footprint, least_gap
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.odometry import Odometry
from ltree_ros.robot.sensors.topic_input import TopicInput

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings

TURN_COST = 0.5  # of turning at the full rate, against 1 for full speed
WINDING_TIME = 5.0  # s over which turning under way is averaged, to tell circling from steering
CIRCLE, CIRCLING_COST = 1.0, 0.5  # m; the cost of full speed round such a circle, or a smaller one
COMFORT = 0.25  # m of clearance, below which closeness costs
CLOSENESS_COST = 3.0
CONTACT_COST = 4.0


class ObstacleReward(RewardFunction):
    """Measured speed, less turning, circling, closeness and contact. The best is 1."""

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        task, base = settings.task, make_actuator(settings, sensors)
        tops = base.top_twist().tolist() if isinstance(base, MobileBase) else [0.0] * 3
        if not ((sensors.lidars or task.bumper_topic) and settings.robot and tops[0]):
            raise InputError(
                f"task.kind: '{task.kind}' needs a LaserScan stimulus or a bumper, `robot`, and "
                "a response with a forward speed"
            )
        self._top_speed, self._top_turn = tops[0], tops[2] or math.inf
        self._shape, self._odometry = Footprint.of(settings.robot), Odometry(task.odom_topic)
        self._winding, self._is_bumped = 0.0, False
        self._need(*(lidar.input for lidar in sensors.lidars), self._odometry.topic_input("task"))
        self._need(*sensors.transforms.inputs)
        if task.bumper_topic:
            self._need(
                TopicInput("task", task.bumper_topic, BOOL, self._read_bumper, required=False)
            )

    def problems(self) -> Iterable[Problem]:
        return self._odometry.problems()

    def _read_bumper(self, message: Any, time: float) -> None:
        self._is_bumped = bool(message.data)

    def _speed(self, axis: int = 0) -> float:
        """Forward, or to the left, as a share of full speed."""
        return min(max(self._odometry.velocity[axis] / self._top_speed, -1.0), 1.0)

    def _score(self) -> float:
        speed, turn = (
            self._speed(),
            min(max(self._odometry.velocity[2], -self._top_turn), self._top_turn),
        )
        self._winding += (turn * speed - self._winding) * -math.expm1(-self.elapsed / WINDING_TIME)
        # Charged on the turn itself. Charged on the winding, it would come too late to learn from.
        circling = min(max(self._winding * turn * (CIRCLE / self._top_speed) ** 2, 0.0), 1.0)
        turning = TURN_COST * abs(turn) / self._top_turn + CIRCLING_COST * circling
        return speed - turning - self._danger(CLOSENESS_COST)

    def _danger(self, closeness_cost: float) -> float:
        scans = [scan for lidar in self.sensors.lidars for scan in lidar.scans.values()]
        gap = min([least_gap(self._shape, scan.points) for scan in scans], default=math.inf)
        closeness = min(max(1 - gap / COMFORT, 0.0), 1.0)
        return closeness_cost * closeness**2 + CONTACT_COST * self._is_bumped
