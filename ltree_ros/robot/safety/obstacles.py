"""Everything that the robot's range sensors and its bumper show, placed around it as it is now."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.safety import beams
from ltree_ros.robot.safety.clearance import Footprint, expel, least_gap
from ltree_ros.robot.safety.motion import MotionTracker
from ltree_ros.robot.safety.movers import DELAY, LONGEST_SPAN, NO_POINTS, Movers
from ltree_ros.robot.sensors.laser_scan import NARROW_GAP
from ltree_ros.robot.sensors.ranging import RangingSensor, Scan

MEMORY_REACH = 0.6  # m beyond the sensor's minimum range and the footprint
LIDAR_FADING, SONAR_FADING = 30.0, 0.3  # s for which a point outlasts a beam with no return
CONE, RAY = math.radians(25), math.radians(1)  # beams must cover so much to each side of the way
SONAR_SLACK = math.radians(30)  # sonars leave gaps, so one that looks nearly that way will do
FROZEN = (0.06, 0.15)  # m and rad of motion that must change a scan
INSIDE = 0.02  # m within the footprint, where only the robot itself can be
CONTACT_ARC = np.radians(np.linspace(-60, 60, 13))
CONTACT_TIME = 10.0  # s for which a bump is remembered


class View:
    """What one sensor has shown. Its `points` are in the robot's frame at `pose`."""

    def __init__(self, name: str, scan: Scan, pose: Pose, shape: Footprint) -> None:
        self.name, self.scan, self.pose, self._shape = name, scan, pose, shape
        self._memory, self.movers = np.empty((3, 0)), Movers()
        self.sees_own_parts, self.resumed_at = not scan.is_cone, -math.inf
        self._show(scan, pose)

    def update(self, scan: Scan, pose: Pose) -> None:
        self._memory = beams.remember(
            self._memory,
            self.scan.points,
            self.scan.ranges,
            self.pose.seen_from(pose).numbers,
            scan.ranges,
            scan.layout,
            scan.layout[4] + self._shape.extent + MEMORY_REACH,
            scan.time,
            SONAR_FADING if scan.is_cone else LIDAR_FADING,
        )
        self._show(scan, pose)

    def _show(self, scan: Scan, pose: Pose) -> None:
        self.scan, self.pose = scan, pose
        self.points = beams.gather(scan.points, self._memory, scan.ranges, scan.layout)
        # Whatever has been inside the footprint in every scan so far rides along with the robot.
        self.sees_own_parts = self.sees_own_parts and least_gap(self._shape, self.points) < -INSIDE
        expel(self._shape, self.points, scan.layout[0], scan.layout[1])


class Obstacles:
    """Each sensor forgets only its own points, since another may look over or through them."""

    def __init__(
        self, shape: Footprint, sensors: Sequence[RangingSensor], motion: MotionTracker
    ) -> None:
        self._shape, self._sensors, self._motion = shape, sensors, motion
        self.reset()

    def reset(self) -> None:
        self.points = self.movers = NO_POINTS
        self.stopped_at = -math.inf  # when the supervisor last held the robot
        self._views: dict[tuple[str, str], View] = {}
        self._in_sight: list[tuple[View, Pose]] = []  # with the pose of each, seen from here
        self._contacts: deque[tuple[float, Pose, Array]] = deque(maxlen=8)

    @property
    def can_see(self) -> bool:
        """Whether it has a level range sensor, or may yet turn out to have one."""
        return any(sensor.scans or not sensor.input.count for sensor in self._sensors)

    def update(self, now: float) -> None:
        here, points, movers, self._in_sight = self._motion.pose_at(now), [], [], []
        for view in self._fresh_views(now):
            shift = view.pose.seen_from(here)
            self._in_sight.append((view, shift))
            is_here = view.pose == here
            points.append(view.points if is_here else beams.carry(view.points, shift.numbers))
            if view.movers.points.size:
                movers.append(
                    beams.carry(view.movers.points, view.movers.pose.seen_from(here).numbers)
                )
        for time, pose, arc in self._contacts:
            if now - time < CONTACT_TIME:
                points.append(beams.carry(arc, pose.seen_from(here).numbers))
        self.points = points[0] if len(points) == 1 else np.hstack([NO_POINTS, *points])
        if (ahead := self._motion.under_way(now)) is not None:
            # The latency is only a bound, so things count both from here and from there.
            later = beams.carry(self.points, Pose().seen_from(ahead).numbers)
            self.points = np.hstack([self.points, later])
        self.movers = np.hstack(movers) if movers else NO_POINTS

    def look_for_movers(self) -> None:
        """They are heeded from the next `update` on."""
        for view, _ in self._in_sight:
            view.movers.update(view.scan, view.pose)

    def add_contact(self, heading: float, now: float) -> None:
        """The robot has bumped into something while going that way."""
        arc = 0.01 * np.array([np.cos(heading + CONTACT_ARC), np.sin(heading + CONTACT_ARC)])
        expel(self._shape, arc, 0.0, 0.0)
        self._contacts.append((now, self._motion.pose_at(now), arc))

    def forget_older_contacts(self) -> None:
        """A bumper does not say where it was touched, so two bumps can seem to close every way."""
        while len(self._contacts) > 1:
            self._contacts.popleft()

    def sight(self, heading: float) -> tuple[float, bool]:
        """How far beyond the footprint the sensors reach that way, or -1 if they do not look
        there; and whether a wide run of their beams is lost.
        """
        rays, way = (
            np.full(2 * round(CONE / RAY) + 1, -1.0),
            complex(math.cos(heading), -math.sin(heading)),
        )
        edge = self._shape.radius
        if len(corners := self._shape.corners):
            edge = float(corners.dot((way.real, -way.imag)).max())
        for view, shift in self._in_sight:
            x, y, first, increment, _, farthest = view.scan.layout.tolist()
            sensor = shift.then(Pose(complex(x, y))).position
            reach, toward = max(farthest + (sensor * way).real - edge, 1e-6), heading - shift.yaw
            if not view.scan.is_cone:
                beams.cover(rays, view.scan.ranges, view.scan.layout, toward - CONE, RAY, reach)
                continue
            half = increment * (len(view.scan.ranges) - 1) / 2
            if abs(math.remainder(toward - first - half, math.tau)) <= half + SONAR_SLACK:
                rays[rays <= 0] = reach
        return beams.least_reach(rays, round(NARROW_GAP / RAY))

    def problems(self) -> list[Problem]:
        found = []
        for view, shift in self._in_sight:
            scan, name = view.scan, view.name
            if scan.is_repeated and (abs(shift.position) > FROZEN[0] or abs(shift.yaw) > FROZEN[1]):
                text = f"{name}: its scan stays the same while the robot moves; restart its driver"
                found.append(Problem(text, since=scan.time))
            if scan.time < view.resumed_at + DELAY:  # one scan cannot show what is coming
                found.append(Problem(f"{name}: it is back after a gap; looking for what moves"))
            if view.sees_own_parts:
                text = (
                    f"{name}: it has shown something inside the footprint, or under its minimum "
                    f"range, ever since the start; if that is the robot itself, set "
                    f"`{name}.min_range` to {self._own_range(scan):.2f}"
                )
                found.append(Problem(text, stops=False, since=-math.inf))
        return found

    def _fresh_views(self, now: float) -> Iterator[View]:
        for sensor in self._sensors:
            for frame, scan in sensor.scans.items():
                if now - sensor.input.sources[frame].heard_at > sensor.input.timeout:
                    continue
                view = self._views.get(key := (sensor.name, frame))
                if view is None:
                    view = View(sensor.name, scan, self._motion.pose_at(scan.time), self._shape)
                    self._views[key] = view
                elif scan is not view.scan:
                    is_gap = scan.time - view.scan.time > max(LONGEST_SPAN, sensor.input.timeout)
                    if is_gap and self.stopped_at > view.scan.time:
                        view.resumed_at = scan.time
                    view.update(scan, self._motion.pose_at(scan.time))
                yield view

    def _own_range(self, scan: Scan) -> float:
        outside = scan.points.copy()
        expel(self._shape, outside, scan.layout[0], scan.layout[1])
        own = scan.points[:, (outside != scan.points).any(axis=0)] - scan.layout[:2, None]
        return float(np.hypot(*own).max(initial=scan.layout[4])) + 0.04
