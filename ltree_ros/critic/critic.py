"""The model and the value, and how far ahead each of them looks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic.model import Model, can_move, strides_of
from ltree_ros.critic.network import Network
from ltree_ros.critic.outcome import FINAL, ONWARD
from ltree_ros.critic.transitions import Transitions

LONGEST_TIME_SCALE = 30.0  # steps
HORIZON, EPISODE_SHARE = 10.0, 1 / 3  # in time scales; and at most, of an episode that is cut short
DEPTH, HORIZON_SHARE = 4.0, 0.4  # steps imagined at a time scale of 1; and at most, of the horizon
VALUE_UNIT = 0.3  # of the value network: so many units of reward, earned at every step


@dataclass(frozen=True, eq=False)
class Critic:
    """Rewards and values are in the model's unit."""

    model: Model
    value: Network
    discount: float
    time_scale: float  # steps in which the state moves by its own spread
    relevance: Array  # how much each component of the state matters to the returns
    doubt: float = 0.0  # what the model's usual miss in one step is worth

    @property
    def depth(self) -> float:
        """Steps to imagine. The model's errors add up like a random walk, hence the root."""
        return max(
            min(DEPTH * math.sqrt(self.time_scale), HORIZON_SHARE / (1 - self.discount)), 1.0
        )

    @property
    def value_unit(self) -> Single:
        return Single(VALUE_UNIT / (1 - self.discount))

    def values(self, states: Array) -> Array:
        """One state a column."""
        return self.bounded(self.value(states)[0])

    def doubting(self, arrivals: Array, residuals: Array) -> Critic:
        """With the doubt that these steps, one a row, give."""
        foreseen = arrivals - residuals * self.model.strides
        misses = self.values(as_columns(arrivals)) - self.values(as_columns(foreseen))
        return replace(self, doubt=float(abs(misses).mean()))

    def bounded(self, outputs: Array) -> Array:
        """The value network's outputs as values, within what the rewards allow."""
        lows, highs = self.model.limits.tolist()
        bonus, fading = self.model.curiosity, 1 - self.discount
        least = min(lows[ONWARD] - bonus - float(self.model.caution.sum()), 0) / fading + min(
            lows[FINAL], 0
        )
        most = max(highs[ONWARD] + bonus, 0) / fading + max(highs[FINAL], 0)
        return np.asarray(np.minimum(np.maximum(outputs * self.value_unit, least), most))


def measure_time(steps: Transitions, least_horizon: float) -> tuple[float, float]:
    """The discount and the time scale. Both follow the control rate, which nobody has to state."""
    strides = strides_of(steps).astype(float)
    moves = can_move(strides)
    variances = steps.states.var(axis=0)[moves] + 1e-12  # unequal only along a projection's axes
    logs = np.log((np.sqrt(variances) / strides[moves]).clip(1, LONGEST_TIME_SCALE))
    time_scale = math.exp(np.average(logs, weights=variances)) if moves.any() else 1.0
    cuts = (~steps.is_followed & ~steps.terminated)[:-1].sum()
    horizon = min(HORIZON * time_scale, EPISODE_SHARE * len(steps.sources) / (cuts + 1e-9))
    return math.exp(-1 / min(max(least_horizon, horizon), 1e4)), time_scale
