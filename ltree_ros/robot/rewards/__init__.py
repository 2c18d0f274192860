"""The rewards that come with the product. A new one is a module here and a line in `REWARDS`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ltree_ros.robot.rewards.base import RewardFunction
from ltree_ros.robot.rewards.goal import GoalReward
from ltree_ros.robot.rewards.obstacle import ObstacleReward
from ltree_ros.robot.rewards.reach import ReachReward
from ltree_ros.robot.sensors import Sensors

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings

REWARDS: dict[str, type[RewardFunction]] = {
    "obstacle": ObstacleReward,
    "goal": GoalReward,
    "reach": ReachReward,
}


def make_reward(settings: Settings, sensors: Sensors) -> RewardFunction:
    return REWARDS[settings.task.kind](settings, sensors)
