"""The reward for putting the tip of a planar arm on a target."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ltree_ros.errors import InputError
from ltree_ros.robot.messages import JOINT_STATE
from ltree_ros.robot.rewards.base import RewardFunction
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.joint_state import Joints
from ltree_ros.robot.sensors.topic_input import TopicInput

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings

DISTANCE_COST = 0.1  # of an arm's length, against 1 for the fastest progress


class ReachReward(RewardFunction):
    """How much nearer the tip has come to its target, less what is left."""

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        response, self._links = settings.response, np.array(settings.task.links)
        targets = [each for each in sensors.all if getattr(each.settings, "is_target", False)]
        if not (targets and response.joints and len(self._links) == len(response.joints)):
            raise InputError(
                "task.kind: 'reach' needs a stimulus with `is_target`, `response.joints`, and "
                "one of `task.links` for each joint"
            )
        self._target, self._last_tip = targets[0], (math.nan, math.nan)
        self._full_step = self._links.sum() * max(response.max_speed) / settings.rate
        self._joints = joints = Joints(response.joints)
        state = TopicInput("task", response.state_topic, JOINT_STATE, lambda m, _: joints.update(m))
        self._need(joints.attach(state), *self._target.inputs)

    def _score(self) -> float:
        angles = np.cumsum(self._joints.values[0])
        tip = self._links @ np.cos(angles), self._links @ np.sin(angles)
        before, after = (math.dist(each, self._target.values[:2]) for each in (self._last_tip, tip))
        self._last_tip = tip
        progress = float(np.nan_to_num(before - after)) * self.per_step / self._full_step
        return float(progress - DISTANCE_COST * after / self._links.sum())
