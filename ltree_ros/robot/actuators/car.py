"""A car-like base, driven by a Twist or by a speed and a steering angle."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators.mobile import ESCAPE_SPEED, MobileBase
from ltree_ros.robot.messages import ACKERMANN, ACKERMANN_STAMPED
from ltree_ros.robot.safety.clearance import STEERING_TIME
from ltree_ros.robot.safety.guard import CRAWL
from ltree_ros.robot.safety.motion import Twist

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft

TWIST_AXES, ACKERMANN_AXES = ("linear.x", "angular.z"), ("speed", "steering_angle")
# Shares of the speed to try, and changes of the curvature as shares of the tightest.
SPEEDS, SWERVES = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1), (0.1, 0.25, 0.5, 1.0, 2.0)
# With the share of the command that each leaves, and in that order.
RETREATS = np.array(
    sorted(
        (
            (speed / (1 + 2 * abs(swerve)), speed, swerve)
            for speed in SPEEDS
            for swerve in (0.0, *SWERVES, *(-each for each in SWERVES))
        ),
        reverse=True,
    )[1:]
)


class Car(MobileBase):
    """The robot's frame is at the middle of the rear axle. It corners no harder than it brakes."""

    is_car = True
    BRISK = (0.5, 0.5, 0.5)  # it turns far more slowly than a base that can spin

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        response, robot = settings.response, settings.robot
        is_car = robot and (robot.turning_radius or robot.wheelbase) and not response.joints
        return bool(is_car) and _columns(settings) is not None

    @classmethod
    def check(cls, settings: Settings) -> None:
        super().check(settings)
        assert settings.robot
        if settings.response.is_twist and not settings.robot.turning_radius:
            raise InputError("robot.turning_radius: a car that takes a Twist needs it")
        if not (settings.response.is_twist or settings.robot.wheelbase):
            raise InputError("robot.wheelbase: a steering angle needs it")
        if settings.response.stop not in (None, "zero"):
            raise InputError("response.stop: a car stops at zero speed; leave this out")

    @classmethod
    def draft(cls, draft: Draft) -> bool:
        survey, blank = draft.survey, draft.BLANK
        topics = survey.topics(ACKERMANN_STAMPED, ACKERMANN, named="drive", near=draft.trigger)
        if topics:
            draft.choose("response.topic", topics)
            draft.add("response.type", survey.types[topics[0]])
            draft.add("response.fields", list(ACKERMANN_AXES))
            draft.add("response.low", [0.0, blank], "m/s and rad; a negative speed lets it back up")
            draft.add("response.high", [blank, blank], "the most that is safe while it explores")
            cls.draft_body(draft)
            draft.add("robot.wheelbase", blank, "m between the axles")
        return bool(topics)

    def _configure(self, settings: Settings) -> None:
        self._speed, self._turn = _columns(settings) or (0, 1)
        self._wheelbase = 0.0 if settings.response.is_twist else self.robot.wheelbase or 0.0
        self.may_straighten = not self._wheelbase  # a zero Twist says nothing of the steering
        tightest = 1 / self.robot.turning_radius if self.robot.turning_radius else math.inf
        self._curvatures = -tightest, tightest
        if self._wheelbase:
            right, left = (
                math.tan(min(max(end[self._turn], -1.5), 1.5)) for end in (self.low, self.high)
            )
            self._curvatures = (
                max(right / self._wheelbase, -tightest),
                min(left / self._wheelbase, tightest),
            )
        self._curvature = self.steering = 0.0  # as ordered, and as the wheels may stand by now
        self._steered_at = -math.inf

    def to_motion(self, numbers: Array) -> Array:
        speed, turn = float(numbers[self._speed]), float(numbers[self._turn])
        if self._wheelbase:
            curvature = math.tan(min(max(turn, -1.5), 1.5)) / self._wheelbase
        else:
            curvature = turn / speed if speed else 0.0
        least, most = self._possible_curvatures(speed)
        return np.array([speed, 0.0, min(max(curvature, least), most)])

    def to_numbers(self, motion: Array, asked: Array) -> Array:
        numbers, (speed, _, curvature) = asked.copy(), motion.tolist()
        turn = math.atan(curvature * self._wheelbase) if self._wheelbase else curvature * speed
        numbers[self._speed] = speed
        numbers[self._turn] = min(max(turn, self.low[self._turn]), self.high[self._turn])
        return numbers

    def top_twist(self) -> Array:
        speed = max(self.high[self._speed], -self.low[self._speed])
        return np.array([speed, 0.0, speed * max(map(abs, self._curvatures))])

    def retreats(self, wish: Array) -> tuple[Array, Array]:
        motions = np.zeros((len(RETREATS), 3))
        motions[:, 0] = wish[0] * RETREATS[:, 1]
        swerved = wish[2] + RETREATS[:, 2] * max(map(abs, self._curvatures))
        limits = {share: self._possible_curvatures(share * wish[0]) for share in SPEEDS}
        motions[:, 2] = swerved.clip(*np.transpose([limits[share] for share in RETREATS[:, 1]]))
        return motions, RETREATS[:, 0]

    def escape_moves(self) -> Array:
        ends = min(self.high[self._speed], ESCAPE_SPEED), max(self.low[self._speed], -ESCAPE_SPEED)
        return np.array(
            [
                (speed, 0.0, curvature)
                for speed in ends
                for curvature in (*self._turn_limits(speed), 0.0)
                if speed
            ]
        )

    def present(self) -> Array:
        return np.array([self.motion.velocity[0], 0.0, self._curvature])

    def halt(self) -> Array:
        """The wheels stay turned, so that it brakes along the path that was checked."""
        return np.array([0.0, 0.0, self._curvature * (not self.may_straighten)])

    def is_moving(self, numbers: Array) -> bool:
        return bool(numbers[self._speed])

    def _turn_limits(self, speed: float) -> tuple[float, float]:
        """The least and greatest curvature that the steering and the response's bounds allow."""
        least, most = self._curvatures
        if speed and not self._wheelbase:
            ends = sorted([self.low[self._turn] / speed, self.high[self._turn] / speed])
            least, most = max(least, ends[0]), min(most, ends[1])
        return least, most

    def _possible_curvatures(self, speed: float) -> tuple[float, float]:
        fastest, (least, most) = (
            max(abs(speed), abs(self.motion.velocity[0])),
            self._turn_limits(speed),
        )
        grip = self.robot.deceleration / fastest**2 if fastest > 1e-3 else math.inf
        return max(least, -grip), min(most, grip)

    def _speeds(self, measured: Twist) -> list[list[float]]:
        """It turns only as fast as it drives, and only once the wheels have come round."""
        ordered, possible, _ = speeds = super()._speeds(measured)
        ordered[2] = self.steering * measured[0] * (self.steering * self._curvature > 0)
        possible[2] = measured[2]
        return speeds

    def _is_impossible(self, response: Array) -> bool:
        """It is asked to turn on the spot."""
        wants_turn = abs(response[self._turn]) > CRAWL * self._curvatures[1]
        return bool(wants_turn and abs(response[self._speed]) < CRAWL and not self._wheelbase)

    def _probe_with(self, twist: Array) -> Array:
        speed = twist[0] or math.copysign(min(2 * ESCAPE_SPEED, self.top_twist()[0]), twist[2])
        curvature = self._turn_limits(speed)[1] if twist[2] else 0.0
        return self.to_numbers(np.array([speed, 0.0, curvature]), np.zeros(len(self.low)))

    def _order(self, numbers: Array, motion: Array, now: float) -> Array:
        share = -math.expm1(-abs(now - self._steered_at) / STEERING_TIME)
        self.steering += share * (self._curvature - self.steering)
        self._curvature, self._steered_at = float(motion[2]), now
        return super()._order(numbers, motion, now)


def _columns(settings: Settings) -> tuple[int, int] | None:
    """Which of the response's numbers are the speed, and the turn rate or steering angle."""
    response = settings.response
    if response.is_twist or response.type in (ACKERMANN, ACKERMANN_STAMPED):
        speed, turn = TWIST_AXES if response.is_twist else ACKERMANN_AXES
        is_whole = {speed, turn} <= set(response.axes)
        return (response.axes.index(speed), response.axes.index(turn)) if is_whole else None
    return (0, 1) if len(response.low) == 2 else None
