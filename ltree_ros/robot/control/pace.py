"""How often decisions come, and how long to wait for the next."""

import math
from collections import deque

from ltree_ros.robot.sensors.topic_input import patience

SLOWEST = 10.0  # times the period that `rate` allows
MEMORY, OVERSAMPLED = 50, 0.03  # triggers, and the share of them that jitter may have skipped


class Pace:
    """Holds decisions to `rate` on average, without dropping a trigger that is merely early."""

    def __init__(self, rate: float, timeout: float | None = None) -> None:
        self.period = self._shortest = 1 / rate
        self._timeout = timeout
        self._intervals = deque([self._shortest], maxlen=9)
        self._last = self._due = -math.inf
        self._skipped = 0.0  # the recent share of triggers

    @property
    def timeout(self) -> float:
        return self._timeout or patience(self.period)

    @property
    def is_oversampled(self) -> bool:
        """Whether the triggers come faster than the decisions."""
        return self._skipped > OVERSAMPLED

    @property
    def hold(self) -> float:
        """The longest that a command can stand: to the last skipped trigger, then the timeout."""
        return self.timeout + self._shortest * self.is_oversampled

    def skip(self) -> None:
        self._skipped += (1 - self._skipped) / MEMORY

    def is_due(self, now: float) -> bool:
        return now >= self._due - self._shortest / 2 or now < self._last

    def tick(self, now: float) -> None:
        self._skipped -= self._skipped / MEMORY
        if now < self._last:
            self._due = -math.inf
        elif now - self._last < math.inf:
            self._intervals.append(
                min(max(now - self._last, self._shortest / 2), SLOWEST * self._shortest)
            )
            self.period = sorted(self._intervals)[(len(self._intervals) - 1) // 2]
        self._last, self._due = now, max(self._due, now - self._shortest / 4) + self._shortest
