"""How old a reading is, going by a stamp that may be on any clock."""

import math
from collections import deque
from typing import Any

PLAUSIBLE = 60.0  # s; a stamp further behind than this is on another clock
SIMULATOR_LEAD = 1.0  # s by which a stamp may be ahead of the latest /clock
RESTART = 5.0  # s; a stamp that goes back further is from a clock that was restarted
CRYSTAL_DRIFT = 2e-4
SIMULATOR_DRIFT = 0.03  # a simulator at "real time" falls behind a little
JITTER = 0.15  # s; more lateness than this is not put down to a simulator's drift
FAST_GAIN = 0.25  # s that a clock gains on ours within a second, to count as too fast


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


class Clock:
    """The times that stamps are compared with.

    Attributes:
        now: The control time: steady, or the simulator's under `use_sim_time`.
        ros_offset: ROS time, less `now`.
        simulator: The latest time on /clock, while it is not followed.
        is_recording: `now` is a recorder's time, which says nothing of a reading's age.
        jumps: How often ROS time has jumped. Each jump voids what was known of other clocks.
    """

    def __init__(self, is_simulated: bool = False) -> None:
        self.is_simulated, self.is_recording = is_simulated, False
        self.now, self.ros_offset, self.simulator = -math.inf, 0.0, math.nan
        self.jumps = 0

    def set(self, now: float, ros_offset: float = 0.0) -> None:
        self.jumps += now < self.now or abs(ros_offset - self.ros_offset) > 0.5
        self.now, self.ros_offset = now, ros_offset

    def read_simulator(self, message: Any, _time: float) -> None:
        self.simulator = seconds(message.clock)


class StampTracker:
    """The stamps of one sender.

    On our own clock, the age is exact. On another, it is how much later a message has come than
    the promptest one, so a delay that was there from the start cannot be seen.
    """

    def __init__(self) -> None:
        self._stamp, self._prompt_offset, self._jumps = math.nan, 0.0, -1
        self._gains: deque[tuple[float, float]] = deque(maxlen=256)

    def age(self, stamp: float, clock: Clock) -> float | None:
        """In seconds; None if the stamp only repeats the last. Zero is no stamp at all."""
        if not stamp:
            return 0.0
        if stamp == self._stamp:
            return None
        step, self._stamp = stamp - self._stamp, stamp
        if clock.is_recording:
            return 0.0
        age = self._age_by_ros_time(clock.now + clock.ros_offset - stamp, step, clock)
        behind = (clock.now if clock.is_simulated else clock.simulator) - stamp
        return max(behind, 0.0) if -SIMULATOR_LEAD <= behind <= PLAUSIBLE else age

    def is_too_fast(self, clock: Clock) -> bool:
        """Whether the sender's clock runs well ahead of ours, as a fast simulator's does."""
        while self._gains and self._gains[0][0] < clock.now - 1:
            self._gains.popleft()
        return len(self._gains) >= 3 and sum(gain for _, gain in self._gains) > FAST_GAIN

    def _age_by_ros_time(self, offset: float, step: float, clock: Clock) -> float:
        prompt, is_ours = self._prompt_offset, 0 <= offset <= PLAUSIBLE
        if self._jumps != clock.jumps or step < (0 if is_ours else -RESTART):
            self._jumps, prompt = clock.jumps, offset
        elif offset >= prompt:
            may_drift = abs(prompt) > PLAUSIBLE and offset - prompt < JITTER
            prompt += max(step, 0.0) * (SIMULATOR_DRIFT if may_drift else CRYSTAL_DRIFT)
        elif prompt - offset > step / 5 and not clock.is_simulated:
            self._gains.append((clock.now, prompt - offset))
        self._prompt_offset = min(prompt, 0.0 if is_ours else offset)
        return offset - self._prompt_offset
