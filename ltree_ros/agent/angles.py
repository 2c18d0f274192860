"""Finding the readings that are angles, such as a heading or a joint without end stops.

As a plain number, such a reading jumps at ±π or grows without bound, and what was learned in one
turn does not hold in the next.
"""

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.critic.rescaling import least_squares

OTHER_FREQUENCIES = 0.5, 1.5  # which a reading in radians must not suit as well
# The share of a change's variance that only the sine and cosine explain, and what chance adds.
LEAST_GAIN, CHANCE = 0.05, 15.0


def find_angles(stimuli: Array, arrivals: Array, responses: Array, were_angles: Array) -> Array:
    """Whether the changes follow each component's sine and cosine, and not its size.

    One step a row. What was an angle, or jumps by a turn, is one unless the evidence is against it.
    """
    changes = arrivals - stimuli
    spans, jumps = np.ptp(stimuli, axis=0), abs(changes).max(axis=0)
    wraps = (spans <= 2 * np.pi) & (jumps > 1.75 * np.pi)
    changes = np.where(wraps, (changes + np.pi) % (2 * np.pi) - np.pi, changes)
    changes = _standard(changes.clip(*np.quantile(changes, [0.02, 0.98], axis=0)))
    factors = np.column_stack([np.ones(len(stimuli)), _standard(stimuli), _standard(responses)])
    are_angles = np.zeros(stimuli.shape[1], bool)
    for k in np.flatnonzero(spans > np.pi):
        reading, others = stimuli[:, k], np.delete(factors, 1 + k, axis=1)
        rest = changes - others @ least_squares(others, changes)
        waves = [(np.sin(f * reading), np.cos(f * reading)) for f in (1, *OTHER_FREQUENCIES)]
        turn, *rivals = (
            _explained(rest, _standard(np.column_stack(pair)), others)
            for pair in (*waves, (factors[:, 1 + k], factors[:, 1 + k] ** 2))
        )
        gain, loss = (turn - np.max(rivals, axis=0)).max(), (rivals[-1] - turn).max()
        is_likely = were_angles[k] or wraps[k]
        margin = 0 if is_likely else max(loss, 0) + LEAST_GAIN + CHANCE / len(stimuli)
        are_angles[k] = gain > max(loss, 0) + margin
    return are_angles


def _explained(changes: Array, pair: Array, factors: Array) -> Array:
    """For each change, the most of its variance that the pair, times one factor, explains."""
    first, second = (_standard(each[:, None] * factors) for each in pair.T)
    second = _standard(second - first * (first * second).mean(axis=0))
    shares = (first.T @ changes) ** 2 + (second.T @ changes) ** 2
    return np.asarray(shares.max(axis=0) / len(changes) ** 2)


def _standard(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / (centred.std(axis=0) + 1e-9))
