"""The commands that really reach the robot: ours by way of a mux, or a person's."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import Actuator
from ltree_ros.robot.control.pace import Pace
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.topic_input import TopicInput

IDLE_TIME = 2.0  # s at rest, after which a driver is taken to have left
ECHO_TIME = 0.5  # s within which the mux passes on a command of ours


class AppliedCommands:
    """`override` is someone else's command, while it is in force."""

    def __init__(self, actuator: Actuator, pace: Pace) -> None:
        self._actuator, self._pace, response = actuator, pace, actuator.settings
        topic = response.applied_topic or response.topic
        self.input = TopicInput("applied", topic, response.type, self._read, required=False)
        self.override: Array | None = None
        self.unanswered_since = self._resting_since = math.inf
        self._sent: deque[tuple[float, Array]] = deque(maxlen=128)

    def note_sent(self, numbers: Array, now: float, is_stop: bool) -> None:
        self._sent.appendleft((now, numbers))
        if not is_stop and self._actuator.settings.applied_topic:
            self.unanswered_since = min(self.unanswered_since, now)
        if self.override is not None:
            self._actuator.expect(self.override, now)

    def problems(self, now: float) -> Iterator[Problem]:
        if now - self.unanswered_since > ECHO_TIME + self._pace.period:
            yield Problem(
                f"response: commands do not come out on '{self.input.topic}'; unlock the mux, or "
                "check its topics",
                since=self.unanswered_since,
            )

    def absent_driver(self, now: float) -> str:
        """Why what a watched robot does now is no demonstration; empty if it is one."""
        if self.override is None:
            fault = self.input.fault
            return f"the command was unusable: {fault}" if fault else "no command had come yet"
        return "the driver was standing still" if now - self._resting_since > IDLE_TIME else ""

    def _read(self, message: Any, now: float) -> None:
        try:
            numbers = self._actuator.read(message)
        except InputError:
            self.override = None
            raise
        is_moving, self.unanswered_since = self._actuator.is_moving(numbers), math.inf
        self._resting_since = math.inf if is_moving else min(self._resting_since, now)
        since = now - ECHO_TIME - self._pace.period
        recent = (sent for time, sent in self._sent if time >= since)
        is_ours = any(np.allclose(numbers, sent, rtol=1e-6, atol=1e-6) for sent in recent)
        self.override = None if is_ours else numbers
        if not is_ours:
            self._actuator.expect(numbers, now)
