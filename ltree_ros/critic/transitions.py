"""What the critic learns from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array


@dataclass(frozen=True, eq=False)
class Transitions:
    """Steps in the order that they were taken, between states.

    Step i leads from `states[sources[i]]` to the state after it. Responses lie in [-1, 1].
    """

    states: Array
    sources: Array
    responses: Array
    rewards: Array
    terminated: Array

    @property
    def arrivals(self) -> Array:
        return self.sources + 1

    @property
    def is_followed(self) -> Array:
        """Whether the next step begins where each one arrived."""
        return np.append(self.arrivals[:-1] == self.sources[1:], False)

    @property
    def is_first(self) -> Array:
        """Whether each step begins an episode, or follows a break."""
        return np.append(True, ~self.is_followed[:-1])

    def then(self, later: Transitions) -> Transitions:
        return Transitions(
            np.vstack([self.states, later.states]),
            np.append(self.sources, later.sources + len(self.states)),
            np.vstack([self.responses, later.responses]),
            np.append(self.rewards, later.rewards),
            np.append(self.terminated, later.terminated),
        )

    def only(self, chosen: Array) -> Transitions:
        """The chosen steps, and no state that they do not touch."""
        sources, is_used = self.sources[chosen], np.zeros(len(self.states), bool)
        is_used[sources] = is_used[sources + 1] = True
        rest = self.responses[chosen], self.rewards[chosen], self.terminated[chosen]
        return Transitions(self.states[is_used], np.cumsum(is_used)[sources] - 1, *rest)
