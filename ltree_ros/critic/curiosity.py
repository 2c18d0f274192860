"""Two priors for what the rewards have not yet shown: seek rare states, and keep from falls."""

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.critic.rescaling import affine, least_squares

TELLING, TELLING_STEPS = 0.25, 100  # after so many rewards stand out so far, curiosity has halved
FEW_ENDS = 2  # and so it has after this many ends
LEAST_CURIOSITY = 0.01
NEIGHBOUR, MOST_NEIGHBOURS, PIECE = 3, 1000, 1000
CAUTION = 3.0  # the cost of a state just like a fall, in what a fall loses at each later step
CAUTIOUS_STEPS = 2000  # after which caution has halved, unless the reward is flat
FLAT = 0.1  # the spread of such a reward, in its unit
UNTRIED = 0.3  # share of the caution for ways to fall that have not been seen


def curiosity(rewards: Array, responses: Array, ended: Array) -> float:
    """What a unit of rarity earns: from 1, while the rewards only charge for effort, to 0."""
    effort = affine(responses**2)
    misses = rewards - effort @ least_squares(effort, rewards)
    telling = np.minimum(((misses - np.median(misses)) / TELLING) ** 2, 1).sum()
    weight = 0.5 ** ((telling / TELLING_STEPS) ** 2) / (1 + (ended.sum() / FEW_ENDS) ** 2)
    return float(weight) if weight > LEAST_CURIOSITY else 0.0


def rarity(states: Array, rng: np.random.Generator) -> Array:
    """How far each state lies from its neighbours, on a logarithmic scale about 0."""
    others = states[rng.permutation(len(states))[: min(len(states) // 3 + 1, MOST_NEIGHBOURS)]]
    rank, lengths = min(NEIGHBOUR, len(others) - 1), (others**2).sum(axis=1)
    squares = [
        np.partition(lengths - 2 * piece @ others.T, rank)[:, rank] + (piece**2).sum(axis=1)
        for piece in np.array_split(states, 1 + len(states) // PIECE)
    ]
    gaps = np.sqrt(np.concatenate(squares).clip(1e-6))
    scores = np.log1p(gaps / np.median(gaps))
    return np.asarray(scores - scores.mean())


def caution(arrivals: Array, rewards: Array, ended: Array, discount: float) -> Array:
    """The cost of each component's square. It is high for those that were far out at the falls.

    A fall is an end that pays nothing special, and forgoes reward. The few that a robot can
    afford are too few to learn their edge from, and a reward that only pays for lasting is
    silent until then.
    """
    onward = rewards[~ended]
    if not len(onward) or not (is_fall := ended & (rewards <= onward.max())).any():
        return np.zeros(arrivals.shape[1])
    loss = max(onward.mean() - (1 - discount) * rewards[is_fall].mean(), 0)
    doubt = max(1 / (1 + (onward.std() / FLAT) ** 2), 1 / (1 + len(rewards) / CAUTIOUS_STEPS))
    squares = (arrivals[is_fall] ** 2).mean(axis=0)
    weights = (squares - 1).clip(0)
    weights += UNTRIED * weights.mean()
    return np.asarray(CAUTION * loss * doubt * weights / (weights @ squares + 1))
