"""The reward for driving to a goal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ltree_ros.errors import InputError
from ltree_ros.robot.rewards.obstacle import ObstacleReward
from ltree_ros.robot.sensors import Sensors

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings

TIME_COST = 0.1
CLOSENESS_COST = 0.6  # less than progress pays, or it would wait before every narrow gap
ARRIVAL_BONUS = 10.0


class GoalReward(ObstacleReward):
    """Speed toward the goal, less closeness and contact, and a bonus on arrival."""

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        if sensors.goal is None:
            raise InputError("task.kind: 'goal' needs a PoseStamped stimulus")
        self._goal, self._was_reached = sensors.goal, False
        self._need(*self._goal.inputs)

    def _score(self) -> float:
        arrived = self._goal.is_reached and not self._was_reached
        self._was_reached = self._goal.is_reached
        _, cos, sin = self._goal.values
        progress = self._speed(0) * cos + self._speed(1) * sin
        bonus = ARRIVAL_BONUS * self.per_step * arrived
        return float(progress - TIME_COST - self._danger(CLOSENESS_COST) + bonus)
