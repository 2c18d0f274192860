"""Joint positions. The response is each joint's speed, so the arm moves by bounded steps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.actuators.base import RAMP, Actuator
from ltree_ros.robot.messages import ARRAY, JOINT_STATE
from ltree_ros.robot.problem import Problem, notice
from ltree_ros.robot.safety.tracking import Tracking, TrackingMonitor
from ltree_ros.robot.sensors.joint_state import Joints
from ltree_ros.robot.sensors.topic_input import TopicInput

if TYPE_CHECKING:
    from ltree_ros.robot.sensors import Sensors
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft

MOST_LEAD = 2.0  # steps at full speed by which a joint's command may lead its position
JUMP = (0.2, 3.0)  # s at full speed, and times full speed since, beyond which a change is a jump
ZEROS_TIME = 5.0  # s after which a state that began as exact zeros is believed
STATE_TIMEOUT = 0.5  # s
ZEROS = "response: every joint is exactly zero, as before a driver connects; waiting for it"
JUMPED = (
    "response: the measured position of {} has jumped, so nothing is sent; check the driver. It "
    "goes on if the position comes back, or once the node is deactivated and activated"
)
UNGUARDED = notice("nothing guards the arm but its joint limits; collisions are not checked")


class JointPositions(Actuator):
    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        response = settings.response
        self._limits = self.low, self.high
        self.low, self.high = -np.array(response.max_speed), np.array(response.max_speed)
        self.names = [f"{joint} speed" for joint in response.joints]
        if not response.acceleration:
            self._acceleration = 2 * self.high / RAMP
        self._joints = Joints(response.joints)
        state = TopicInput("response", response.state_topic, JOINT_STATE, self._read, STATE_TIMEOUT)
        self.inputs = [self._joints.attach(state)]
        self.monitor = TrackingMonitor(list(response.joints), True, settings.guard.latency)
        self._measured, self._measured_at = np.full(len(self.low), np.nan), -math.inf
        self._first, self._first_at = self._measured, math.inf  # the state, until it first changes
        self._target: Array | None = None
        self._held: Array | None = None
        self._jumped, self._jumped_at = "", math.inf
        self._earlier = self._measured, -math.inf
        self._followed: Tracking | None = None

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        return bool(settings.response.joints)

    @classmethod
    def draft(cls, draft: Draft) -> bool:
        if draft.survey.types[draft.trigger] != JOINT_STATE:
            return False
        joints = draft.value("joints.joints")
        topics, blanks = (
            draft.survey.topics(ARRAY, named="commands", near=draft.trigger),
            [draft.BLANK] * len(joints),
        )
        draft.choose("response.topic", topics, "forward_position_controller/commands")
        draft.add("response.type", ARRAY)
        draft.add("response.joints", joints, "CHECK: the controller's joints, in its order")
        draft.add("response.state_topic", draft.trigger)
        draft.add("response.low", blanks, "positions; self-collision is not checked")
        draft.add("response.high", blanks)
        draft.add("response.max_speed", blanks)
        return True

    def update(self, now: float) -> None:
        (position, time), self._earlier = self._earlier, (self._measured, self._measured_at)
        self._followed = None
        if 0 < (elapsed := self._measured_at - time) < 1 and not self._jumped:
            ordered = self.applied / self.high
            self._followed = Tracking(
                ordered, ordered, (self._measured - position) / elapsed / self.high
            )

    def command(self, response: Array, now: float, period: float, hold: float) -> Array:
        start = self._measured if self._target is None else self._target
        low, high = self._limits
        fastest_down = self._braking_speed(start - low, period)
        fastest_up = self._braking_speed(high - start, period)
        self.applied = np.clip(self._ramp(response, period), -fastest_down, fastest_up)
        # A blocked joint must not wind up a lead and then leap.
        lead, step = MOST_LEAD * self.high * period, self.high * period
        target = np.clip(
            start + self.applied * period, self._measured - lead, self._measured + lead
        )
        target = np.clip(target, start - step, start + step)
        self._target = target = np.clip(target, np.minimum(low, start), np.maximum(high, start))
        self._held = None
        return np.asarray(target)

    def stop(self, now: float) -> Array | None:
        # The position is taken once: following it would let a sagging arm sink.
        is_known = self.inputs[0].is_fresh(now) and not self._is_placeholder(now)
        if self._held is None:
            # A stale position would pull the arm back.
            self._held = self._measured if is_known and not self._jumped else self._target
        elif is_known and (abs(self._measured - self._held) > self.high * RAMP).any():
            self._held = self._measured  # something else has moved it since
        self.applied, self._target = np.zeros(len(self.low)), None
        return None if self._jumped else self._held

    def follow(self, numbers: Array, now: float, period: float) -> Array:
        start = self._measured if self._target is None else self._target
        self.applied = np.asarray(np.clip((numbers - start) / period, self.low, self.high))
        self._target, self._held = numbers, None
        return self.applied

    def _tracking(self) -> Tracking | None:
        return self._followed

    def probe(self, speeds: Array) -> Array:
        return np.asarray(speeds * self.high)

    def problems(self, now: float) -> Iterator[Problem]:
        yield from super().problems(now)
        if self._jumped:
            yield Problem(JUMPED.format(self._jumped), since=self._jumped_at)
        elif self._is_placeholder(now):
            yield Problem(ZEROS)
        yield UNGUARDED

    def reset(self, now: float) -> None:
        super().reset(now)
        self._start_from(self._joints.values[0])

    def _start_from(self, positions: Array) -> None:
        self._measured, self._earlier = positions, (positions, -math.inf)
        self._target = self._held = None
        self.applied, self._jumped = np.zeros(len(self.low)), ""

    def _is_placeholder(self, now: float) -> bool:
        return now - self._first_at < ZEROS_TIME and not self._first.any()

    def _braking_speed(self, room: Array, period: float) -> Array:
        """The speed from which steps of one period can still stop within `room`."""
        loss, reach = self._acceleration * period, np.maximum(room, 0) / period
        steps = np.floor(np.sqrt(0.25 + 2 * reach / loss) - 0.5)
        return np.asarray(reach / (steps + 1) + loss * steps / 2)

    def _read(self, message: Any, time: float) -> None:
        self._joints.update(message)
        positions, before = self._joints.values[0], self._measured
        if np.isnan(before).any():
            self._first, self._first_at = positions, time
        has_never_moved = self._first_at > -math.inf
        if has_never_moved and (positions != self._first).any():
            self._first_at = -math.inf
        allowance = JUMP[0] + JUMP[1] * min(max(time - self._measured_at, 0.0), STATE_TIMEOUT)
        jumps = abs(positions - before) > self.high * allowance
        is_commanded = not (self._target is None and self._held is None)
        if jumps.any() and (not is_commanded or (has_never_moved and positions.any())):
            self._start_from(positions)  # the earlier state was only a placeholder
        elif jumps.any():
            self._jumped_at = self._jumped_at if self._jumped else self._measured_at
            self._jumped, self._measured_at = ", ".join(np.array(self.settings.joints)[jumps]), time
            return
        self._measured, self._measured_at, self._jumped = positions, time, ""
