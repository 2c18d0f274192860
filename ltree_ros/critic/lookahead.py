"""Trying other responses than the tree's in the model. A batch holds one state a column."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.imagination import imagine, tally
from ltree_ros.tree.controllers import Controllers

PAIRS, SMALLEST, LARGEST = 15, 0.1, 1.8  # of opposite offsets, and their sizes
HOLD = 2.5  # steps over which an offset fades, at a time scale of 2
# In spreads of one state's scores: the cost of an offset of 1, and the softness of the choice.
OFFSET_COST, SOFTNESS = 1.0, 0.2
DOUBT = 4.0  # scores that differ by less than so many of the model's misses count for little
DISTINCT = 0.7  # distance from the tree's response at which another solution may lie
VALLEY, EQUAL = 1.0, 0.25  # its least depth in units of reward, and the share that peaks may differ
SURE = 2.0  # of the model's misses, beyond that depth, by which a distinct one is surely better
LINE = np.array([0, 0.5, 0.8, 0.9, 1, 1.1, 1.2], Single)  # from the tree's response to the other


def score(critic: Critic, tree: Controllers, states: Array, offsets: Array) -> Array:
    """The imagined returns, (state, candidate), of starting the tree off with fading offsets.

    `offsets` is (response, state, candidate); one state's serve for all.
    """
    depth, shape = round(critic.depth), (len(offsets), states.shape[1], offsets.shape[2])
    hold = HOLD * math.sqrt(critic.time_scale - 1) + 0.1
    fading = np.exp(-np.arange(depth, dtype=Single) / Single(hold))[:, None, None]
    flat = np.broadcast_to(offsets, shape).reshape(len(offsets), -1)
    moments = imagine(critic, tree, states.repeat(shape[2], axis=1), fading * flat)
    returns = tally(critic, moments, critic.values(moments[-1].arrivals))[1][0]
    return np.asarray(returns.reshape(shape[1:]))


def probe(critic: Critic, tree: Controllers, states: Array) -> tuple[Array, Array]:
    """Scores, and their offsets. Those are fixed, so that a frozen response is smooth."""
    offsets = _offsets(tree.gains.shape[1])
    return score(critic, tree, states, offsets), offsets


def best_offsets(critic: Critic, scores: Array, offsets: Array) -> Array:
    """A soft choice for each state, which leaves the tree's response unless another is better."""
    spreads = np.hypot(scores.std(axis=1, keepdims=True), DOUBT * critic.doubt + 1e-6)
    squares = (offsets**2).mean(axis=0)  # their cost levels off, so a wrong side can be left
    worth = scores / spreads - OFFSET_COST * squares / (1 + squares / 2)
    # Two good ways, such as left and right, must not be averaged into a bad one.
    best = offsets[:, 0, worth.argmax(axis=1), None]
    is_opposed = ((offsets * best).mean(axis=0) < 0) & (abs(offsets - best).mean(axis=0) > DISTINCT)
    return _soft_best(np.where(is_opposed, -np.inf, worth), offsets)


def other_solutions(
    critic: Critic, tree: Controllers, states: Array, scores: Array, offsets: Array
) -> tuple[Array, Array, Array]:
    """Peaks that no gradient leads to from the tree's response, given what `probe` found.

    Returns the offset to each state's best one, whether it is as good and lies across a valley,
    and whether it is better.
    """
    responses = tree(states).responses.clip(-1, 1)[:, :, None]
    offsets = (responses + offsets).clip(-1, 1) - responses
    is_distinct = abs(offsets).max(axis=0) > DISTINCT
    best = np.where(is_distinct, scores, -np.inf).argmax(axis=1)
    line = offsets[:, np.arange(len(best)), best, None] * LINE
    heights = score(critic, tree, states, line)
    own, peak = heights[:, 0], heights[:, 2:].max(axis=1)
    valley = np.minimum(own, peak) - heights[:, 1]
    is_parted = is_distinct.any(axis=1) & (valley > VALLEY)
    is_better = is_distinct.any(axis=1) & (peak - own > VALLEY + SURE * critic.doubt)
    is_equal = is_parted & (abs(peak - own) < EQUAL * valley) & ~is_better
    return _soft_best(heights[:, 2:] / VALLEY, line[:, :, 2:]), is_equal, is_better


def _soft_best(scores: Array, offsets: Array) -> Array:
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / SOFTNESS)
    return np.asarray((offsets * weights).sum(axis=2) / weights.sum(axis=1))


@cache
def _offsets(size: int) -> Array:
    directions = np.random.default_rng(0).standard_normal((size, 1, PAIRS))
    sizes = np.geomspace(SMALLEST, LARGEST, PAIRS) / np.sqrt((directions**2).mean(axis=0))
    return np.dstack([np.zeros((size, 1, 2)), sizes * directions, -sizes * directions]).astype(
        Single
    )
