"""The guard: it slows, steers, stops or frees a base whose way the sensors do not show clear."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.safety.clearance import Braking, Footprint, first_safe
from ltree_ros.robot.safety.escape import Escape
from ltree_ros.robot.safety.motion import MotionTracker
from ltree_ros.robot.safety.obstacles import Obstacles
from ltree_ros.robot.sensors import Sensors

if TYPE_CHECKING:
    from ltree_ros.robot.settings.groups import Guarding, Robot

CRAWL = 0.02  # m/s
OPEN_WAY = 0.6  # m of free run that end an escape, or two turning radii if that is more
STUCK = "the robot is stuck: the guard finds no way out; move it, or clear its way"
BUMPED = Problem("the bumper is pressed, so the robot may only turn or back off", stops=False)


class Drive(Protocol):
    """What the guard must know of a kind of drive. Motions are as in `clearance`."""

    is_car: bool
    may_straighten: bool
    steering: float

    def retreats(self, wish: Array) -> tuple[Array, Array]:
        """Motions to try in place of `wish`, the least changed first; and the share of it left."""

    def escape_moves(self) -> Array:
        """Gentle motions to get free with, the most welcome first."""

    def present(self) -> Array:
        """The motion that the robot may have now."""

    def halt(self) -> Array: ...


class Guard:
    """`verdict` says what it did with the last command."""

    def __init__(
        self,
        robot: Robot,
        settings: Guarding,
        drive: Drive,
        sensors: Sensors,
        motion: MotionTracker,
    ) -> None:
        self._shape, self._settings, self._drive = Footprint.of(robot), settings, drive
        self._deceleration, self._motion = robot.deceleration, motion
        self.obstacles = Obstacles(self._shape, sensors.ranging, motion)
        self._moves = drive.escape_moves()
        self._tightest = float(abs(self._moves[:, 2]).max()) if drive.is_car else math.inf
        way = max(OPEN_WAY, 2 / self._tightest)
        self._escape = Escape(self._shape, settings.margin, self._moves, drive.is_car, way)
        self.verdict = "clear"
        self._heading = 0.0  # of the last travel
        self._bumped_toward: float | None = None

    def reset(self) -> None:
        self.obstacles.reset()
        self._escape.reset()

    def read_bumper(self, message: Any, time: float) -> None:
        if not message.data:
            self._bumped_toward = None
        elif self._bumped_toward is None:
            self._bumped_toward = self._heading
            self.obstacles.add_contact(self._heading, time)

    def check(
        self, wish: Array, hold: float, now: float, is_impossible: bool = False
    ) -> tuple[Array, float]:
        """The motion to make instead of `wish`, and how much that is an intervention, 0 to 1.

        `hold` is the longest that it might stay in force. `is_impossible` says that the drive was
        asked for something else, which it cannot do.
        """
        drive, settings = self._drive, self._settings
        braking = Braking(
            self._deceleration,
            settings.margin,
            settings.latency,
            hold,
            drive.is_car,
            drive.may_straighten,
            drive.steering,
        )
        seen = self._within_sight(wish, braking)
        allowed, share = self._retreat(seen, braking)
        if share < 1:
            self.verdict = "slowed" if allowed[0] or allowed[1] else "stopped"
        else:
            self.verdict = "clear" if seen is wish else "blind"
        asked, granted = math.hypot(wish[0], wish[1]), math.hypot(allowed[0], allowed[1])
        is_blocked = granted < CRAWL and (asked > CRAWL or not share or is_impossible)
        if (escape := self._way_out(is_blocked, asked > CRAWL, braking, now)) is not None:
            self.verdict, allowed, share = "escaping", escape if escape.any() else drive.halt(), 0.0
        if math.hypot(allowed[0], allowed[1]) > CRAWL:
            self._heading = math.atan2(allowed[1], allowed[0])
        elif self._motion.reckoned == (0, 0, 0) and self._bumped_toward is None:
            self._heading = 0.0  # at rest, it is the front that has a bumper
        return allowed, 1 - share

    def problems(self, now: float) -> list[Problem]:
        found = self.obstacles.problems()
        if self._escape.is_stuck:
            found.append(Problem(STUCK, stops=False, since=now))
        if self._bumped_toward is not None:
            found.append(BUMPED)
        return found

    def _retreat(self, wish: Array, braking: Braking) -> tuple[Array, float]:
        """The nearest safe motion, and the share of `wish` that is left in it."""
        demands = [braking]
        # A car that cannot back out steers clear of dead ends, while it can.
        if braking.is_car and wish[0] > 0 and not self._may_back_up(braking):
            demands.insert(0, braking._replace(exit_curvature=self._tightest))
        for demand in demands:
            if self._first_safe(wish[None], demand) == 0:
                return wish, 1.0
            motions, shares = self._drive.retreats(wish)
            if (index := self._first_safe(motions, demand)) >= 0:
                return motions[index], float(shares[index])
        return self._drive.halt(), 0.0

    def _way_out(
        self, is_blocked: bool, is_moving: bool, braking: Braking, now: float
    ) -> Array | None:
        """The next motion of an escape, if one is under way or due."""
        escape, points, here = self._escape, self.obstacles.points, self._motion.pose_at(now)
        if braking.is_car:
            is_blocked |= escape.is_shuffling(is_moving, points, here, now)
        is_blocked &= not self.obstacles.movers.size  # those will pass
        if not escape.is_due(is_blocked, self._bumped_toward is not None, here, now):
            return None

        def check(motions: Array, share: float) -> Array | None:
            motions = np.array([self._within_sight(motion, braking) for motion in motions])
            index = self._first_safe(motions, braking._replace(margin=share * braking.margin))
            return motions[index] if index >= 0 else None

        if escape.is_stuck:
            self.obstacles.forget_older_contacts()
        visible = [k for k, move in enumerate(self._moves) if self._may_go(move, braking)]
        return escape.next_motion(points, visible, check, here, now)

    def _may_back_up(self, braking: Braking) -> bool:
        return bool(self._moves[-1, 0] < 0 and self._may_go(self._moves[-1], braking))

    def _first_safe(self, motions: Array, braking: Braking) -> int:
        points, movers = self.obstacles.points, self.obstacles.movers
        return first_safe(self._shape, braking, points, movers, self._drive.present(), motions)

    def _may_go(self, motion: Array, braking: Braking) -> bool:
        limited = self._within_sight(motion, braking)
        return limited is motion or math.hypot(limited[0], limited[1]) > CRAWL

    def _within_sight(self, wish: Array, braking: Braking) -> Array:
        """`wish`, no faster than lets the robot stop within what its sensors show that way."""
        forward, left, turn = wish.tolist()
        if not (speed := math.hypot(forward, left)):
            return wish
        heading, most = math.atan2(left, forward), math.inf
        if self.obstacles.can_see:
            reach, has_gap = self.obstacles.sight(heading)
            lag = braking.deceleration * (braking.latency + braking.hold)
            room = max(reach - braking.margin, 0.0)
            most = math.sqrt(lag**2 + 2 * braking.deceleration * room) - lag if room else 0.0
            most = min(most, self._settings.blind_speed) if has_gap else most
        if self._bumped_toward is not None:
            is_backing_off = math.cos(heading - self._bumped_toward) < -0.5
            most = min(most, self._settings.blind_speed * is_backing_off)
        if speed <= most:
            return wish
        return np.array([forward * most / speed, left * most / speed, turn])
