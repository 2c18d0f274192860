"""Where a mobile base is and how it moves: by odometry, else by its scans, else by its commands."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ltree_ros.robot.pose import Pose, Track
from ltree_ros.robot.safety.beams import match
from ltree_ros.robot.safety.clearance import follow
from ltree_ros.robot.sensors.odometry import Odometry
from ltree_ros.robot.sensors.ranging import RangingSensor, Scan

Twist = tuple[float, float, float]  # forward, left, turn
REST: Twist = (0.0, 0.0, 0.0)
STEADY_TIME = 0.25  # s for which the odometry's velocity says more than the commands do
LONGEST_GAP = 1.0  # s between scans that are matched
KEYFRAME = (0.2, 0.5)  # m and rad within which all are matched to one, so that errors do not add up
QUEUE_TIME = 0.25  # s of latency within which the last command stands for all


class MotionTracker:
    """Its poses are in a frame of its own, which drifts but never jumps.

    Attributes:
        ordered: The twist that the base was last told to drive.
        reckoned: The fastest that it can be going if it obeys.
        measured: What it was last seen to do; None if nothing shows that.
    """

    def __init__(
        self, odometry_topic: str, lidars: Sequence[RangingSensor], braking: float, latency: float
    ) -> None:
        self.odometry = Odometry(odometry_topic)
        self.input = self.odometry.topic_input("odometry", required=False)
        self.input.timeout = 0.5
        self._lidars, self._deceleration, self._latency = lidars, braking, latency
        self.ordered = self.reckoned = REST
        self.reset(-math.inf)

    def reset(self, now: float) -> None:
        self.measured: Twist | None = None
        self._commanded, self._fixes = Track(now, Pose()), Track(now, Pose())
        self._odometer: Pose | None = None  # the odometry's pose at the last fix
        self._scan: Scan | None = None
        self._keyframe: tuple[Scan, Pose] | None = None

    def order(self, twist: Twist, now: float) -> None:
        self._reckon(now)
        self.ordered = twist

    def update(self, now: float) -> None:
        self._reckon(now)
        if self.input.is_fresh(now):
            self._follow_odometry()
        else:
            self._odometer = None
            self._follow_scans(now)

    def pose_at(self, time: float) -> Pose:
        fixes = self._fixes
        if time <= fixes.time:
            return fixes.at(time)
        if self._odometer and self.measured and time - fixes.time < STEADY_TIME:
            return fixes.pose.then(Pose.after(*self.measured, time - fixes.time))
        return fixes.pose.then(self._commanded.at(time).seen_from(self._commanded.at(fixes.time)))

    def under_way(self, now: float) -> Pose | None:
        """Where the commands that have yet to take effect lead, if there can be several."""
        if self._latency <= QUEUE_TIME:
            return None
        return self._commanded.at(now).seen_from(
            self._commanded.at(now - self._latency + QUEUE_TIME)
        )

    @property
    def velocity(self) -> Twist:
        """The worse of the reckoned and the measured."""
        reckoned, measured = self.reckoned, self.measured
        is_faster = measured and math.hypot(*measured[:2]) > math.hypot(*reckoned[:2])
        return (*measured[:2], reckoned[2]) if measured and is_faster else reckoned

    def _reckon(self, now: float) -> None:
        elapsed = now - self._commanded.time
        if not 0 <= elapsed < 10:
            self.reckoned = self.ordered
            self.reset(now)
        elif elapsed:
            (forward, left, turn), ordered = self.reckoned, self.ordered
            share, braked = max(1 - self._latency / elapsed, 0.0), self._deceleration * elapsed
            step = Pose.after(
                forward + share * (ordered[0] - forward),
                left + share * (ordered[1] - left),
                turn + share * (ordered[2] - turn),
                elapsed,
            )
            self._commanded.add(now, self._commanded.pose.then(step))
            forward, left = follow(forward, ordered[0], braked), follow(left, ordered[1], braked)
            self.reckoned = forward, left, ordered[2]

    def _follow_odometry(self) -> None:
        odometry, self._scan = self.odometry, None
        if odometry.time > self._fixes.time:
            if self._odometer is None:
                pose = self.pose_at(odometry.time)
            else:
                pose = self._fixes.pose.then(odometry.pose.seen_from(self._odometer))
            self._fixes.add(odometry.time, pose)
        if odometry.time == self._fixes.time:
            self._odometer = odometry.pose
        self.measured = odometry.velocity

    def _follow_scans(self, now: float) -> None:
        lidar = next((each for each in self._lidars if each.input.is_fresh(now)), None)
        last, scan = self._scan, next(iter(lidar.scans.values()), None) if lidar else None
        if scan is last and scan and not scan.is_repeated:
            return
        turn_rate = self.measured[2] if self.measured else 0.0
        self._scan, self.measured = scan, None
        # A real sensor is never quite the same twice, so an exact copy shows nothing.
        if not scan or (last and scan.returns.tobytes() == last.returns.tobytes()):
            return
        pose = self.pose_at(scan.time)
        if last and self._keyframe and 0 < scan.time - last.time < LONGEST_GAP:
            key, key_pose = self._keyframe
            guess = pose.seen_from(key_pose).numbers
            (x, y, yaw), fits = match(scan.returns, scan.layout, guess, key.ranges, key.layout)
            if not fits:  # the turn may lag behind its command
                turned = self.pose_at(last.time).yaw + turn_rate * (scan.time - last.time)
                guess = *guess[:2], turned - key_pose.yaw
                (x, y, yaw), fits = match(scan.returns, scan.layout, guess, key.ranges, key.layout)
            if fits and scan.time > self._fixes.time:
                pose, elapsed = key_pose.then(Pose(complex(x, y), yaw)), scan.time - last.time
                forward, left, turn = pose.seen_from(self.pose_at(last.time)).numbers
                self.measured = forward / elapsed, left / elapsed, turn / elapsed
                self._fixes.add(scan.time, pose)
                if math.hypot(x, y) < KEYFRAME[0] and abs(yaw) < KEYFRAME[1]:
                    return
        self._keyframe = scan, pose
