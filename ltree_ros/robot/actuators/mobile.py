"""What the drives of mobile bases share: the guard, the tracking of their motion, and a draft."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators.base import RAMP, Actuator
from ltree_ros.robot.messages import BOOL, ODOMETRY, RANGE, SCAN
from ltree_ros.robot.problem import Problem, notice
from ltree_ros.robot.safety.guard import Guard
from ltree_ros.robot.safety.motion import REST, MotionTracker, Twist
from ltree_ros.robot.safety.tracking import Tracking, TrackingMonitor
from ltree_ros.robot.sensors.topic_input import TopicInput

if TYPE_CHECKING:
    from ltree_ros.robot.sensors import Sensors
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft

PLANAR = ("linear.x", "linear.y", "angular.z")
SETTLING = 5.0  # s that the odometry gets to be heard
ESCAPE_SPEED = 0.2  # m/s, at most


class MobileBase(Actuator):
    """It starts from rest. Stops and the guard's braking ignore the acceleration limits.

    A subclass says how its numbers map to a motion, and is the guard's `Drive`.
    """

    is_car, may_straighten, steering = False, True, 0.0
    BRISK = (0.5, 0.5, 1.0)  # m/s and rad/s; the monitor's units, on a robot that is as fast

    def __init__(self, settings: Settings, sensors: Sensors) -> None:
        super().__init__(settings, sensors)
        self.robot, self._is_guarding = settings.body, settings.guard.enabled
        if not settings.response.acceleration:
            self._acceleration = (np.maximum(self.high, 0) - np.minimum(self.low, 0)) / RAMP
        self._configure(settings)
        topic = next((s.input.topic for s in sensors.all if s.input.type == ODOMETRY), None)
        self.motion = MotionTracker(
            topic or settings.task.odom_topic,
            sensors.lidars,
            self.robot.deceleration,
            settings.guard.latency,
        )
        self.inputs, self._is_bumped = [self.motion.input], False
        if topic := settings.task.bumper_topic:
            self.inputs.append(
                TopicInput("bumper", topic, BOOL, self._read_bumper, required=False, depth=10)
            )
        if settings.guard.enabled and (sensors.ranging or topic):
            self.guard = Guard(self.robot, settings.guard, self, sensors, self.motion)
        tops = self.top_twist()
        self._tracked = np.flatnonzero(tops)
        self._units = np.minimum(tops, self.BRISK)[self._tracked]
        self._first_update = math.inf
        self._orders = REST, REST  # as they stood at the last update
        self._notices = list(self._find_notices(-math.inf))
        if len(self._tracked):
            self.monitor = TrackingMonitor(
                [PLANAR[axis] for axis in self._tracked], False, settings.guard.latency
            )

    @classmethod
    def check(cls, settings: Settings) -> None:
        can_see = any(group.type in (SCAN, RANGE) for group in settings.senses.values())
        if can_see and settings.guard.enabled and not settings.robot:
            raise InputError("robot: the guard needs `radius` or `footprint`, and `deceleration`")

    @staticmethod
    def draft_body(draft: Draft) -> None:
        survey, blank = draft.survey, draft.BLANK
        can_see = survey.topics(SCAN, RANGE)
        purpose = "for the guard" if can_see else "with no range sensor, nothing guards it"
        draft.add("robot.radius", blank, f"m, or give `footprint` as for Nav2; {purpose}")
        draft.add("robot.deceleration", blank, "m/s^2 of braking that it can count on")
        topics = survey.topics(ODOMETRY, named="odom", near=draft.trigger)
        draft.choose("task.odom_topic", topics, "odom")

    def _configure(self, settings: Settings) -> None:
        raise NotImplementedError

    def to_motion(self, numbers: Array) -> Array:
        raise NotImplementedError

    def to_numbers(self, motion: Array, asked: Array) -> Array:
        """`asked` gives the numbers that are no part of the motion."""
        raise NotImplementedError

    def top_twist(self) -> Array:
        """The greatest speed along each axis, in either direction."""
        raise NotImplementedError

    def retreats(self, wish: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def escape_moves(self) -> Array:
        raise NotImplementedError

    def twist_of(self, motion: Array) -> Twist:
        forward, left, turn = motion.tolist()
        return forward, left, turn * forward if self.is_car else turn

    def present(self) -> Array:
        return np.array(self.motion.velocity)

    def halt(self) -> Array:
        return np.zeros(3)

    def update(self, now: float) -> None:
        self._orders = self.motion.ordered, self.motion.reckoned
        self._first_update = min(self._first_update, now)
        self.motion.update(now)
        if self.guard:
            self.guard.obstacles.update(now)

    def command(self, response: Array, now: float, period: float, hold: float) -> Array:
        numbers = self._ramp(response, period)
        motion = wish = self.to_motion(numbers)
        if self.guard:
            motion, self.intervention = self.guard.check(
                wish, hold, now, self._is_impossible(response)
            )
        if motion is not wish or self.is_car:
            numbers = self.to_numbers(motion, numbers)
        return self._order(numbers, motion, now)

    def stop(self, now: float) -> Array:
        if self.guard:
            self.guard.obstacles.stopped_at = now
        halt = self.halt()
        return self._order(self.to_numbers(halt, np.zeros(len(self.low))), halt, now)

    def follow(self, numbers: Array, now: float, period: float) -> Array:
        return self._order(numbers, self.to_motion(numbers), now)

    def expect(self, numbers: Array, now: float) -> None:
        self.motion.order(self.twist_of(self.to_motion(numbers)), now)

    def is_moving(self, numbers: Array) -> bool:
        return bool(numbers.any())

    def _tracking(self) -> Tracking | None:
        # Without a guard the robot may push, and must learn from that.
        if self.motion.measured is None or (self._is_bumped and not self.guard):
            return None
        return Tracking(
            *(
                np.array(self._speeds(self.motion.measured)).take(self._tracked, axis=1)
                / self._units
            )
        )

    def probe(self, speeds: Array) -> Array:
        twist = np.zeros(3)
        twist[self._tracked] = speeds * self._units
        return self._probe_with(twist).clip(self.low, self.high)

    def problems(self, now: float) -> list[Problem]:
        found = [*super().problems(now), *self._notices]
        return found + self.guard.problems(now) if self.guard else found

    def review(self, is_driving: bool, now: float) -> None:
        super().review(is_driving, now)
        if self.guard:
            self.guard.obstacles.look_for_movers()
        self._notices = list(self._find_notices(now))

    def reset(self, now: float) -> None:
        super().reset(now)
        self.motion.reset(now)
        if self.guard:
            self.guard.reset()

    def _find_notices(self, now: float) -> Iterator[Problem]:
        yield from self.motion.odometry.problems()
        if not (self.guard and self.guard.obstacles.can_see):
            why = (
                "it has no level range sensor" if self._is_guarding else "`guard.enabled` is false"
            )
            yield notice(f"nothing guards the robot: {why}")
        odometry = self.motion.input
        if odometry.fault or (odometry.count and not odometry.is_fresh(now)):
            yield notice(f"{odometry.complaint()}; the guard goes on without it")
        elif not odometry.count and now > self._first_update + SETTLING:
            yield notice(
                f"there is no odometry on '{odometry.topic}' (`task.odom_topic`), so only a lidar "
                "with walls in view can show that commands take effect"
            )

    def _speeds(self, measured: Twist) -> list[list[float]]:
        """The rows of a `Tracking`, for all three axes and in plain units."""
        (ordered, earlier), reckoned = self._orders, self.motion.reckoned
        return [
            [each * (each * now > 0) for each, now in zip(ordered, reckoned, strict=True)],
            [max(then, now, key=abs) for then, now in zip(earlier, reckoned, strict=True)],
            list(measured),
        ]

    def _probe_with(self, twist: Array) -> Array:
        raise NotImplementedError

    def _is_impossible(self, response: Array) -> bool:
        return False

    def _order(self, numbers: Array, motion: Array, now: float) -> Array:
        self.motion.order(self.twist_of(motion), now)
        self.applied = numbers
        return numbers

    def _read_bumper(self, message: Any, time: float) -> None:
        self._is_bumped = bool(message.data)
        if self.guard:
            self.guard.read_bumper(message, time)
