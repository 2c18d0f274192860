"""Coming to rest where moving gains nothing, as an arm should at its target.

A reward is often silent on motion that does no harm, so no gradient would ever stop it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.imagination import imagine
from ltree_ros.critic.lookahead import score
from ltree_ros.tree.controllers import Controllers

# In units of reward a step: how far below the mean rest may pay, and a gain that is none.
SHORTFALL, TIE = 0.25, 0.012


@dataclass(frozen=True, eq=False)
class Rest:
    response: Array  # zero in the user's units, or the nearest to it
    mean_reward: float  # of the remembered steps

    def share(self, critic: Critic, tree: Controllers, state: Array, going_on: float) -> float:
        """From 0 to 1, given the imagined return of going on from a state, which is a column."""
        holding = tree.holding(self.response)
        nothing = np.zeros((1, len(self.response), 1), Single)
        reward = imagine(critic, holding, state, nothing)[0].rewards[0]
        if reward < self.mean_reward - SHORTFALL:  # a dead end is no place to stay
            return 0.0
        gain = going_on - score(critic, holding, state, nothing[0, :, None])[0, 0]
        return float(np.clip(2 - gain / (TIE * critic.depth), 0, 1))
