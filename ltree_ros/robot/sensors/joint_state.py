"""JointState: joints are found by name, and may be spread over several drivers' messages."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import model_validator

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.fields import measured, numbers_in
from ltree_ros.robot.messages import JOINT_STATE
from ltree_ros.robot.sensors.base import SensorSettings
from ltree_ros.robot.sensors.generic import FieldSensor, FieldSettings
from ltree_ros.robot.sensors.topic_input import Source, TopicInput
from ltree_ros.robot.sensors.transforms import Transforms
from ltree_ros.validation import suggest

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft

QUANTITIES = ("position", "velocity", "effort")
QUEUE = 8  # messages, so that a gripper's does not push out the arm's


class Joints:
    """The latest `values` of some joints: a row for each quantity, and NaN until heard."""

    def __init__(self, names: Sequence[str], quantities: Sequence[str] = ("position",)) -> None:
        self._columns, self._quantities = {name: k for k, name in enumerate(names)}, quantities
        self.values: Array = np.full((len(quantities), len(names)), np.nan)

    def attach(self, topic_input: TopicInput) -> TopicInput:
        """Make each joint a source of the topic, so that other joints' messages are passed over."""
        topic_input.sources = {name: Source() for name in self._columns}
        topic_input.sources_of = lambda message: [n for n in message.name if n in self._columns]
        topic_input.depth, topic_input.is_reading = QUEUE, True
        return topic_input

    def update(self, message: Any) -> None:
        values = self.values.copy()
        for index, name in enumerate(message.name):
            for row, quantity in enumerate(self._quantities if name in self._columns else ()):
                if index >= len(numbers := getattr(message, quantity)):
                    raise InputError(f"it has no {quantity} for '{name}'")
                values[row, self._columns[name]] = number = measured(numbers[index])
                if quantity == "position" and math.isnan(number):
                    raise InputError(f"the position of '{name}' is not finite")
        self.values = values


class JointSettings(FieldSettings):
    @model_validator(mode="after")
    def _check_quantities(self) -> JointSettings:
        for field in set(self.fields) - set(QUANTITIES):
            raise ValueError(f"fields: a joint has no '{field}'; {suggest(field, QUANTITIES)}")
        return self


class JointSensor(FieldSensor):
    TYPE = JOINT_STATE
    SETTINGS: ClassVar[type[SensorSettings]] = JointSettings
    FIELDS = ("position", "velocity")

    def __init__(self, name: str, settings: JointSettings, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self._joints = Joints(settings.joints, self.fields)
        self._joints.attach(self.input).is_reading = not settings.is_target

    @classmethod
    def draft(cls, draft: Draft) -> None:
        survey = draft.survey
        if not draft.stimuli and (topics := survey.topics(JOINT_STATE, named="joint_states")):
            states = [message for _, message in survey.samples[topics[0]]]
            draft.add_stimulus("joints", topics)
            draft.add("joints.joints", list({n: 0 for state in states for n in state.name}))
            has_speeds = all(len(state.velocity) for state in states)
            draft.add("joints.fields", list(cls.FIELDS[: 1 + has_speeds]))

    def numbers(self, message: Any) -> Iterator[tuple[str, float]]:
        self._joints.update(message)
        for field, values in zip(self.fields, self._joints.values.tolist(), strict=True):
            for joint, value in zip(self.settings.joints, values, strict=True):
                wraps = field == "position" and joint in self.settings.angles
                yield from numbers_in(value, f"{joint}.{field}", wraps)
