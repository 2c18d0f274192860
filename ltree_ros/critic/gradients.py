"""What the value forest's slopes miss, traced back along the steps through the model.

λ-returns do this for values. But a response is chosen by the value's slope, which a forest knows
far less well than its level, and in a predictable world every step says what that slope should be.
"""

import math

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic.dynamics import Effects
from ltree_ros.critic.forest import Forest
from ltree_ros.critic.transitions import Transitions

TRACE = 0.8
MOST_CARRIED = 0.7  # share of an error's length; in an unstable world it would grow at each step


def missed_slopes(steps: Transitions, effects: Effects, value: Forest, discount: float) -> Array:
    """What to add to the advantage's slope in each number of each response."""
    weights, leaves, factors = effects.jacobians
    slopes = value.coefficients(steps.states)[:, 1:]
    errors = _trace_errors(
        np.ascontiguousarray(weights),
        leaves,
        factors,
        slopes[steps.sources],
        slopes[steps.arrivals],
        discount * TRACE * steps.is_followed,
        discount,
    )
    return np.asarray(np.einsum("irs,is->ir", effects.shifts, errors))


@kernel
def _trace_errors(
    weights: Array,
    leaves: Array,
    factors: Array,
    before: Array,
    after: Array,
    carries: Array,
    discount: float,
) -> Array:
    """The discounted error in `after`, the value's slopes where each step arrived."""
    count, size = after.shape
    errors, jacobian, carried = np.zeros((count, size)), np.empty((size + 1, size)), np.empty(size)
    for i in range(count - 1, 0, -1):
        for output in range(size + 1):
            for a in range(size):
                jacobian[output, a] = output == a
            for tree in range(len(leaves)):
                for k in range(factors.shape[1]):
                    row, share = weights[leaves[tree, i], output, k], factors[i, k] / len(leaves)
                    for a in range(size):
                        jacobian[output, a] += share * row[a]
        square = carried_square = 0.0
        for a in range(size):
            due, carried[a] = jacobian[size, a], 0.0
            for b in range(size):
                due += discount * jacobian[b, a] * after[i, b]
                carried[a] += jacobian[b, a] * errors[i, b]
            errors[i - 1, a] = carries[i - 1] * (due - before[i, a])
            square, carried_square = square + errors[i, a] ** 2, carried_square + carried[a] ** 2
        carry = min(carries[i - 1], MOST_CARRIED * math.sqrt(square / (carried_square + 1e-300)))
        for a in range(size):
            errors[i - 1, a] += carry * carried[a]
    return errors
