"""What every sensor has: settings, a topic with its timeout and stamps, and values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ltree_ros.arrays import Array
from ltree_ros.robot.messages import MessageType, Topic
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.topic_input import DEFAULT_TIMEOUT, TopicInput
from ltree_ros.robot.sensors.transforms import Transforms
from ltree_ros.validation import Checked

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft


class SensorSettings(Checked):
    # The settings that give a model's numbers their meaning. Topics and mountings do not.
    MEANING: ClassVar[set[str]] = {"type"}

    topic: Topic = Field(description="Topic to subscribe to")
    type: MessageType = Field(description="Its message type")
    timeout: float | None = Field(
        default=None, gt=0, description="Seconds of silence or lateness before a stop"
    )
    optional: bool = Field(default=False, description="Carry on without it when it falls silent")

    @property
    def holds_until_replaced(self) -> bool:
        return False


class Sensor:
    """One stimulus group. `names` stays empty until the group's size is known."""

    TYPE: ClassVar[str] = ""
    SETTINGS: ClassVar[type[SensorSettings]] = SensorSettings
    max_range = math.inf  # finite if the values are ranges
    columns: Sequence[str] = ()  # the fields that a table must have; none if no table will do

    def __init__(self, name: str, settings: Any, transforms: Transforms) -> None:
        self.name, self.settings, self.transforms = name, settings, transforms
        self.names: list[str] = []
        self.values: Sequence[float] | Array = ()
        self.targets_seen = 0
        is_target = settings.holds_until_replaced
        self.input = TopicInput(
            name,
            settings.topic,
            settings.type,
            self.read,
            timeout=settings.timeout or (math.inf if is_target else DEFAULT_TIMEOUT),
            required=not settings.optional,
            is_reading=not is_target,
            is_event=is_target,
        )
        self.inputs = [self.input]

    @classmethod
    def accepts(cls, kind: str, group: Mapping[str, Any]) -> bool:
        """Whether it serves a group of unchecked settings, whose message type is `kind`."""
        return kind == cls.TYPE

    @classmethod
    def draft(cls, draft: Draft) -> None:
        """Add groups for those of a surveyed robot's topics that are worth having."""

    def read(self, message: Any, time: float) -> None:
        raise NotImplementedError

    def problems(self) -> Iterable[Problem]:
        """Whatever is wrong besides silence and unusable messages."""
        return ()

    def reset(self) -> None:
        """Forget earlier readings that the next ones need not agree with."""

    def check_paths(self, blank: Any) -> None:
        """Raise InputError if messages like `blank` could never be read."""
