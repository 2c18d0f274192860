"""A forest model of what a response does: the thesis's p(s, r, s′), to first order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic.forest import Regression, affine, standardised
from ltree_ros.critic.transitions import Transitions

TREES = 4
LEAF_SIZE = 20
LEAF_BUDGET = 75_000  # leaves times features squared, which is about what fitting them costs
SLOPE_EMPHASIS = 2.0
MOST_ROWS = 3000
PREDICTABLE = 0.1  # model error below which a finer model, and leaning on it, pay
FINE_LEAF_BUDGET, FINE_MOST_ROWS = 300_000, 10_000
JUMPY_RIDGE = 10.0
RIDGE = 400.0  # at a model error of 1
MOST_PRODUCTS = 128  # stimulus × response features


class Jacobians(NamedTuple):
    """How the state's change, and then the reward, move with the state at each step.

    That is the mean over the step's leaves of their weights, summed with the step's factors.
    """

    weights: Array  # (node, output, factor, state)
    leaves: Array  # (tree, step)
    factors: Array  # (step, factor)


@dataclass(frozen=True, eq=False)
class Effects:
    """What the model says of each step."""

    shifts: Array  # (step, response, state): how the next state moves with the response
    jacobians: Jacobians
    reward_terms: Array  # the reward's slopes, then its curvatures
    expected_rewards: Array  # had the episode not ended
    model_error: float  # the share of the states' change that the model cannot explain
    is_jumpy: bool  # states barely persist, as in a bandit or on a grid


def fit_effects(steps: Transitions, model_error: float, rng: np.random.Generator) -> Effects:
    """`model_error` is the last model's; the more there is, the smoother this one is made."""
    states, responses = steps.states[steps.sources], steps.responses
    changes = steps.states[steps.arrivals] - states
    has_products = states.shape[1] * responses.shape[1] <= MOST_PRODUCTS
    bends, tilts = _bends(responses)
    is_fine = model_error < PREDICTABLE
    budget, most_rows = (FINE_LEAF_BUDGET, FINE_MOST_ROWS) if is_fine else (LEAF_BUDGET, MOST_ROWS)
    # A final reward says more of where the step arrived than of its response.
    rows = np.flatnonzero(~steps.terminated | (steps.terminated.mean() > 0.5))
    rows = np.sort(rng.permutation(rows)[:most_rows])
    targets = np.column_stack([changes[rows], steps.rewards[rows]])
    means = targets.mean(axis=0)
    # Cells should also part where the reward's slope changes.
    slopes = (targets - means)[:, -1:] * (responses[rows] - responses[rows].mean(axis=0))
    guide = np.hstack([standardised(targets), SLOPE_EMPHASIS * standardised(slopes)])
    features = _features(states[rows], responses[rows], bends[rows], has_products)
    # Where states jump, the model error says nothing of the reward.
    is_jumpy = bool(changes.var(axis=0).sum() > 0.75 * states.var(axis=0).sum())
    model = Regression(
        states[rows],
        guide,
        features,
        rng,
        trees=TREES,
        leaf_size=max(LEAF_SIZE, len(rows) * features.shape[1] ** 2 / budget),
        ridge=JUMPY_RIDGE if is_jumpy else max(RIDGE * model_error**1.5, 0.3),
    ).fit(targets - means)
    leaves = model.locate(states)
    expected, slopes, curvatures = _expand(model.weights, leaves, states, responses, bends)
    expected += means
    variances = changes.var(axis=0)
    moving = variances > 1e-12
    unexplained = (changes - expected[:, :-1]).var(axis=0)[moving] / variances[moving]
    return Effects(
        shifts=slopes[:, :, :-1],
        jacobians=_jacobians(model.weights, leaves, responses, has_products),
        reward_terms=np.hstack([slopes[:, :, -1] - curvatures * tilts, curvatures]),
        expected_rewards=expected[:, -1],
        model_error=float(min(unexplained.mean(), 1.0)) if moving.any() else 0.0,
        is_jumpy=is_jumpy,
    )


def _bends(responses: Array) -> tuple[Array, Array]:
    """The squares, less their straight-line trends, and the slopes of those trends.

    For a response that stays on one side of zero, its square would steal part of its slope.
    """
    squares, centred = responses**2, responses - responses.mean(axis=0)
    tilts = (squares * centred).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-9)
    return squares - squares.mean(axis=0) - tilts * centred, tilts


def _features(states: Array, responses: Array, bends: Array, has_products: bool) -> Array:
    """1 and the state; for each response, itself and its products with the state; the bends."""
    base = affine(states)
    factors = base if has_products else base[:, :1]
    return np.hstack([base, *(factors * response[:, None] for response in responses.T), bends])


def _jacobians(weights: Array, leaves: Array, responses: Array, has_products: bool) -> Jacobians:
    factors = affine(responses if has_products else responses[:, :0])
    nodes, outputs, _ = weights.shape  # there are as many outputs as `affine` gives a state
    by_factor = weights[:, :, : factors.shape[1] * outputs].reshape(nodes, outputs, -1, outputs)
    return Jacobians(by_factor[..., 1:], leaves, factors)


@kernel
def _expand(
    weights: Array, leaves: Array, states: Array, responses: Array, bends: Array
) -> tuple[Array, Array, Array]:
    """At each step: every output, its slope in each response, and the last output's curvatures."""
    (count, size), (_, outputs, width), base = responses.shape, weights.shape, 1 + states.shape[1]
    block = (width - base - size) // size
    expected, slopes = np.zeros((count, outputs)), np.zeros((count, size, outputs))
    curvatures, factors = np.empty((count, size)), np.ones(base)
    flat, model = weights.reshape(len(weights), -1), np.empty((outputs, width))
    mean = model.reshape(-1)
    for i in range(count):
        for k in range(len(mean)):
            mean[k] = 0.0
        for tree in range(len(leaves)):
            own, share = flat[leaves[tree, i]], 1 / len(leaves)
            for k in range(len(mean)):
                mean[k] += share * own[k]
        for a in range(1, base):
            factors[a] = states[i, a - 1]
        for output in range(outputs):
            total = 0.0
            for a in range(base):
                total += model[output, a] * factors[a]
            for j in range(size):
                slope, first = 0.0, np.uint64(base + j * block)
                for a in range(block):
                    slope += model[output, first + np.uint64(a)] * factors[a]
                slopes[i, j, output] = slope
                total += slope * responses[i, j]
            for j in range(size):
                curvatures[i, j] = model[output, width - size + j]
                total += curvatures[i, j] * bends[i, j]
            expected[i, output] = total
    return expected, slopes, curvatures
