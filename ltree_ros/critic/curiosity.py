"""What to make of rare states, while the reward is too flat to say anything of them."""

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.critic.forms import affine, least_squares

TELLING_STEPS = 100  # with rewards that stand out, after which curiosity has halved
FEW_ENDS = 2
CAUTION = 0.075  # times what an end loses each step
FLAT = 0.1  # the spread of rewards, in their unit, at which caution has halved
CAUTIOUS_STEPS = 1000
LEAST_WEIGHT = 0.01
NEIGHBOUR, MOST_NEIGHBOURS, PIECE = 3, 1000, 1000


def curiosity(rewards: Array, responses: Array, ended: Array, discount: float) -> float:
    """What a unit of rarity earns, in units of reward.

    That is up to 1 while nothing has paid, so a sparse reward is sought. It is negative where
    only lasting pays: such a reward is silent until the fall, and rare states lead to falls.
    """
    weight = _silence(rewards, responses) / (1 + (ended.sum() / FEW_ENDS) ** 2)
    if ended.any() and not ended.all():
        onward = rewards[~ended]
        loss = max(onward.mean() - (1 - discount) * rewards[ended].mean(), 0)
        doubt = max(1 / (1 + (onward.std() / FLAT) ** 2), 1 / (1 + len(rewards) / CAUTIOUS_STEPS))
        weight = weight * (not loss) - CAUTION * loss * doubt
    return float(weight) if abs(weight) > LEAST_WEIGHT else 0.0


def _silence(rewards: Array, responses: Array) -> float:
    """From 1, where the rewards only charge for effort, to 0, where many tell steps apart."""
    effort = affine(responses**2)
    misses = rewards - effort @ least_squares(effort, rewards)
    squares = (misses - np.median(misses)) ** 2
    # Kish's effective count. The floor keeps rounding errors from counting.
    telling = squares.sum() ** 2 / (squares @ squares + 1e-6 * (rewards**4).mean() + 1e-12)
    return float(1 / (1 + (telling / TELLING_STEPS) ** 2))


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


def straying(states: Array) -> Array:
    squares = ((states - np.median(states, axis=0)) ** 2).mean(axis=1)
    return squares.clip(max=9)
