"""The stop topic: any number of buttons and monitors, each of which can halt the robot."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ltree_ros.robot.messages import BOOL
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.topic_input import TopicInput

LEAST_BEATS, LEAST_SPAN = 5, 1.0  # messages and seconds of `false` that make a heartbeat
SLOWEST_BEAT = 2.5  # s
MISSED_BEATS, LEAST_SILENCE = 2.5, 0.5  # periods and seconds, after which it has died
MOST_SENDERS = 1000


class StopMessage(NamedTuple):
    data: bool
    sender: Hashable = 0  # None if it cannot be told
    publishers: frozenset[Hashable] = frozenset()  # all that are on the topic
    replaces: frozenset[Hashable] = frozenset()  # provisional names of the same sender


@dataclass
class _Heartbeat:
    """A sender's run of `false`."""

    began: float
    heard_at: float
    beats: int = 1
    period: float = math.inf  # known once it has beaten steadily

    def beat(self, now: float) -> None:
        gap, usual = now - self.heard_at, (self.heard_at - self.began) / max(self.beats - 1, 1)
        if gap > SLOWEST_BEAT or (
            self.beats > 2 and gap > max(MISSED_BEATS * usual, LEAST_SILENCE)
        ):
            self.began, self.beats = now, 0
        self.heard_at, self.beats = now, self.beats + 1
        if self.beats >= LEAST_BEATS and now - self.began >= LEAST_SPAN:
            self.period = (now - self.began) / (self.beats - 1)

    def is_dead(self, now: float) -> bool:
        return now - self.heard_at > max(MISSED_BEATS * self.period, LEAST_SILENCE)


class StopSwitch:
    """A `true` holds until the same sender says `false`, or until `release`."""

    def __init__(self, topic: str) -> None:
        self.input = TopicInput("stop", topic, BOOL, self._read, required=False, is_event=True)
        self._holders: dict[Hashable, frozenset[Hashable]] = {}  # with the publishers of that time
        self._heartbeats: dict[Hashable, _Heartbeat] = {}
        self._is_overruled = False

    def release(self) -> None:
        """Forget every sender. One that still says `true` halts the robot again."""
        self._holders.clear()
        self._heartbeats.clear()

    def rewind(self, now: float) -> None:
        for heart in self._heartbeats.values():
            heart.began, heart.heard_at = heart.began + now - heart.heard_at, now

    def problems(self, now: float) -> Iterator[Problem]:
        topic = self.input.topic
        if self._holders:
            whose = " from the same publisher" * self._is_overruled
            yield Problem(f"halted by '{topic}'; a `false`{whose}, or `~/release`, lets it go on")
        if any(heart.is_dead(now) for heart in self._heartbeats.values()):
            yield Problem(
                f"stop: a publisher that kept saying `false` on '{topic}' has gone silent; "
                "restart it, or call `~/release`"
            )

    def _read(self, message: Any, now: float) -> None:
        is_stop, sender, publishers, replaces = (
            message if isinstance(message, StopMessage) else StopMessage(message.data)
        )
        for name in replaces:
            self._holders.pop(name, None)
        if is_stop:
            self._holders[sender], self._is_overruled = publishers, False
            if heart := self._heartbeats.get(sender):
                heart.heard_at, heart.began, heart.beats = now, now, 1
            return
        if sender is not None:
            self._holders.pop(sender, None)
        if sender in self._heartbeats:
            self._heartbeats[sender].beat(now)
        else:
            self._take_over(publishers, now)
            self._heartbeats[sender] = _Heartbeat(now, now)
        self._is_overruled = bool(self._holders)

    def _take_over(self, publishers: frozenset[Hashable], now: float) -> None:
        """A newcomer speaks for senders that have left, as each `ros2 topic pub --once` does."""
        kept = [(s, heart) for s, heart in self._heartbeats.items() if not heart.is_dead(now)]
        self._heartbeats = dict(kept[-MOST_SENDERS:])
        beating = sum(heart.period < math.inf for s, heart in kept if s not in self._holders)
        self._holders = {
            sender: then
            for sender, then in self._holders.items()
            if sender is None or not publishers or len(then & publishers) > beating
        }
