"""Leaving a stall: a stretch in which the state hardly moves, and the reward is poor.

A smooth policy can settle where no small change pays, as a car does before a wall that it could
back away from. Noise around that policy is undone at once. One response, held, gets out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ltree_ros.agent.policy import Policy
from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic import Critic
from ltree_ros.critic.imagination import imagine
from ltree_ros.critic.model import can_move
from ltree_ros.critic.outcome import ONWARD

PATIENCE, HOLD, RAMP = 4.0, 3.0, 0.5  # in time scales
LEAST_PATIENCE = 10  # steps; fewer are often still by chance
STILL = 0.4  # spreads within which a component has not moved


@dataclass
class StallBreaker:
    """Watches the exploring steps of one episode."""

    anchor: Array  # the stimulus where the state last moved; empty at first
    still_for: int  # steps since then
    held: Array  # a corner of the responses
    left: int  # steps for which it is still held

    @classmethod
    def fresh(cls) -> StallBreaker:
        return cls(np.empty(0), 0, np.empty(0), 0)

    def step(
        self, policy: Policy, stimulus: Array, response: Array, rng: np.random.Generator
    ) -> float:
        """The share, from 0 to 1, that `held` has in place of the policy's `response`."""
        # What can fall is kept still on purpose.
        if (critic := policy.critic) is None or critic.model.caution.any():
            return 0.0
        ramp, length = RAMP * critic.time_scale, math.ceil((HOLD + RAMP) * critic.time_scale)
        state, self.left = policy.state_of(stimulus), max(self.left - 1, 0)
        self.still_for += 1
        if (
            self.left
            or not len(self.anchor)
            or _has_moved(critic, state, policy.state_of(self.anchor))
        ):
            self.anchor, self.still_for = stimulus.copy(), 0
        is_overdue = self.still_for > max(PATIENCE * critic.time_scale, LEAST_PATIENCE)
        if is_overdue and _is_poor(policy, critic, state, response):
            self.held, self.left = rng.choice([-1.0, 1.0], len(response)), length
        return max(min(self.left / ramp, (length + 1 - self.left) / ramp, 1), 0)


def _has_moved(critic: Critic, state: Array, anchor: Array) -> bool:
    """By half of the components that can move. If none can, there is no stall to leave."""
    moves = can_move(critic.model.strides)
    return bool(2 * (abs(state - anchor)[0, moves] > STILL).sum() >= moves.sum())


def _is_poor(policy: Policy, critic: Critic, state: Array, response: Array) -> bool:
    """By the model, since real rewards are noisy, and may come late."""
    tree = policy.controllers.holding(response.clip(-1, 1))
    no_offset = np.zeros((1, len(response), 1), Single)
    reward = imagine(critic, tree, as_columns(state), no_offset)[0].outcomes[ONWARD, 0]
    return bool(reward < policy.exploration.poor_reward)
