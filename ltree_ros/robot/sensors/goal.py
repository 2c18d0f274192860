"""PoseStamped: a goal, as its distance and its bearing from the robot."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from pydantic import Field

from ltree_ros.errors import InputError
from ltree_ros.robot.fields import measured, planar_pose
from ltree_ros.robot.messages import ODOMETRY, POSE, Topic
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.base import Sensor, SensorSettings
from ltree_ros.robot.sensors.topic_input import TopicInput, frame_of
from ltree_ros.robot.sensors.transforms import Transforms


class GoalSettings(SensorSettings):
    pose_topic: Topic = Field(default="odom", description="Odometry that gives the robot's pose")
    tolerance: float = Field(
        default=0.3, gt=0, description="Metres within which the goal is reached"
    )

    @property
    def holds_until_replaced(self) -> bool:
        return True


class GoalSensor(Sensor):
    """A goal follows a frame of the world; one in a frame of the robot stays where it was put."""

    TYPE = POSE
    SETTINGS: ClassVar[type[SensorSettings]] = GoalSettings

    def __init__(self, name: str, settings: GoalSettings, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self.inputs.append(
            TopicInput(name, settings.pose_topic, ODOMETRY, self._read_pose, is_reading=True)
        )
        self.names = [f"{name} distance (m)", f"cos({name} bearing)", f"sin({name} bearing)"]
        self.distance = math.inf
        self._given: tuple[str, tuple[float, ...]] = ("", ())  # its frame, and x, y, z and 1
        self._goal: tuple[str, tuple[float, ...]] = self._given
        self._pose: Pose | None = None
        self._pose_frame = self._fault = ""

    @classmethod
    def accepts(cls, kind: str, group: Mapping[str, Any]) -> bool:
        return kind == POSE and not group.get("fields")

    @property
    def is_reached(self) -> bool:
        return bool(self.distance < self.settings.tolerance)

    def read(self, message: Any, time: float) -> None:
        position = message.pose.position
        point = *(measured(number) for number in (position.x, position.y, position.z)), 1.0
        if math.isnan(sum(point)):
            raise InputError("its pose is not finite")
        self.targets_seen += (frame_of(message), point) != self._given
        self._given = self._goal = frame_of(message), point
        self._relate(time)

    def problems(self) -> Iterable[Problem]:
        return [Problem(f"{self.name}: {self._fault}")] if self._fault else ()

    def _read_pose(self, message: Any, time: float) -> None:
        self._pose, self._pose_frame = planar_pose(message.pose.pose), frame_of(message)
        self._relate(time)

    def _relate(self, time: float) -> None:
        if self._pose is None or not self._goal[1]:
            return
        try:
            offset = Pose(self._place(self._pose, time)).seen_from(self._pose).position
        except InputError as error:
            self._fault, self.distance = str(error), math.inf
            self.values = [math.nan] * len(self.names)
            return
        self._fault, (self.distance, bearing) = "", cmath.polar(offset)
        self.values = self.distance, math.cos(bearing), math.sin(bearing)

    def _place(self, robot: Pose, time: float) -> complex:
        """The goal, in the frame of the robot's pose."""
        frame, point = self._goal
        if "" in (frame, self._pose_frame) or frame == self._pose_frame:
            return complex(*point[:2])
        base = self.transforms.base_of(frame)
        matrix = self.transforms.lookup(frame, base or self._pose_frame, time)
        if matrix is None:
            raise InputError(
                f"no transform connects the goal's frame '{frame}' to the odometry's "
                f"'{self._pose_frame}'; publish one, or give the goal in that frame"
            )
        place = complex(*(matrix @ point)[:2])
        if base:
            place = robot.then(Pose(place)).position
            self._goal = self._pose_frame, (place.real, place.imag, 0.0, 1.0)
        return place
