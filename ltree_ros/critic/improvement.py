"""Moving the leaves along the gradient of imagined returns, and fitting the value to those."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.imagination import Moment, backpropagate, imagine, tally
from ltree_ros.critic.network import Examples, Network, schedule
from ltree_ros.tree.controllers import Ascent, Controllers

IMAGINED_STEPS, RUNS = 5.0, 64  # steps of so many runs, for a step's worth of effort
TREE_RATE, VALUE_RATE = 0.03, 4e-3
FOLLOWING = 0.2  # how fast the value that ends each run follows the one that is being fitted
FITTED, STEPS_PER_FIT = 0.7, 3  # a run's last steps are left out: their returns are mostly value
SPREAD_SHARE, LEAST_SPREAD = 0.3, 0.13  # of imagined responses; it smooths what the gradient sees
SATURATION, LEAST_JERK = 0.15, 0.05  # costs, as shares of the usual gradient in a response
VALUE_DECAY = 0.08

# The more the model misses, the more of the gradient is chance, and the smoother all is made.
# These are at the full error, which is about a lidar's.
FULL_ERROR = 0.22
SPREAD, JERK, TREE_DECAY, VALUE_JITTER = 0.2, 1.0, 0.3, 1.3
DECAY_STEPS = 4000  # after which the leaves' decay, which is a prior, has halved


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
    count, error = int(IMAGINED_STEPS * effort / critic.depth) + 1, critic.model.usual_errors[0]
    doubt = min(error / FULL_ERROR, 1.0)
    # Where states do not persist, as in a bandit, responses should not either.
    persistence = 1 - 1 / critic.time_scale
    roughness, least = persistence * doubt**2, LEAST_SPREAD + SPREAD * (persistence * doubt) ** 0.5
    costs = np.array([SATURATION, persistence * LEAST_JERK + JERK * roughness])
    decay = TREE_DECAY * roughness / (1 + (len(starts.odds) / DECAY_STEPS) ** 2)
    spreads = np.hypot(SPREAD_SHARE * tree.spreads, least).astype(Single)
    ascent, target = Ascent(tree), Network(critic.value.shape, critic.value.numbers.copy())
    batches, usual, relevance = (
        rng.choice(len(starts.odds), (count, RUNS // 2), p=starts.odds),
        0.0,
        np.zeros(starts.states.shape[1]),
    )
    for update, (rows, rate) in enumerate(zip(batches, schedule(count, 1.0), strict=True)):
        # Runs of every length up to twice the depth blend the estimates, as λ-returns do.
        length = rng.integers(1, int(2 * critic.depth) + 1)
        noise = rng.standard_normal((length, tree.gains.shape[1], len(rows)), Single)
        # Each run has a twin with the opposite noise, which cancels most of its share of chance.
        rows, noise = np.tile(rows, 2), np.concatenate([noise, -noise], axis=2)
        states = as_columns(starts.states[rows])
        moments = imagine(critic, tree, states, noise, spreads, starts.residuals, rows)
        outputs, tape = target.forward(moments[-1].arrivals)
        tallied = tally(critic, moments, critic.bounded(outputs[0]))
        slopes = target.backward(tape, tallied[0][-1:] * critic.value_unit)
        slopes, size = backpropagate(
            critic, tree, moments, tallied, slopes, usual * costs, ascent.gradient
        )
        ascent.step(TREE_RATE * pace * rate, decay)
        usual += (size - usual) * max(0.05, 1 / (1 + update))
        relevance += abs(slopes).sum(axis=1, dtype=float) + 1e-20

        _fit_value(critic, moments, tallied, starts.residuals, VALUE_RATE * rate, doubt, rng)
        target.numbers[0] += Single(FOLLOWING) * (critic.value.numbers[0] - target.numbers[0])
    return np.asarray(relevance / np.mean(relevance))


def _fit_value(
    critic: Critic,
    moments: list[Moment],
    tallied: tuple[Array, Array],
    residuals: Array,
    rate: float,
    doubt: float,
    rng: np.random.Generator,
) -> None:
    (weights, returns), strides = tallied, critic.model.strides
    kept = math.ceil(FITTED * len(moments))
    states = np.hstack([moment.decisions[: len(strides)] for moment in moments[:kept]]).T.copy()
    jitter = residuals[rng.integers(len(residuals), size=len(states))]
    states += Single(VALUE_JITTER * doubt) * strides * jitter
    survival = weights[:kept] / critic.discount ** np.arange(kept)[:, None]
    targets = returns[:kept].reshape(-1, 1) / critic.value_unit
    batches = rng.integers(len(states), size=(math.ceil(kept / STEPS_PER_FIT), 2 * RUNS))
    examples = Examples(states, targets, survival.reshape(-1, 1).astype(Single))
    critic.value.fit(examples, batches, np.full(len(batches), rate), VALUE_DECAY)
