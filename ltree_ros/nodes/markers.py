"""RViz markers: the sectors, the tree's proposals, and the guard."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ltree_ros.arrays import Array
from ltree_ros.robot.actuators.mobile import MobileBase
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.safety.motion import Twist

VERDICT_COLOURS = {"clear": (0.1, 0.8, 0.2), "slowed": (1.0, 0.7, 0.0), "blind": (1.0, 0.7, 0.0)}
PROPOSALS = 12
PREVIEW = np.linspace(0, 1.0, 9)  # s


def draw(loop: ControlLoop, now: float, rng: np.random.Generator) -> Any:
    """In the robot's frame, with a zero stamp: RViz then uses the latest transform."""
    base, frame, markers = loop.actuator, loop.settings.response.frame, []
    if lidars := [lidar for lidar in loop.sensors.lidars if lidar.scans]:
        ends = np.hstack([np.asarray(each.values) * np.exp(1j * each.bearings) for each in lidars])
        markers.append(_lines("sectors", frame, (0.2, 0.6, 1.0), [np.array([0, e]) for e in ends]))
    if not isinstance(base, MobileBase):
        return MarkerArray(markers=markers)
    if loop.agent and loop.agent.policy and not loop.waiting_for:
        proposals = loop.agent.propose(loop.sensors.stimulus(now), PROPOSALS, rng)
        arcs = [_arc(base.twist_of(base.to_motion(proposal))) for proposal in proposals]
        markers.append(_lines("proposals", frame, (0.7, 0.3, 0.9), arcs))
    if base.guard:
        robot, colour = base.robot, VERDICT_COLOURS.get(base.guard.verdict, (1.0, 0.1, 0.1))
        outline = np.array([complex(*corner) for corner in robot.footprint + robot.footprint[:1]])
        if robot.radius:
            outline = robot.radius * np.exp(2j * np.pi * np.linspace(0, 1, 25))
        markers.append(_lines("guard", frame, colour, [outline, _arc(base.motion.ordered)]))
    return MarkerArray(markers=markers)


def _arc(twist: Twist) -> Array:
    steps = complex(*twist[:2]) * np.exp(1j * twist[2] * PREVIEW[1:]) * PREVIEW[1]
    return np.asarray(np.r_[0, steps.cumsum()])


def _lines(
    name: str, frame: str, colour: tuple[float, float, float], lines: Iterable[Array]
) -> Any:
    """Each line is a run of points, as complex numbers."""
    marker = Marker(ns=name, type=Marker.LINE_LIST, frame_locked=True)
    marker.header.frame_id, marker.scale.x, marker.lifetime.sec = frame, 0.012, 1
    marker.color = ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=0.9)
    marker.points = [
        Point(x=float(end.real), y=float(end.imag))
        for line in lines
        for end in np.repeat(line, 2)[1:-1]
    ]
    return marker
