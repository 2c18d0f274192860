"""The thesis's p(s, r, s′): where a response leads, what that earns, and whether it is the end."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.critic.outcome import Outcome
from ltree_ros.critic.predictor import Predictor
from ltree_ros.critic.transitions import Transitions

LEAST_STRIDE = 1e-4


@dataclass(frozen=True, eq=False)
class Model:
    dynamics: Predictor  # from a decision to its state's change, in strides
    outcome: Outcome
    strides: Array  # the root mean square of each component's change in one step
    box: Array  # the least and the most of each component
    limits: Array  # and of each outcome
    unit: float  # of the rewards
    curiosity: float  # what a unit of rarity earns
    caution: Array  # what the square of each component costs
    errors: Array  # mean squares, of the changes and the reward, on steps not yet learned from
    usual_errors: Array  # their running mean over the regrowths


def can_move(strides: Array) -> Array:
    """Which components change within an episode. A target that stays put does not."""
    return np.asarray(strides > 10 * LEAST_STRIDE)


def strides_of(steps: Transitions) -> Array:
    changes = steps.states[steps.arrivals] - steps.states[steps.sources]
    return np.asarray(np.sqrt((changes**2).mean(axis=0)) + LEAST_STRIDE, Single)


def inputs_of(steps: Transitions, strides: Array) -> tuple[Array, Array]:
    """Those of the dynamics, and of the outcome: a step a row."""
    states, arrivals = steps.states[steps.sources], steps.states[steps.arrivals]
    given = np.hstack([arrivals, steps.responses, (arrivals - states) / strides])
    return np.hstack([states, steps.responses]).astype(Single), given.astype(Single)
