"""Better responses where the reward is no parabola: it has a narrow peak, or several."""

from collections.abc import Callable

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.critic import quadratic
from ltree_ros.critic.dynamics import Effects
from ltree_ros.critic.forest import Regression, affine
from ltree_ros.critic.transitions import Transitions

SIGNIFICANT = 0.08  # share of the reward's variance that the response must explain beyond it
TRIAL_ROWS, MOST_ROWS = 1000, 4000
ROAMING = 0.25
INERT = 0.02  # spreads of the state, for a full response
FORESEEABLE = 0.4  # model error below which one step leads into the next; random stimuli give 0.5
STRIDES = (0.3, 0.3, 0.15, 0.15)
CENTRING_STRIDES, SOFTNESS = (0.15, 0.15, 0.15, 0.1, 0.1, 0.1), 0.8
TREES, LEAF_SIZE, RIDGE = 16, 5, 0.3
TOLERANCE = 0.5  # of the reward's spread, within which two peaks are equally good

Landscape = Callable[[Array, Array], Array]


def find_peaks(
    steps: Transitions, effects: Effects, terms: Array, rng: np.random.Generator
) -> Array | None:
    """A peak near each response, or a clearly higher one; None if the parabola will do."""
    states, responses = steps.states[steps.sources], steps.responses
    rows = rng.permutation(np.flatnonzero(~steps.terminated | (steps.terminated.mean() > 0.5)))
    misses, variance = steps.rewards - effects.expected_rewards, steps.rewards[rows].var()
    if len(rows) < 40 or misses[rows].var() <= 2 * SIGNIFICANT * variance:
        return None

    # Held out: does knowing the response explain more of the misses than the state alone does?
    fitted, held = np.array_split(rows[:TRIAL_ROWS], 2)
    errors = [
        (
            misses[held]
            - _fit(states[fitted], given[fitted], misses[fitted], rng)(states[held], given[held])
        ).var()
        for given in (responses, responses[:, :0])
    ]
    if min(errors[1], misses[held].var()) - errors[0] < SIGNIFICANT * variance:
        return None

    fitted = rows[:MOST_ROWS]
    reward = _fit(states[fitted], responses[fitted], steps.rewards[fitted], rng)
    # Where responses barely move the state, differences in value are only seams between leaves.
    onward = (terms - effects.reward_terms) * (abs(effects.shifts).max(axis=2).mean() > INERT)
    tolerance = TOLERANCE * np.sqrt(variance)

    def height_of(candidates: Array) -> Array:
        return np.asarray(reward(states, candidates) + quadratic.scores(onward, candidates))

    def climb(starts: Array, may_leap: bool) -> tuple[Array, Array]:
        peaks, heights = starts.copy(), height_of(starts)
        for stride in STRIDES:
            tries = [(peaks + stride * rng.standard_normal(peaks.shape), 0.0)]
            for candidates, margin in tries + [(rng.permutation(peaks), tolerance)] * may_leap:
                found = height_of(candidates := candidates.clip(-1, 1))
                better = found > heights + margin
                peaks[better], heights[better] = candidates[better], found[better]
        return peaks, heights

    # Some climbs start anywhere, so that a peak that has become rare is found again.
    is_roaming = rng.random((len(states), 1)) < ROAMING
    peaks, heights = climb(
        np.where(is_roaming, rng.uniform(-1, 1, responses.shape), responses), True
    )
    if effects.model_error < FORESEEABLE:
        # Of two equally good ways, keep to the one that the last response was on.
        kept, kept_heights = climb(np.roll(responses, 1, axis=0), False)
        is_kept = np.roll(steps.is_followed, 1) & (kept_heights > heights - tolerance)
        peaks[is_kept] = kept[is_kept]
    # The highest point of a noisy fit lies anywhere on the summit. Its flanks show the middle.
    for stride in CENTRING_STRIDES:
        for step in stride * np.eye(peaks.shape[1]):
            rise = height_of((peaks + step).clip(-1, 1)) - height_of((peaks - step).clip(-1, 1))
            peaks += step * np.tanh(rise / (2 * SOFTNESS * np.sqrt(variance)))[:, None]
    return np.asarray(peaks.clip(-1, 1))


def _fit(states: Array, responses: Array, targets: Array, rng: np.random.Generator) -> Landscape:
    # Repeating the response gives it as many chances of a cut as the state has.
    repeats = max(states.shape[1] // max(responses.shape[1], 1), 1)

    def place(states: Array, responses: Array) -> tuple[Array, Array]:
        points = np.hstack([states, *[2 * responses] * repeats])
        return points, affine(points[:, : states.shape[1] + responses.shape[1]])

    points, features = place(states, responses)
    regression = Regression(
        points, targets, features, rng, trees=TREES, leaf_size=LEAF_SIZE, ridge=RIDGE
    )
    forest = regression.fit(targets - targets.mean())

    def landscape(states: Array, responses: Array) -> Array:
        points, features = place(states, responses)
        return np.asarray(forest.predict(forest.locate(points), features)[:, 0] + targets.mean())

    return landscape
