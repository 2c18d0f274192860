"""Hearing every publisher of the stop topic, and telling them apart."""

from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import ReliabilityPolicy

from ltree_ros.nodes.subscriptions import HAS_MESSAGE_INFO, LATCHED, RELIABLE, best_effort, listen
from ltree_ros.robot.safety.stop_switch import StopMessage
from ltree_ros.robot.sensors.topic_input import TopicInput

MOST_LOST = 50  # messages in a row, of a sender that is then still known
MOST_SENDERS, MOST_REMEMBERED = 64, 1000
BEST_EFFORT = best_effort(100)


class Heard(NamedTuple):
    number: int  # each publisher numbers its own messages from 1
    value: bool
    publishers: frozenset[Hashable]  # all that are on the topic


class Senders:
    """rclpy does not say who sent a message, so they are told apart by their numbers."""

    def __init__(self) -> None:
        self._latest: dict[int, Heard] = {}
        self._publishers: frozenset[Hashable] = frozenset()
        self.count = 0

    def identify(self, heard: Heard) -> int:
        """In doubt, it errs toward a `false` that does not release another's `true`."""
        number, value, publishers = heard
        has_newcomer, self._publishers = bool(publishers - self._publishers), publishers
        fits = [
            (said != value, number - last, sender)
            for sender, (last, said, then) in self._latest.items()
            if 0 < number - last <= MOST_LOST
            and (then & publishers or not publishers)
            and (said == value or value or (number - last == 1 and not has_newcomer))
        ]
        # The very next number is the strongest sign, unless a sender that says the same fits too.
        fits.sort(key=lambda fit: (fit[1] > 3, *fit))
        self.count += not fits
        sender = fits[0][2] if fits else self.count
        self._latest.pop(sender, None)
        self._latest[sender] = heard
        self._latest = dict(list(self._latest.items())[-MOST_SENDERS:])
        return sender


class Copies:
    """A message may come through each subscription. This makes one stream of them."""

    def __init__(self) -> None:
        self._senders, self._keys = Senders(), deque[Hashable](maxlen=MOST_REMEMBERED)
        self._early: set[tuple[int, int]] = set()
        # The stamp of the newest sender's first reliable copy. Earlier messages may never get one.
        self._matched_at = 0

    def merge(self, heard: Heard, stamp: int, may_overtake: bool) -> StopMessage | None:
        """A copy that `may_overtake` a lost message can halt the robot, but not release it.

        It holds under a name of its own, until the reliable copy comes in its turn.
        """
        if (key := (heard.number, stamp)) in self._keys:
            return None
        if may_overtake and not (heard.value and stamp > self._matched_at):
            return None
        if may_overtake:
            self._early.add(key)
            return StopMessage(True, key, heard.publishers)
        self._keys.appendleft(key)
        known, sender = self._senders.count, self._senders.identify(heard)
        if sender > known:
            self._matched_at = stamp
        replaced = {early for early in self._early if early == key or early[1] < self._matched_at}
        self._early -= replaced
        return StopMessage(heard.value, sender, heard.publishers, frozenset(replaced))


class StopTopic:
    """No one QoS both matches every publisher and loses nothing, so it subscribes with three."""

    def __init__(self, node: Any, stop: TopicInput, deliver: Callable[[StopMessage], None]) -> None:
        self._node, self._topic, self._deliver = node, node.resolve_topic_name(stop.topic), deliver
        self._copies, self.latched_count = Copies(), 0
        for qos in LATCHED, RELIABLE, BEST_EFFORT:
            hear = self._hear if HAS_MESSAGE_INFO else partial(self._hear, info=None)
            listen(node, stop, partial(hear, qos), qos)

    def _hear(self, qos: Any, message: Any, info: Any) -> None:
        self.latched_count += qos is LATCHED
        infos = self._node.get_publishers_info_by_topic(self._topic)
        publishers: frozenset[Hashable] = frozenset(tuple(each.endpoint_gid) for each in infos)
        if not (number := info and info.get("publication_sequence_number")):
            self._deliver(StopMessage(message.data, 0 if len(publishers) < 2 else None, publishers))
            return
        offered = {each.qos_profile.reliability for each in infos}
        may_overtake = qos is BEST_EFFORT and offered == {ReliabilityPolicy.RELIABLE}
        heard = Heard(number, message.data, publishers)
        if merged := self._copies.merge(heard, info["source_timestamp"], may_overtake):
            self._deliver(merged)
