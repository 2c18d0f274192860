"""What a step earns, and whether it ends the episode.

Many rewards pay for progress: the rise of a potential, such as nearness to a goal (Ng, Harada and
Russell, 1999). A model of that form needs far fewer steps, and never pays for going in circles.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.compiled import kernel
from ltree_ros.critic.network import RISE, Network
from ltree_ros.critic.predictor import Predictor, weighed

# The outcomes: the reward if the episode goes on, and if it ends; whether it does; the rarity.
ONWARD, FINAL, END, RARITY = range(4)
LEAST_SHARE = 0.25  # below which the potential is not worth its time


def share_of(evidence: Array) -> Single:
    """The potential's share in the onward reward."""
    best = (evidence[0, 0] / evidence[1, 0] - LEAST_SHARE) / (1 - 2 * LEAST_SHARE)
    return Single(min(max(best, 0), 1))


@dataclass(frozen=True, eq=False)
class Outcome:
    """A batch holds one step a column: its arrival, its response, and its change in strides."""

    general: Predictor
    potential: Network  # of a state: its potential, and the reward for being there
    strides: Array
    evidence: Array

    @cached_property
    def share(self) -> Single:
        return share_of(self.evidence)

    def forward(self, given: Array) -> tuple[Array, tuple[Array, Array]]:
        """The outcomes, and the tapes that `backward` needs."""
        outcomes, first = self.general.forward(given)
        if not self.share:
            return outcomes, (first, first)
        heights, second = self.potential.forward(_ends(given, self.strides))
        _blend(outcomes[ONWARD], heights, self.share, RISE)
        return outcomes, (first, second)

    def backward(self, given: Array, tapes: tuple[Array, Array], slopes: Array) -> Array:
        """From a gradient in the outcomes, which is used up, to the gradient in the inputs."""
        if not self.share:
            return self.general.backward(given, tapes[0], slopes)
        by_end = self.potential.backward(tapes[1], _by_height(slopes[ONWARD], self.share, RISE))
        return _add_slopes(self.general.backward(given, tapes[0], slopes), by_end, self.strides)

    def judged(self, given: Array, rewards: Array, weights: Array) -> Array:
        """The evidence, with that of steps which neither part has seen."""
        own = np.zeros((1, len(rewards)), Single)
        _blend(own[0], self.potential(_ends(given, self.strides)), Single(1), RISE)
        return weighed(self.evidence, self.general(given)[None, ONWARD], own, rewards, weights)


@kernel
def _ends(given: Array, strides: Array) -> Array:
    """The arrivals, then the states that the steps left."""
    size, count = len(strides), given.shape[1]
    ends, changes = np.empty((size, 2 * count), Single), given[-size:]
    for a in range(size):
        for i in range(count):
            ends[a, i], ends[a, count + i] = given[a, i], given[a, i] - strides[a] * changes[a, i]
    return ends


@kernel
def _blend(rewards: Array, heights: Array, share: Single, rise: Single) -> None:
    for i in range(len(rewards)):
        own = rise * (heights[0, i] - heights[0, len(rewards) + i]) + heights[1, i]
        rewards[i] += share * (own - rewards[i])


@kernel
def _by_height(slopes: Array, share: Single, rise: Single) -> Array:
    """Takes its share out of `slopes`."""
    found = np.zeros((2, 2 * len(slopes)), Single)
    for i in range(len(slopes)):
        taken = share * slopes[i]
        found[0, i], found[0, len(slopes) + i], found[1, i] = rise * taken, -rise * taken, taken
        slopes[i] -= taken
    return found


@kernel
def _add_slopes(by_given: Array, by_end: Array, strides: Array) -> Array:
    size, count = len(strides), by_given.shape[1]
    by_change = by_given[-size:]
    for a in range(size):
        for i in range(count):
            by_given[a, i] += by_end[a, i] + by_end[a, count + i]
            by_change[a, i] -= strides[a] * by_end[a, count + i]
    return by_given
