"""What lidars and sonars share: a mounting for each frame, and a scan for the guard."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ltree_ros.arrays import Array
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.base import Sensor
from ltree_ros.robot.sensors.mounting import Mountings
from ltree_ros.robot.sensors.topic_input import frame_of
from ltree_ros.robot.sensors.transforms import Transforms

QUEUE = 4  # messages, so that one frame's does not push out another's


@dataclass(eq=False, slots=True)
class Scan:
    """A fan of beams, in the robot's frame as it was at `time`.

    Attributes:
        ranges: inf where far, -inf where too near, and NaN where unknown.
        returns: The ranges that were really measured; NaN for all others.
        points: Where the beams end: a row of x and a row of y.
        layout: The sensor's x and y, the first beam's angle, the increment, and the least and
            greatest range.
        is_cone: A sonar's: one range stands for all the beams.
        is_repeated: The sensor has since sent exactly this again, though it used to be noisy.
    """

    ranges: Array
    returns: Array
    points: Array
    layout: Array
    time: float
    is_cone: bool = False
    is_repeated: bool = False


class RangingSensor(Sensor):
    """Each frame on the topic is a sensor of its own, with its latest entry in `scans`."""

    def __init__(self, name: str, settings: Any, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self.mountings = Mountings(name, settings, transforms)
        self.scans: dict[str, Scan] = {}
        self.input.sources_of, self.input.depth = lambda message: (frame_of(message),), QUEUE
        self.input.is_urgent = not settings.timeout

    def problems(self) -> Iterable[Problem]:
        return self.mountings.problems()
