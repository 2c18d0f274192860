"""Moving the tree's leaves along the gradient of imagined returns, and the value along with them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.imagination import backpropagate, imagine, tally
from ltree_ros.critic.network import Examples, Network, schedule
from ltree_ros.tree.controllers import Ascent, Controllers

IMAGINED_STEPS, RUNS = 5.0, 64  # steps of so many runs, for a step's worth of effort
TREE_RATE, VALUE_RATE, VALUE_DECAY = 0.03, 4e-3, 0.05
DOUBT = 0.4
DECAY = 0.05
FITTED, PER_FIT = 0.7, 3.0
FOLLOWING = 0.2  # how fast the value that ends each run follows the one that is being fitted
SPREAD_SHARE, LEAST_SPREAD = 0.3, 0.1  # of imagined responses; it smooths what the gradient sees
# The costs of saturation, effort and jerk, as shares of the usual gradient in a response.
SATURATION, EFFORT, JERK = 0.1, 0.0, 0.3


class Starts(NamedTuple):
    """The remembered steps from which runs are imagined, one a row."""

    states: Array
    residuals: Array  # what the model misses of each one's change
    odds: Array


def improve(
    critic: Critic,
    tree: Controllers,
    starts: Starts,
    effort: float,
    pace: float,
    rng: np.random.Generator,
) -> Array:
    """Change the tree and the critic's value in place. `pace` scales the tree's learning rate.

    Returns how much each component of the state matters to the returns, 1 in the mean.
    """
    count = int(IMAGINED_STEPS * effort / critic.depth) + 1
    rates, target = schedule(count, 1.0), Network(critic.value.shape, critic.value.numbers.copy())
    spreads = np.hypot(SPREAD_SHARE * tree.spreads, LEAST_SPREAD + DOUBT * critic.model.errors[0] ** 0.5).astype(Single)
    ascent, shape = Ascent(tree), (tree.gains.shape[1], RUNS)
    costs, usual, relevance = np.array([SATURATION, EFFORT, JERK]), 0.0, 1e-20
    # Runs of every length up to twice the depth blend the estimates, as λ-returns do.
    lengths = rng.integers(1, int(2 * critic.depth) + 1, count)
    for update, rows in enumerate(rng.choice(len(starts.odds), (count, RUNS), p=starts.odds)):
        states, noise = as_columns(starts.states[rows]), rng.standard_normal((lengths[update], *shape), Single)
        moments = imagine(critic, tree, states, noise, spreads, starts.residuals, rows)
        outputs, tape = target.forward(moments[-1].arrivals)
        weights, returns = tallied = tally(critic, moments, critic.bounded(outputs[0]))
        slopes = target.backward(tape, weights[-1:] * critic.value_unit)
        slopes, size = backpropagate(
            critic, tree, moments, tallied, slopes, usual * costs, ascent.gradient
        )
        ascent.step(TREE_RATE * pace * rates[update], DECAY)
        usual += (size - usual) * max(0.05, 1 / (1 + update))
        relevance = relevance + abs(slopes).sum(axis=1, dtype=float)

        # The value learns from all but each run's last steps, whose returns are mostly itself.
        kept = math.ceil(FITTED * len(moments))
        visited = np.hstack([moment.decisions[: len(states)] for moment in moments[:kept]]).T.copy()
        survival = weights[:kept] / (critic.discount ** np.arange(kept, dtype=Single))[:, None]
        targets = returns[:kept].reshape(-1, 1) / critic.value_unit
        batches = rng.integers(len(visited), size=(math.ceil(kept / PER_FIT), 2 * RUNS))
        examples = Examples(visited, targets, survival.reshape(-1, 1).astype(Single))
        critic.value.fit(examples, batches, np.full(len(batches), VALUE_RATE * rates[update]), VALUE_DECAY)
        target.numbers[0] += Single(FOLLOWING) * (critic.value.numbers[0] - target.numbers[0])
    return np.asarray(relevance / np.mean(relevance))
