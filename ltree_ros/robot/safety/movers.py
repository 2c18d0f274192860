"""Finding what moves by itself, in one sensor's scans."""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.safety import beams
from ltree_ros.robot.sensors.ranging import Scan

NO_POINTS = np.empty((2, 0))
SPAN, LONGEST_SPAN = 0.33, 1.0  # s between the scans that are compared
DELAY = 0.55  # s from the first scan until a mover is sure to be heeded
MEMORY = 0.5  # s for which a mover counts after it was last seen to move
SPREAD = 0.03  # rad by which two scans may be out of line, before any turning
# Shares of a turn that add to it: a sweep is bent, and an unmatched turn may be misjudged.
SKEW, DOUBT = 0.05, 0.4
SLIP = 0.12  # m by which matching the scans may correct the robot's own motion
CLOSING = (0.4, 2.5)  # m/s by which a sonar's range must fall, beyond the robot's own speed
STEADY = 0.03  # rad within which a sonar must keep its direction


class Movers:
    """`points` are in the robot's frame at `pose`."""

    def __init__(self) -> None:
        self.points, self._seen_at, self._was_suspected = NO_POINTS, -math.inf, False
        self.pose = Pose()
        self._earlier: deque[tuple[Scan, Pose]] = deque()

    def update(self, scan: Scan, pose: Pose) -> None:
        earlier, found = self._earlier, NO_POINTS
        if earlier and earlier[-1][0] is scan:
            return
        if earlier and scan.time - earlier[-1][0].time > LONGEST_SPAN:
            earlier.clear()
        while len(earlier) > 1 and earlier[1][0].time <= scan.time - SPAN:
            earlier.popleft()
        earlier.append((scan, pose))
        if 0 < scan.time - earlier[0][0].time < LONGEST_SPAN:
            found = self._closing_in() if scan.is_cone else self._intruders(scan, pose)
        if found.size and self._was_suspected:
            self.points, self.pose, self._seen_at = found, pose, scan.time
        elif scan.time > self._seen_at + MEMORY:
            self.points = NO_POINTS
        self._was_suspected = bool(found.size)

    def _intruders(self, scan: Scan, pose: Pose) -> Array:
        """The returns in what was free space. An error in the robot's own motion looks alike."""
        older, old_pose = self._earlier[0]
        shift, old = pose.seen_from(old_pose).numbers, (older.ranges, older.layout)
        turned = sum(abs(b.yaw - a.yaw) for (_, a), (_, b) in pairwise(self._earlier))
        spread = SPREAD + turned * SKEW
        if not (found := beams.find_movers(scan.returns, scan.layout, shift, *old, spread)).size:
            return found
        matched, fits = beams.match(scan.returns, scan.layout, shift, *old)
        if fits and math.dist(matched[:2], shift[:2]) < SLIP:
            return beams.find_movers(scan.returns, scan.layout, matched, *old, spread)
        return beams.find_movers(scan.returns, scan.layout, shift, *old, SPREAD + turned * DOUBT)

    def _closing_in(self) -> Array:
        """A still thing that enters a sonar's cone lowers its range at once; a mover, steadily."""
        for (older, old_pose), (scan, pose) in pairwise(self._earlier):
            shift, elapsed = pose.seen_from(old_pose), scan.time - older.time
            gained = older.returns[0] - scan.returns[0] - 2 * abs(shift.position)
            if not (
                abs(shift.yaw) < STEADY and CLOSING[0] * elapsed < gained < CLOSING[1] * elapsed
            ):
                return NO_POINTS
        return scan.points if len(self._earlier) > 3 else NO_POINTS
