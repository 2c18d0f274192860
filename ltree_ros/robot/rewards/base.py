"""What the built-in rewards share."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.topic_input import TopicInput

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings


class RewardFunction:
    """Gives one reward for each message of the first input, which is the controller's trigger.

    Where several fall in one step, the controller takes their mean. So a reward is a rate, and
    what happens only once is multiplied by `per_step`, the number of rewards in a step.
    """

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        self.sensors, self.inputs, self._rate = sensors, [sensors.trigger], settings.rate
        self.per_step, self.elapsed = 1.0, 0.0  # the latter in seconds, since the last reward
        self._times: deque[float] = deque(maxlen=32)

    def reward(self, now: float) -> float | None:
        """None while a topic that it needs is missing."""
        times = self._times
        if times and not 0 <= now - times[-1] <= 1 + 2 / self._rate:
            times.clear()
        self.elapsed = now - times[-1] if times else 0.0
        times.append(now)
        if span := now - times[0]:
            self.per_step = max((len(times) - 1) / span / self._rate, 1.0)
        score = math.nan if self.missing(now) else self._score()
        return None if math.isnan(score) else score

    def missing(self, now: float) -> list[TopicInput]:
        return [each for each in self.inputs if each.required and not each.is_fresh(now)]

    def problems(self) -> Iterable[Problem]:
        return ()

    def _score(self) -> float:
        raise NotImplementedError

    def _need(self, *inputs: TopicInput) -> None:
        self.inputs += [each for each in inputs if each not in self.inputs]
