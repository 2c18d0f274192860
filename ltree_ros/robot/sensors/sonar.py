"""Range: a sonar or an infrared ranger, read by REP 117."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ltree_ros.errors import InputError
from ltree_ros.robot.fields import measured
from ltree_ros.robot.messages import RANGE
from ltree_ros.robot.problem import Problem, notice
from ltree_ros.robot.sensors.base import SensorSettings
from ltree_ros.robot.sensors.generic import FieldSensor, FieldSettings
from ltree_ros.robot.sensors.mounting import MOST_TILT, MountedSettings
from ltree_ros.robot.sensors.ranging import RangingSensor, Scan
from ltree_ros.robot.sensors.topic_input import frame_of
from ltree_ros.robot.sensors.transforms import Transforms

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft

BEAMS = np.linspace(-0.5, 0.5, 13)  # across the cone
NARROWEST = 0.05  # rad, for a sensor that declares no field of view
QUEUE = 32  # messages; a whole ring may share the topic


class SonarSettings(MountedSettings, FieldSettings):
    MEANING: ClassVar[set[str]] = FieldSettings.MEANING


class Sonar(RangingSensor, FieldSensor):
    """Its value is the nearest range of all the frames on the topic."""

    TYPE = RANGE
    SETTINGS: ClassVar[type[SensorSettings]] = SonarSettings
    FIELDS = ("range",)

    def __init__(self, name: str, settings: SonarSettings, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self.input.depth = QUEUE
        self._ranges: dict[str, float] = {}

    @classmethod
    def draft(cls, draft: Draft) -> None:
        near = draft.trigger or "".join(draft.survey.topics(RANGE)[:1])
        for index, topic in enumerate(draft.survey.topics_of_robot(RANGE, near=near)):
            draft.add_stimulus(f"range{index + 1}", [topic])
            draft.add_mounting(f"range{index + 1}", topic)

    def read(self, message: Any, time: float) -> None:
        frame, reading = frame_of(message), float(message.range)
        low, high = float(message.min_range), float(message.max_range)
        if low == high and not math.isfinite(reading):  # it only tells whether something is there
            value = math.nan if math.isnan(reading) else (high or 1.0) * (reading > 0)
        else:
            value = measured(min(max(reading, low), high if high > low else math.inf))
        if math.isnan(value):
            raise InputError("it holds no finite number")
        matrix = self.mountings.of(frame, time).matrix
        self._ranges[frame] = value
        super().read(message, time)
        if abs(matrix[2, 0]) > math.sin(MOST_TILT):
            self.scans.pop(frame, None)
            return
        if low == high and reading == -math.inf and frame in self.scans:
            # It was clear just now, so the thing is at the edge of its reach.
            reading = high if self.scans[frame].ranges[0] == math.inf else reading
        elif reading >= high > low:
            reading = math.inf
        self.scans[frame] = _cone(message, reading, matrix, time)

    def value_of(self, message: Any, field: str) -> Any:
        return min(self._ranges.values()) if field == "range" else super().value_of(message, field)

    def problems(self) -> Iterable[Problem]:
        return [
            *super().problems(),
            *(
                notice(f"{self.name}: '{frame}' does not look level, so the guard leaves it out")
                for frame in self._ranges.keys() - self.scans.keys()
            ),
        ]


def _cone(message: Any, reading: float, matrix: Any, time: float) -> Scan:
    """The echo may be from anywhere across the cone, so it fills all of it."""
    (cos, _, _, x), (sin, _, _, y) = matrix[:2].tolist()
    width = float(message.field_of_view)
    angles = math.atan2(sin, cos) + BEAMS * (
        min(width, math.pi) if width > NARROWEST else NARROWEST
    )
    low, high = (max(measured(float(n)), 0.0) for n in (message.min_range, message.max_range))
    low, high = low if low > 0 else 0.0, high if high > 0 else math.inf
    reading = reading * math.hypot(cos, sin) if reading > 0 else -math.inf
    ranges = np.full(len(BEAMS), reading)
    ends = angles[: len(BEAMS) * (reading < math.inf)]
    distance = reading if reading > 0 else low
    points = np.array([x + distance * np.cos(ends), y + distance * np.sin(ends)])
    layout = np.array([x, y, angles[0], angles[1] - angles[0], low, high])
    returns = ranges if math.isfinite(reading) else ranges * math.nan
    return Scan(ranges, returns, points, layout, time, is_cone=True)
