"""ROS 1 and ROS 2 bags as streams of messages, with no ROS installed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ltree_ros.errors import InputError
from ltree_ros.robot.messages import TRANSFORMS
from ltree_ros.robot.sensors.topic_input import TopicInput

SUFFIXES = (".bag", ".db3", ".mcap")


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES or path.name == "metadata.yaml"


class Bag:
    """Messages come in the order, and with the times, of their recording."""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader
        self.types = {
            name: str(info.msgtype) for name, info in reader.topics.items() if info.msgcount
        }

    def find(self, topic: str) -> str | None:
        """The topic's name in the bag, in any one namespace."""
        wanted = "/" + topic.lstrip("~/")
        found = [name for name in self.types if f"/{name.lstrip('/')}" == wanted]
        found = found or [name for name in self.types if name.endswith(wanted)]
        if len(found) > 1:
            raise InputError(f"'{topic}' could be {' or '.join(found)}; give its full name")
        return found[0] if found else None

    def type_of(self, topic: str) -> str | None:
        return self.types.get(self.find(topic) or "")

    def has(self, topic_input: TopicInput, is_needed: bool) -> bool:
        if topic_input.type == TRANSFORMS:  # not of ROS 1's older type, nor of several robots
            with suppress(InputError):
                return self.type_of(topic_input.topic) == TRANSFORMS
            return False
        kind = self.type_of(topic_input.topic)
        if kind is None and is_needed:
            raise InputError(
                f"no topic '{topic_input.topic}'; it has {', '.join(self.types) or 'none'}"
            )
        if kind not in (None, topic_input.type):
            raise InputError(
                f"'{topic_input.topic}' is {kind}, but the settings say {topic_input.type}"
            )
        return kind is not None

    def count(self, topic_input: TopicInput) -> int:
        return self._reader.topics[self.find(topic_input.topic) or ""].msgcount

    def opening(self, topic: str, count: int) -> list[tuple[float, Any]]:
        """The first messages of the topic with this full name, and their times."""
        connections = [each for each in self._reader.connections if each.topic == topic]
        return [
            (stamp / 1e9, self._reader.deserialize(raw, connection.msgtype))
            for connection, stamp, raw in islice(self._reader.messages(connections), count)
        ]

    def messages(self, inputs: list[TopicInput]) -> Iterator[tuple[float, TopicInput, Any]]:
        """Only these topics are read. A trigger, which is the first topic_input, is served last."""
        readers: dict[str | None, list[TopicInput]] = {}
        for topic_input in reversed(inputs):
            readers.setdefault(self.find(topic_input.topic), []).append(topic_input)
        connections = [each for each in self._reader.connections if each.topic in readers]
        # A recorder may get the mountings only after the first scans.
        for topic_input in inputs:
            if topic_input.type == TRANSFORMS and topic_input.is_latched:
                for _, message in self.opening(self.find(topic_input.topic) or "", 100):
                    yield 0.0, topic_input, message
        for connection, stamp, raw in self._reader.messages(connections):
            message = self._reader.deserialize(raw, connection.msgtype)
            for topic_input in readers[connection.topic]:
                yield (stamp - self._reader.start_time) / 1e9, topic_input, message


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    # Older ROS 2 bags carry no message definitions.
    folder = path.parent if path.name == "metadata.yaml" else path
    try:
        with AnyReader([folder], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
            yield Bag(reader)
    except Exception as error:
        # Each storage format, and each way of being cut short, has an error class of its own.
        if isinstance(error, InputError):
            raise
        raise InputError(f"not a readable bag: {' '.join(str(error).split())}") from None
