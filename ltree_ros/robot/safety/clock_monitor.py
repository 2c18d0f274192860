"""Whether time passes as it should."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator

from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.stamps import Clock
from ltree_ros.robot.sensors.topic_input import TopicInput

MISSED_TICKS = 2.5
LOCKSTEP_TIMEOUT = 30.0  # s
BLACKOUT = 1.0  # s without a callback, in a process that has several a second
CATCHING_UP = 0.5  # s for which old messages may then still be coming
NO_CLOCK = "use_sim_time is set, but nothing has come on /clock; start the simulator, or unset it"
STALLED = "/clock has stalled; check the simulator and its bridge"
TOO_FAST = "the stamps run faster than real time, as a simulator's do; set `use_sim_time: true`"
SUSPENDED = "this process was suspended, or starved of CPU; it waits for fresh readings"


class ClockMonitor:
    """A simulator may run at any speed, so a stall is judged by its own recent ticks."""

    def __init__(self, clock: Clock, trigger: TopicInput, is_lockstep: bool) -> None:
        self._clock, self._trigger, self._is_lockstep = clock, trigger, is_lockstep
        self._now = self._steady = math.nan
        self._ticked_at = self._woke_at = -math.inf
        self._ticks: deque[float] = deque(maxlen=3)  # steady seconds between the clock's advances

    def note(self, steady: float) -> None:
        """Call it often, with a time that neither stalls nor jumps."""
        if steady - self._steady > BLACKOUT and not self._clock.is_simulated:
            self._woke_at = steady
        self._steady = steady
        if self._clock.now != self._now:
            if self._now > 0:
                self._ticks.append(steady - self._ticked_at)
            self._now, self._ticked_at = self._clock.now, steady

    @property
    def is_stalled(self) -> bool:
        return self._steady - self._ticked_at > self._patience()

    def problems(self) -> Iterator[Problem]:
        clock = self._clock
        if not clock.is_simulated:
            if self._steady - self._woke_at < CATCHING_UP:
                yield Problem(SUSPENDED)
            for source in self._trigger.sources.values():
                if source.stamps.is_too_fast(clock):
                    yield Problem(TOO_FAST, since=clock.now - 1)
                    break
        elif self._now == 0:
            yield Problem(NO_CLOCK)
        elif self.is_stalled:
            yield Problem(STALLED)

    def _patience(self) -> float:
        if self._is_lockstep:
            return LOCKSTEP_TIMEOUT
        usual = sorted(self._ticks)[(len(self._ticks) - 1) // 2] if self._ticks else 0.0
        return max(self._trigger.timeout, MISSED_TICKS * usual)
