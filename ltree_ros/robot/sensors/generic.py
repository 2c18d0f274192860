"""Any message, through the paths of its fields."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, model_validator

from ltree_ros.errors import InputError
from ltree_ros.robot.fields import get_field, numbers_in
from ltree_ros.robot.messages import IMU, JOINT_STATE
from ltree_ros.robot.sensors.base import Sensor, SensorSettings
from ltree_ros.robot.sensors.transforms import Transforms
from ltree_ros.validation import Names

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft

USUAL_FIELDS = {
    IMU: ("orientation", "angular_velocity", "linear_acceleration"),
    "geometry_msgs/msg/PointStamped": ("point",),
}
ANGLE_NAMES = ("theta", "yaw", "heading")


class FieldSettings(SensorSettings):
    MEANING: ClassVar[set[str]] = {"type", "fields", "joints", "angles"}

    fields: Names = Field(
        default=(), description="Paths of numbers, arrays, vectors or quaternions"
    )
    joints: Names = Field(default=(), description="Joint names, for a JointState")
    angles: Names = Field(default=(), description="Fields or joints that wrap around")
    is_target: bool = Field(
        default=False, description="It holds until replaced, which ends the episode"
    )

    @property
    def holds_until_replaced(self) -> bool:
        return self.is_target

    @model_validator(mode="after")
    def _check_names(self) -> FieldSettings:
        if (self.type == JOINT_STATE) != bool(self.joints):
            raise ValueError("`joints` is needed with a JointState, and only there")
        for angle in set(self.angles) - {*self.fields, *self.joints}:
            raise ValueError(f"angles: '{angle}' is not among the fields or joints")
        return self


class FieldSensor(Sensor):
    SETTINGS: ClassVar[type[SensorSettings]] = FieldSettings
    FIELDS: ClassVar[tuple[str, ...]] = ("data",)  # unless the settings say otherwise

    def __init__(self, name: str, settings: Any, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self.fields = settings.fields or USUAL_FIELDS.get(settings.type, self.FIELDS)
        self.columns = () if settings.joints else self.fields

    @classmethod
    def accepts(cls, kind: str, group: Mapping[str, Any]) -> bool:
        return cls.TYPE in ("", kind)

    @classmethod
    def draft(cls, draft: Draft) -> None:
        if not (cls.TYPE or draft.stimuli) and (topics := draft.survey.topics(IMU)):
            draft.add_stimulus("imu", topics)

    def read(self, message: Any, time: float) -> None:
        named = dict(self.numbers(message))
        values = list(named.values())
        if self.names and len(values) != len(self.names):
            raise InputError(f"it holds {len(values)} numbers, where there were {len(self.names)}")
        if all(map(math.isnan, values)):
            raise InputError("it holds no finite number")
        self.names = self.names or [f"{self.name}.{name}" for name in named]
        self.targets_seen += self.settings.is_target and values != self.values
        self.values = values

    def check_paths(self, blank: Any) -> None:
        try:
            for field in self.fields:
                # Arrays are empty in a blank message, so a path is followed up to its first index.
                path = re.split(r"\[|\.\d", field)[0]
                list(numbers_in(get_field(blank, path), path))
        except InputError as error:
            raise InputError(f"{self.name}.fields: {error}") from None

    def numbers(self, message: Any) -> Iterator[tuple[str, float]]:
        for field in self.fields:
            wraps = field in self.settings.angles or field.split(".")[-1] in ANGLE_NAMES
            yield from numbers_in(self.value_of(message, field), field, wraps)

    def value_of(self, message: Any, field: str) -> Any:
        return get_field(message, field)
