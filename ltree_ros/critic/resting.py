"""Coming to rest where moving gains nothing, as an arm should at its target.

A reward is often silent on motion that does no harm, so no gradient would ever stop it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.imagination import imagine, tally
from ltree_ros.critic.model import Model
from ltree_ros.critic.transitions import Transitions
from ltree_ros.tree.controllers import Controllers

# In units of reward a step: how far below the mean rest may pay; a gain that is none; and rewards
# that are alike.
SHORTFALL, TIE, ALIKE = 0.2, 0.025, 0.06
STILLEST = 0.01  # share of the steps


@dataclass(frozen=True, eq=False)
class Rest:
    response: Array  # zero in the user's units, or the nearest to it
    mean_reward: float  # of the remembered steps

    @classmethod
    def of(cls, steps: Transitions, zero: Array, model: Model) -> Rest | None:
        """None unless the steps nearest to rest have paid well. The model alone may misjudge it."""
        rewards, changes = (
            steps.rewards / model.unit,
            steps.states[steps.arrivals] - steps.states[steps.sources],
        )
        motions = abs(steps.responses - zero).mean(axis=1) + abs(changes / model.strides).mean(
            axis=1
        )
        stillest = np.median(rewards[motions <= np.quantile(motions, STILLEST)])
        return cls(zero, float(rewards.mean())) if stillest > rewards.mean() - SHORTFALL else None

    def share(self, critic: Critic, tree: Controllers, state: Array) -> float:
        """From 0 to 1, as resting earns what going on does, now and later. `state` is a column."""
        resting, rest_return = _run(critic, tree.holding(self.response), state)
        if resting[0] < self.mean_reward - SHORTFALL:  # a dead end is no place to stay
            return 0.0
        going, going_return = _run(critic, tree, state)
        gain, difference = (going_return - rest_return) / len(going), abs(going - resting).mean()
        return float(np.clip(2 - max(gain / TIE, difference / ALIKE), 0, 1))


def _run(critic: Critic, tree: Controllers, state: Array) -> tuple[Array, float]:
    """The imagined rewards, and the return."""
    nothing = np.zeros((round(critic.depth), tree.gains.shape[1], 1), Single)
    moments = imagine(critic, tree, state, nothing)
    returns = tally(critic, moments, critic.values(moments[-1].arrivals))[1]
    return np.hstack([moment.rewards for moment in moments]), returns[0, 0]
