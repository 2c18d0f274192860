"""An incoming topic: who reads it, how fresh it is, and what was wrong with it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ltree_ros.errors import InputError
from ltree_ros.robot.messages import CLOCK
from ltree_ros.robot.sensors.stamps import Clock, StampTracker, seconds

DEFAULT_TIMEOUT = 1.0  # s
MOST_SOURCES = 256
LATE = (
    "'{topic}' is stamped {age:.1f} s in the past; cure the delay, synchronise the clocks, or "
    "raise `{name}.timeout`"
)


def patience(period: float) -> float:
    """The seconds to wait for what comes with this period."""
    return max(2.5 * period, 0.25)


def one_source(_message: Any) -> Sequence[str]:
    return ("",)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).strip("/") if hasattr(message, "header") else ""


@dataclass(slots=True)
class Source:
    """One of the senders that share a topic: a frame, or a joint."""

    heard_at: float = -math.inf
    interval: float = 0.0  # the usual time between its messages
    stamps: StampTracker = field(default_factory=StampTracker)
    is_repeating: bool = False
    fault: str = ""


@dataclass(eq=False)
class TopicInput:
    """`read` gets a message and the time at which it was measured. It raises InputError for one
    that it cannot use. The topic is fresh while each of its sources is.
    """

    name: str
    topic: str
    type: str
    read: Callable[[Any, float], None]
    timeout: float = DEFAULT_TIMEOUT
    required: bool = True
    is_reading: bool = False  # a measurement, so its stamp counts
    is_urgent: bool = False  # it is late after a few of its own periods, even within the timeout
    is_event: bool = False  # said once, so it must not be lost
    is_latched: bool = False  # it may have been said before the node started
    depth: int = 1  # messages to queue; 1 where only the newest matters
    sources_of: Callable[[Any], Sequence[str]] = one_source
    sources: dict[str, Source] = field(default_factory=dict)
    heard_at: float = -math.inf  # of the source that has been silent for longest
    count: int = 0
    fault: str = ""

    def receive(self, message: Any, clock: Clock) -> bool:
        """Whether the message was news, good or bad."""
        names = self.sources_of(message)
        if not names or (len(self.sources) >= MOST_SOURCES and names[0] not in self.sources):
            return False
        sources = [self.sources.get(name) or self._add_source(name) for name in names]
        age: float | None = 0.0
        if self.is_reading and hasattr(message, "header"):
            age = sources[0].stamps.age(seconds(message.header.stamp), clock)
        sources[0].is_repeating = age is None
        if age is None:
            return False
        fault = self._read(message, age, sources[0], clock.now)
        for source in sources:
            source.fault = fault
            if not fault:
                if (gap := clock.now - source.heard_at) <= self.timeout:
                    source.interval += (gap - source.interval) / (4 if source.interval else 1)
                source.heard_at = clock.now
        self.count += not fault
        self._summarise()
        return True

    def is_fresh(self, now: float) -> bool:
        return self.heard_at > -math.inf and now - self.heard_at <= self.timeout

    @property
    def due_at(self) -> float:
        """When the next message is overdue. Later steps may have seen an old reading.

        A timeout above the usual says that a reading stays good for that much longer.
        """
        grace, due = self.timeout - DEFAULT_TIMEOUT, math.inf
        for source in self.sources.values() if grace < math.inf else ():
            due = min(due, source.heard_at + max(1.1 * source.interval, grace))
        return due

    def complaint(self) -> str:
        if self.fault:
            return f"{self.name}: {self.fault}"
        name, source = min(self.sources.items(), key=lambda s: s[1].heard_at, default=("", None))
        which = f"'{name}' on " if len(self.sources) > 1 else ""
        if source and source.is_repeating:
            return f"{self.name}: {which}'{self.topic}' repeats an old stamp; restart its driver"
        was_heard = source is not None and source.heard_at > -math.inf
        silence = "has gone silent" if was_heard else "has not been heard yet"
        return f"{self.name}: {which}'{self.topic}' {silence}"

    def rewind(self, now: float) -> None:
        """The clock has gone back to `now`."""
        for source in self.sources.values():
            source.heard_at = min(source.heard_at, now)
        self._summarise()

    def _add_source(self, name: str) -> Source:
        return self.sources.setdefault(name, Source())

    def _read(self, message: Any, age: float, source: Source, now: float) -> str:
        is_timed = self.is_urgent and source.interval
        if age > min(self.timeout, patience(source.interval) if is_timed else math.inf):
            return LATE.format(topic=self.topic, age=age, name=self.name)
        try:
            self.read(message, now - age)
        except InputError as error:
            return f"cannot use '{self.topic}': {error}"
        return ""

    def _summarise(self) -> None:
        self.heard_at, self.fault = math.inf if self.sources else -math.inf, ""
        for source in self.sources.values():
            self.heard_at = min(self.heard_at, source.heard_at)
            self.fault = self.fault or source.fault


def clock_inputs(clock: Clock) -> list[TopicInput]:
    """A simulator that is not followed may still stamp its readings by /clock."""
    heard = TopicInput("clock", "/clock", CLOCK, clock.read_simulator, required=False)
    return [] if clock.is_simulated else [heard]
