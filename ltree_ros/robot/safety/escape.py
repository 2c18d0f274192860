"""Getting a blocked robot free, one move at a time, each judged by what the robot really did."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.safety.clearance import Footprint, find_way_out, way_ahead

PATIENCE = 1.0  # s of being blocked before the guard takes over
SHUFFLING_TIME = 3.0  # s for which a car may go to and fro before an obstacle
PROGRESS = (0.15, 0.6)  # m or rad since the first block, which show that it is not stuck
STRIDE, TURN = 0.06, math.radians(15)  # of one move in the search
# Shares of the guard's margin to search with, in turn, and the least strides of a move. A car
# gets nowhere by short strokes, since its wheels take each one to come round.
SEARCHES, CAR_SEARCHES = ((1.0, 1), (0.5, 1), (0.2, 1)), ((1.0, 4), (0.5, 3), (0.5, 2), (0.2, 1))
LEEWAY = 0.6  # share of that margin which a move must keep, since scans are noisy
SPEEDS = np.array([1.0, 0.5, 0.2])  # shares of a move's speed to try
RETRY = 0.5  # s between searches that find nothing
LONGEST_MOVE = 4.0  # s

# Given motions and a share of the margin, the first that is safe.
Check = Callable[[Array, float], Array | None]


class Escape:
    """`moves` are the motions that the drive can make, and `way` is the free run that it seeks."""

    def __init__(self, shape: Footprint, margin: float, moves: Array, is_car: bool, way: float):
        self._shape, self._margin, self._moves, self._way = shape, margin, moves, way
        self._searches = CAR_SEARCHES if is_car else SEARCHES
        self._slowing = SPEEDS[:, None] ** (1, 1, not is_car)
        twists = moves.copy()
        twists[:, 2] *= twists[:, 0] if is_car else 1
        speeds = np.hypot(twists[:, 0], twists[:, 1])
        durations = 1 / np.maximum(speeds / STRIDE, abs(twists[:, 2]) / TURN)
        self._steps = [Pose.after(x, y, turn, 1.0) for x, y, turn in twists * durations[:, None]]
        self._shifts = np.array([step.numbers for step in self._steps]).reshape(-1, 3)
        self.reset()

    def reset(self) -> None:
        self.is_stuck = self._has_begun = False
        self._blocked: tuple[float, Pose] | None = None  # when and where it began
        self._blocked_at = self._searched_at = -math.inf
        self._move, self._share = -1, 1.0
        self._leg = (0.0, Pose(), 0)  # when and where the move began, and its length in steps
        self._failed: set[int] = set()
        self._shuffling: tuple[float, Pose] | None = None  # when and where it began

    def is_due(self, is_blocked: bool, is_bumped: bool, here: Pose, now: float) -> bool:
        if self._has_begun:
            return True
        if self._blocked:
            shift = here.seen_from(self._blocked[1])
            has_left = abs(shift.position) > PROGRESS[0] or abs(shift.yaw) > PROGRESS[1]
            if has_left or now - self._blocked_at > PATIENCE:
                self._blocked, self.is_stuck = None, False
        if is_blocked:
            self._blocked, self._blocked_at = self._blocked or (now, here), now
        has_waited = self._blocked is not None and now - self._blocked[0] > PATIENCE
        return is_blocked and (has_waited or is_bumped)

    def is_shuffling(self, is_moving: bool, points: Array, here: Pose, now: float) -> bool:
        """Whether it keeps moving before an obstacle and gets nowhere, as only a car must."""
        start = self._shuffling
        if not start or abs(here.position - start[1].position) > PROGRESS[0] + STRIDE:
            self._shuffling = now, here
        elif is_moving and now - start[0] > SHUFFLING_TIME:
            return way_ahead(self._shape, points, self._margin, self._way) < self._way
        return False

    def next_motion(
        self, points: Array, visible: list[int], check: Check, here: Pose, now: float
    ) -> Array | None:
        """None once the way is open, or if there is no way out. Only `visible` moves are made."""
        if self._move in visible and not self._is_leg_done(here, now):
            if (motion := self._try(check)) is not None:
                return motion
            self._failed.add(self._move)
        elif self._move >= 0:
            self._failed.clear()
        if self.is_stuck and now - self._searched_at < RETRY:
            return None
        self._searched_at = now
        if self._search(points, visible, here, now):
            motion = self._try(check)
            return np.zeros(3) if motion is None else motion
        return None

    def _try(self, check: Check) -> Array | None:
        return check(self._moves[self._move] * self._slowing, self._share * LEEWAY)

    def _is_leg_done(self, here: Pose, now: float) -> bool:
        (began, start, repeats), step = self._leg, self._steps[self._move]
        done = here.seen_from(start)
        share = abs(done.position / step.position) if step.position else done.yaw / step.yaw
        return share >= repeats - 0.3 or now - began > LONGEST_MOVE

    def _search(self, points: Array, visible: list[int], here: Pose, now: float) -> bool:
        shape, way = self._shape, self._way
        ahead = way_ahead(shape, points, self._margin, way)
        if self._has_begun and ahead >= way and not self._failed:
            self.reset()
            return False
        # The move under way comes first, so that it wins a tie and the robot does not dither.
        order = sorted(visible, key=lambda move: (move in self._failed, move != self._move))
        firsts, best = len(set(visible) - self._failed), (0.0, -1, 0, 1.0)
        for share, stroke in self._searches if firsts else ():
            margin, shifts = share * self._margin, self._shifts[order]
            move, repeats, run = find_way_out(shape, points, margin, shifts, firsts, stroke, way)
            if run > best[0] and run >= min(way, ahead + PROGRESS[0]):
                best = run, order[move], repeats, share
            if run >= way:
                break
        _, self._move, repeats, self._share = best
        self._leg = now, here, repeats
        self.is_stuck = self._move < 0 and not (self._has_begun or self._failed)
        self._has_begun = self._move >= 0
        if self._move < 0:
            self._failed.clear()
        return self._has_begun
