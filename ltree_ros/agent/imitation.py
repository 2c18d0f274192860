"""The thesis's tree: grown from decisions as they were, weighted by their immediate reward."""

from __future__ import annotations

import numpy as np

from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.options import AgentOptions
from ltree_ros.arrays import Array
from ltree_ros.tree import LearningTree
from ltree_ros.tree.learning_tree import RESPONSE_EMPHASIS

LEAF_SIZE, SMOOTHING, MOST_LEAVES = 60, 0.05, 100
SMOOTHING_TRIALS = np.array([0.2, 1, 5, 25])
ROOMY_WIDTH = 10  # states with fewer components are crowded enough for finer leaves
FINEST, FINEST_TAUGHT = 0.4, 0.2  # shares of LEAF_SIZE; a teacher's responses are less noisy


def imitate(
    states: Array,
    responses: Array,
    weights: Array,
    bounds: Bounds,
    options: AgentOptions,
    is_taught: bool,
) -> LearningTree:
    fineness = min(states.shape[1] / ROOMY_WIDTH, 1.0)
    finest = FINEST_TAUGHT if is_taught else FINEST
    leaf_size = max(LEAF_SIZE * max(fineness, finest), len(states) / MOST_LEAVES)
    units = np.ones(states.shape[1] + responses.shape[1])
    half_ranges = (bounds.response_high - bounds.response_low) / 2
    units[states.shape[1] :] /= RESPONSE_EMPHASIS if options.is_scaled else half_ranges

    def grown(smoothing: float, rows: Array | slice) -> LearningTree:
        chosen = options.tree.completed(leaf_size=leaf_size, smoothing=smoothing)
        return LearningTree.grow(states[rows], responses[rows], weights[rows], chosen, units)

    def held_out_error(smoothing: float) -> float:
        misses = grown(smoothing, ~is_held).predict(states[is_held]) - responses[is_held]
        return float(weights[is_held] @ abs(misses).sum(axis=1))

    smoothing = SMOOTHING * fineness**2
    # A few demonstrations can tilt a leaf wildly. Whole stretches are held out, since steps
    # that follow each other are much alike.
    is_held = np.arange(len(states)) * 8 // len(states) % 4 == 3
    if is_taught and weights[is_held].any() and weights[~is_held].any():
        smoothing = min(smoothing * SMOOTHING_TRIALS, key=held_out_error)
    return grown(smoothing, slice(None))


def reinforcement(rewards: Array) -> Array:
    """Rewards from 0 to 1 serve as they are. Others are ranked, and the best count for most."""
    if rewards.min() >= 0 and 0 < rewards.max() <= 1:
        return rewards
    return ranks(rewards) ** 4


def ranks(numbers: Array) -> Array:
    """The share of the numbers that each is no less than."""
    return np.asarray(np.searchsorted(np.sort(numbers), numbers, "right") / len(numbers))
