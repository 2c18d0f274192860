"""Mirror images of steps, where the steps show that left and right are alike.

In a mirror, fans of ranges are reversed, and some components and responses change sign. If a change
follows a product of two variables, as a goal's bearing follows turn rate × cosine, then the change
must flip just when the product does. A mirror is a choice of flips that breaks no such law.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ltree_ros.agent.scaling import Scaling
from ltree_ros.arrays import Array
from ltree_ros.critic import Transitions

ENOUGH_ROWS = 5000  # images only fill up to this, so a slightly false mirror does no lasting harm
MOST_VARIABLES, MOST_ROWS, MOST_TERMS, MOST_MIRRORS = 16, 1000, 8, 7
EITHER_SIGN = 0.1  # share of the steps that a component must spend on each side of zero
LEAST_SHARE = 0.01  # of a change's variance, that a law must explain
SURE, BLOCK = 4.0, 5  # standard errors, over blocks of steps, since neighbours err alike
EXPLAINED = 0.5  # share of each component's change; with less, its sign would be a guess
JUMP = 1.5  # times the size that nine changes in ten stay below


def with_images(steps: Transitions, scaling: Scaling) -> Transitions:
    """Images of the newest steps between raw stimuli, if there is a mirror, then all the steps."""
    room = ENOUGH_ROWS - len(steps.sources)
    if room <= 0 or (mirror := find_mirror(steps, scaling)) is None:
        return steps
    newest = steps.only(np.arange(len(steps.sources))[-room:])
    stimuli = newest.states * mirror[0]
    for first, end in scaling.fans[:, :2].astype(int):
        stimuli[:, first:end] = stimuli[:, first:end][:, ::-1]
    return replace(newest, states=stimuli, responses=newest.responses * mirror[1]).then(steps)


def find_mirror(steps: Transitions, scaling: Scaling) -> tuple[Array, Array] | None:
    """The signs that a mirror gives to the stimulus and to the response."""
    size, outline = steps.states.shape[1], scaling.outline()
    features, count = outline.columns[:, 0].astype(int), len(outline.columns)
    is_plain, is_side = features < size, np.isin(features, scaling.sides(size))
    if not is_plain.any() or count + steps.responses.shape[1] > MOST_VARIABLES:
        return None
    steps = steps.only(np.arange(0, len(steps.sources), 1 + len(steps.sources) // MOST_ROWS))
    states, zeros = np.nan_to_num(outline(steps.states)), -outline.columns[:, 1:3].prod(axis=1)
    is_signed = abs((states > zeros).mean(axis=0) - 0.5) < 0.5 - EITHER_SIGN
    is_signed &= ~np.isin(features, scaling.cosines(size))
    states -= zeros * is_signed
    flips = _mirrors(replace(steps, states=states), is_signed, is_plain)
    mirrors = 1.0 - 2 * flips[flips[:, :count][:, is_side].all(axis=1)]
    if not len(mirrors):
        return None
    best, signs = min(mirrors, key=lambda each: _strangeness(states, each[:count])), np.ones(size)
    signs[features[is_plain]] = best[:count][is_plain]
    return signs, best[count:-1]


def _mirrors(steps: Transitions, is_signed: Array, is_plain: Array) -> Array:
    """The lawful choices of flips, one a row: of the state, the response, and a constant."""
    states, count = steps.states[steps.sources], len(is_signed)
    changes = steps.states[steps.arrivals] - states
    jumps = JUMP * np.quantile(abs(changes), 0.9, axis=0)
    targets = np.column_stack([changes.clip(-jumps, jumps), steps.rewards - steps.rewards.mean()])
    variables = np.column_stack([states, steps.responses, np.ones(len(states))])
    flips = _subsets(np.r_[is_signed, [True] * steps.responses.shape[1], False])
    bearings = []
    # The reward keeps its sign, as the constant does.
    for owner, (laws, share) in zip([*range(count), -1], _laws(variables, targets), strict=True):
        for first, second in laws:
            flips = flips[flips[:, owner] == flips[:, first] ^ flips[:, second]]
        is_component = owner >= 0 and is_plain[owner]
        if not len(flips) or (is_component and share < EXPLAINED):
            return flips[:0]
        if is_component and any(owner != cause < count for cause in np.ravel(laws)):
            bearings.append(owner)
    # A variable that can flip by itself is tied to nothing yet.
    if len(flips) > MOST_MIRRORS or (flips.sum(axis=1) == 1).any():
        return flips[:0]
    # Something must flip that is neither a range nor an echo of the response. Otherwise left and
    # right tie, and a habit of turning one way does better.
    return np.asarray(flips[flips[:, bearings].any(axis=1) & flips[:, count:].any(axis=1)])


def _subsets(is_free: Array) -> Array:
    """Every choice of at least one of the free places, one a row."""
    chosen = np.zeros((2 ** is_free.sum() - 1, len(is_free)), bool)
    chosen[:, is_free] = np.arange(1, len(chosen) + 1)[:, None] >> np.arange(is_free.sum()) & 1
    return chosen


def _laws(variables: Array, targets: Array) -> Iterator[tuple[list[Array], float]]:
    """For each target: the pairs of variables whose products it follows, and the share explained.

    Forward selection: the product that explains most is taken out, and then the next.
    """
    pairs = np.transpose(np.triu_indices(variables.shape[1]))
    products = _unit_columns(variables[:, pairs[:, 0]] * variables[:, pairs[:, 1]])
    blocks = np.arange(len(targets)) // BLOCK
    for rest in _unit_columns(targets).T:
        laws, taken, novelties = [], np.empty((0, len(rest))), np.ones(len(pairs))
        for _ in range(MOST_TERMS):
            best = ((rest @ products) ** 2 / (novelties + 1e-6)).argmax()
            new = _unit_columns(products[:, best] - taken @ products[:, best] @ taken)
            evidence = np.bincount(blocks, new * rest)
            if (overlap := evidence.sum()) ** 2 < LEAST_SHARE:
                break
            if abs(overlap) > SURE * np.linalg.norm(evidence):
                laws.append(pairs[best])
            taken, rest = np.vstack([taken, new]), rest - overlap * new
            novelties -= (new @ products) ** 2
        yield laws, float(1 - rest @ rest)


def _unit_columns(columns: Array) -> Array:
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + 1e-300))


def _strangeness(states: Array, signs: Array) -> float:
    """How far the images of the later states lie from the nearest of the earlier ones."""
    earlier, later = np.array_split(states, 2)
    images = later[::3] * signs
    squares = (images**2).sum(axis=1)[:, None] - 2 * images @ earlier.T + (earlier**2).sum(axis=1)
    return float(squares.min(axis=1).mean())
