"""Hearing every publisher of the stop topic, and telling them apart."""

from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from ltree_ros.nodes.subscriptions import HAS_MESSAGE_INFO, LATCHED, RELIABLE, best_effort, listen
from ltree_ros.robot.safety.stop_switch import StopMessage
from ltree_ros.robot.sensors.topic_input import TopicInput

MOST_LOST = 50  # messages in a row, of a sender that is then still known
MOST_SENDERS = 64


class Senders:
    """rclpy does not say who sent a message, but each publisher numbers its own from 1."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[int, bool]] = {}  # each sender's last number and value
        self._publishers: frozenset[Hashable] = frozenset()
        self._count = 0

    def identify(self, number: int, value: bool, publishers: frozenset[Hashable]) -> int:
        """In doubt, it errs toward a `false` that does not release another's `true`."""
        has_newcomer, self._publishers = bool(publishers - self._publishers), publishers
        fits = [
            (said != value, number - last, sender)
            for sender, (last, said) in self._latest.items()
            if 0 < number - last <= MOST_LOST
            and (said == value or value or (number - last == 1 and not has_newcomer))
        ]
        # The very next number is the strongest sign, unless a sender that says the same fits too.
        fits.sort(key=lambda fit: (fit[1] > 3, *fit))
        self._count += not fits
        sender = fits[0][2] if fits else self._count
        self._latest.pop(sender, None)
        self._latest[sender] = number, value
        self._latest = dict(list(self._latest.items())[-MOST_SENDERS:])
        return sender


class StopTopic:
    """No one QoS both matches every publisher and loses nothing, so it subscribes with three."""

    def __init__(self, node: Any, stop: TopicInput, deliver: Callable[[StopMessage], None]) -> None:
        self._node, self._topic, self._deliver = node, node.resolve_topic_name(stop.topic), deliver
        self._senders, self._heard = Senders(), deque[tuple[int, int]](maxlen=1000)
        self.latched_count = 0
        for qos in LATCHED, RELIABLE, best_effort(100):
            hear = self._hear if HAS_MESSAGE_INFO else partial(self._hear, info=None)
            listen(node, stop, partial(hear, qos is LATCHED), qos)

    def _hear(self, is_latched: bool, message: Any, info: Any) -> None:
        self.latched_count += is_latched
        number = info and info.get("publication_sequence_number")
        if number and (key := (number, info["source_timestamp"])) in self._heard:
            return
        infos = self._node.get_publishers_info_by_topic(self._topic)
        publishers: frozenset[Hashable] = frozenset(tuple(each.endpoint_gid) for each in infos)
        sender: int | None = 0 if len(publishers) < 2 else None
        if number:
            self._heard.appendleft(key)
            sender = self._senders.identify(number, message.data, publishers)
        self._deliver(StopMessage(message.data, sender, publishers))
