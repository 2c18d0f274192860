"""Assigns unstamped rewards to the steps that earned them."""

import math
from collections import deque

from ltree_ros.agent import Ending, Step

GRACE = 0.25  # s that an episode's last reward may take
MOST_WAITING = 100_000


class RewardAssigner:
    """A reward goes to the step whose end is nearest to it, after subtracting `delay`.

    So a step can be settled only once the middle of the next one has passed. A step's rewards add
    up, unless `is_oversampled`: then dense ones come with each reading, and their mean is taken.
    """

    def __init__(self, delay: float, sparse: bool) -> None:
        self._delay, self._sparse, self.is_oversampled = delay, sparse, False
        self._steps: deque[tuple[float, Step]] = deque()  # with the time at which each ended
        self._rewards: deque[tuple[float, float]] = deque(maxlen=MOST_WAITING)

    def add_step(self, ended: float, step: Step) -> None:
        self._steps.append((ended, step))

    def add_reward(self, reward: float, now: float) -> None:
        self._rewards.append((now - self._delay, reward))

    def end_episode(self, ending: Ending) -> None:
        """Make the latest step the last of its episode, unless it already is."""
        if self._steps and self._steps[-1][1].ending == Ending.NONE:
            self._steps[-1][1].ending = ending

    def discard_since(self, time: float) -> None:
        """Drop the waiting steps that ended then or later."""
        while self._steps and self._steps[-1][0] >= time:
            self._steps.pop()
        self.end_episode(Ending.TRUNCATED)

    def settle(self, now: float, until: float = math.inf) -> list[Step]:
        """The steps that ended before `until`, and whose rewards are complete by `now`."""
        settled = []
        while self._steps and self._steps[0][0] < until:
            is_last = len(self._steps) == 1 and self._steps[0][1].ending == Ending.NONE
            if is_last or now - self._delay < self._closing_time():
                break
            settled.append(self._assign(now))
        return settled

    def flush(self, now: float) -> list[Step]:
        """All steps, whether or not their rewards are complete."""
        settled = [self._assign(now) for _ in range(len(self._steps))]
        self._rewards.clear()
        return settled

    def _closing_time(self) -> float:
        """After it, a reward no longer belongs to the oldest step."""
        ended, step = self._steps[0]
        closes = ended + max(step.duration / 2, GRACE * (step.ending == Ending.TERMINATED))
        if len(self._steps) == 1:
            return closes
        middle = self._steps[1][0] - self._steps[1][1].duration / 2
        return middle if step.ending == Ending.NONE else min(closes, middle)

    def _assign(self, now: float) -> Step:
        closes, (ended, step) = self._closing_time(), self._steps.popleft()
        opens, earned = ended - step.duration / 2, []
        while self._rewards and self._rewards[0][0] <= closes:
            time, reward = self._rewards.popleft()
            earned += [reward] * (time > opens)
        if self._sparse:
            step.reward = sum(earned) if earned or now - self._delay >= closes else math.nan
        elif not earned:
            step.reward = math.nan
        elif self.is_oversampled:
            # An episode's last window is longer than a step, and its bonus must not be thinned.
            span = (closes - opens) / step.duration if step.ending == Ending.TERMINATED else 1.0
            step.reward = sum(earned) / len(earned) * span
        else:
            step.reward = sum(earned)
        step.reward = float(step.reward)
        return step
