"""What a robot's topics show of it, whether heard live or read from a bag."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from ltree_ros.robot import messages
from ltree_ros.robot.sensors import KINDS
from ltree_ros.robot.sensors.mounting import Mounting
from ltree_ros.robot.sensors.stamps import seconds
from ltree_ros.robot.sensors.topic_input import frame_of
from ltree_ros.robot.sensors.transforms import Transforms

SAMPLED = {kind.TYPE for kind in KINDS} | {messages.IMU, messages.TRANSFORMS, messages.CLOCK}
SAMPLES = 40  # messages that are enough of each topic
COMMANDS = (messages.TWIST, messages.TWIST_STAMPED, messages.ACKERMANN, messages.ACKERMANN_STAMPED)


@dataclass(frozen=True)
class Survey:
    types: Mapping[str, str]  # of every topic
    samples: Mapping[str, Sequence[tuple[float, Any]]]  # times and messages of the SAMPLED types

    def topics(self, *types: str, named: str = "", near: str = "") -> list[str]:
        """Best first: those in the namespace of `near`, those `named` so, the shortest."""

        def rank(topic: str) -> tuple[int, bool, int, str]:
            return (
                -len(_shared_levels(topic, near)),
                topic.split("/")[-1] != named,
                len(topic),
                topic,
            )

        found = [topic for topic, kind in self.types.items() if kind in types]
        heard = [t for t in found if self.types[t] not in SAMPLED or self.samples.get(t)]
        return sorted(heard, key=rank)

    def topics_of_robot(self, *types: str, named: str = "", near: str) -> list[str]:
        """Only those in the namespace that `near` shares with the commands nearest to it."""
        commands = "".join(self.topics(*COMMANDS, named="cmd_vel", near=near)[:1])
        depth = len(_shared_levels(near, commands))
        found = self.topics(*types, named=named, near=near)
        return [topic for topic in found if len(_shared_levels(topic, near)) >= depth]

    def message(self, topic: str) -> Any:
        return self.samples[topic][-1][1]

    def frames(self, topic: str) -> set[str]:
        return {frame_of(message) for _, message in self.samples[topic]}

    def rate(self, topic: str) -> float | None:
        """In Hz of the robot's own time, by the middle intervals, so that gaps do not count."""
        sender = _sender(self.message(topic))
        samples = [sample for sample in self.samples[topic] if _sender(sample[1]) == sender]
        times = np.array([seconds(message.header.stamp) for _, message in samples])
        if not (np.diff(times) > 0).all():
            times = np.array([time for time, _ in samples])
        lag = max(len(times) // 8, 1)
        period = float(np.median(times[lag:] - times[:-lag])) / lag if len(times) > 1 else 0.0
        return 1 / period if period > 0 else None

    def mounting(self, topic: str) -> Mounting | None:
        """Where the transforms put the topic's sensor on the robot."""
        frame, transforms = frame_of(self.message(topic)), self._transforms
        base = transforms.base_of(frame)
        matrix = transforms.lookup(frame, base, 0.0) if base else None
        return None if matrix is None else Mounting(matrix)

    @cached_property
    def _transforms(self) -> Transforms:
        transforms = Transforms()
        for topic in self.topics(messages.TRANSFORMS):
            for _, message in self.samples[topic]:
                transforms.inputs[0].read(message, 0.0)
        return transforms


def _sender(message: Any) -> tuple[str, list[str]]:
    return frame_of(message), sorted(getattr(message, "name", ()))


def _shared_levels(topic: str, other: str) -> list[tuple[str, str]]:
    levels = zip(topic.split("/")[:-1], other.split("/")[:-1], strict=False)
    return list(takewhile(lambda pair: pair[0] == pair[1], levels))
