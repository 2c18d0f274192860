"""Value from λ-returns, and advantage read through the model of what responses do.

Asking the model where another response would have led, and the value forest what that is worth,
takes far fewer steps than waiting to see each response's own noisy return.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic import quadratic
from ltree_ros.critic.dynamics import PREDICTABLE, Effects, fit_effects
from ltree_ros.critic.exploration import affordable_noise, is_barren
from ltree_ros.critic.forest import Forest, Regression, affine, standardised
from ltree_ros.critic.gradients import missed_slopes
from ltree_ros.critic.peaks import find_peaks
from ltree_ros.critic.transitions import Transitions

TRACE = 0.6  # λ
LEAST_TREES, MOST_TREES, TREE_ROWS = 6, 16, 32_000
# Leaves and ridge grow with the model error: a predictable world can be fitted finely.
LEAF_SIZE, LEAF_SIZE_PER_ERROR, MOST_LEAVES = 5.0, 50.0, 250
RIDGE, RIDGE_PER_ERROR = 1.0, 200.0
MASTERY_ROWS, MASTERED_RIDGE = 2000, 0.2
ADVANTAGE_TREES, ADVANTAGE_LEAF_PER_ERROR = 16, 30.0
SWEEP_ROWS, LEAST_SWEEPS, MOST_SWEEPS = 16_000, 2, 16
DOUBT = 6.0  # how fast model error erodes the trust in responses that were not taken
# Regrets steepen the values, which raises the regrets. At full strength that runs away, slowly.
MOST_REGRET = 0.65
FIRST_ERROR = 0.1
INERTIA, INERTIA_ROWS = 0.6, 4000
STRAYING_COST = 0.2  # of a step's worth, one spread from the middle in every direction


@dataclass(frozen=True, eq=False)
class Critic:
    value: Forest
    advantage: Forest  # of the coefficients that `quadratic` takes
    model_error: float

    def values(self, states: Array) -> Array:
        return self.value.predict(self.value.locate(states), affine(states))[:, 0]


@dataclass(frozen=True, eq=False)
class CriticFit:
    critic: Critic
    better_responses: Array
    is_quadratic: bool  # else the advantage forest would mislead, and only the tree should answer
    affordable_noise: float
    is_barren: bool  # nothing yet pays better than doing nothing


def fit_critic(
    steps: Transitions,
    discount: float,
    earlier: tuple[Critic, Array] | None,
    rng: np.random.Generator,
) -> CriticFit:
    """`earlier` holds the last critic, to start from, and the states as it would see them."""
    values, model_error = np.zeros(len(steps.states)), FIRST_ERROR
    if earlier:
        values, model_error = earlier[0].values(earlier[1]), earlier[0].model_error
    steps = _steadied(steps, discount)
    effects = fit_effects(steps, model_error, rng)
    value, values, terms = _sweep(steps, effects, discount, values, rng)
    states, size = steps.states[steps.sources], steps.responses.shape[1]
    if effects.model_error < PREDICTABLE and not effects.is_jumpy:  # jumps have no slopes
        terms[:, :size] += missed_slopes(steps, effects, value, discount)
    if earlier:
        # Each forest errs in its own way, so the earlier ones make a larger forest for nothing.
        inertia = INERTIA * min(len(terms) / INERTIA_ROWS, 1) ** 2
        terms += inertia * (earlier[0].advantage.coefficients(earlier[1][steps.sources]) - terms)

    smoother = Regression(
        states,
        standardised(terms[:, :size]),
        None,
        rng,
        trees=ADVANTAGE_TREES,
        leaf_size=max(ADVANTAGE_LEAF_PER_ERROR * effects.model_error, 2, len(states) / 500),
        ridge=1.0,
    )
    advantage = smoother.fit(terms)
    terms = advantage.predict(smoother.leaves, smoother.features)
    peaks = find_peaks(steps, effects, terms, rng)
    return CriticFit(
        Critic(value, advantage, effects.model_error),
        quadratic.climb(terms, steps.responses, 2.0) if peaks is None else peaks,
        is_quadratic=peaks is None,
        affordable_noise=affordable_noise(
            steps, effects, terms, (1 - discount) * values.std(), rng
        ),
        is_barren=is_barren(steps, effects),
    )


def _steadied(steps: Transitions, discount: float) -> Transitions:
    """Where the reward only pays for lasting, straying from the middle is given a cost.

    Such a reward is silent until the fall, so a slow drift toward one would go unchecked.
    """
    onward, final = steps.rewards[~steps.terminated], steps.rewards[steps.terminated]
    if not (len(onward) and len(final)) or onward.min() < onward.max():
        return steps
    worth = max(onward[0] - (1 - discount) * final.max(), 0.0)
    straying = STRAYING_COST * (steps.states[steps.sources] ** 2).mean(axis=1)
    return replace(steps, rewards=steps.rewards - worth * np.minimum(straying, 1))


def _sweep(
    steps: Transitions, effects: Effects, discount: float, values: Array, rng: np.random.Generator
) -> tuple[Forest, Array, Array]:
    """Improve value and advantage in turn. Returns the forest, its values, and advantage terms."""
    sources, arrivals, rewards, ended = (
        steps.sources,
        steps.arrivals,
        steps.rewards,
        steps.terminated,
    )
    model_error, trust = effects.model_error, (1 - effects.model_error) ** DOUBT
    # A predictable world that is well known can be fitted finely, and planned through the model.
    mastery = trust * min(len(sources) / MASTERY_ROWS, 1) ** 2
    carries = discount * TRACE * (1 - mastery / 2) * steps.is_followed
    onward = rewards[~ended] if not ended.all() else np.zeros(1)
    least = min(rewards.min(), onward.min() / (1 - discount))
    most = max(rewards.max(), onward.max() / (1 - discount))
    # A final state is worth its unexpected reward. Seeing that, the value forest can warn
    # of a response that would have ended the episode.
    final_values = (rewards - effects.expected_rewards)[ended] / discount
    known = np.sort(np.concatenate([sources, arrivals[ended]]))
    regrets = np.zeros(len(sources))
    is_floating = not (ended.any() or carries[:-1].all())

    def targets() -> Array:
        errors = rewards + discount * ~ended * values[arrivals] - values[sources] + regrets
        # With no true end to pin it, the common level settles slowly, and more slowly where an
        # episode is cut short. That would read as a reason to avoid such places.
        lift = errors.mean() / (1 - discount) if is_floating else 0.0
        returns, errors = values + lift, errors - (1 - discount) * lift
        returns[sources] += _traced(errors, carries)
        returns[arrivals[ended]] = final_values
        return np.asarray(returns[known])

    features = affine(steps.states)
    regression = Regression(
        steps.states[known],
        targets(),
        features[known],
        rng,
        trees=int(np.clip(TREE_ROWS / len(known), LEAST_TREES, MOST_TREES)),
        leaf_size=max(
            LEAF_SIZE + LEAF_SIZE_PER_ERROR * model_error, len(known) / MOST_LEAVES / (1 + mastery)
        ),
        ridge=max(RIDGE, RIDGE_PER_ERROR * model_error) * MASTERED_RIDGE**mastery,
    )
    forest = regression.fit(targets())
    leaves = forest.locate(steps.states)
    imagined = _imagine(steps.states[arrivals], effects.shifts, steps.responses)
    imagined_leaves, imagined = forest.locate(imagined), affine(imagined)

    for sweep in range(int(np.clip(SWEEP_ROWS / len(sources), LEAST_SWEEPS, MOST_SWEEPS))):
        forest = regression.fit(targets()) if sweep else forest
        values = forest.predict(leaves, features)[:, 0].clip(least, most)
        worth = (
            forest.predict(imagined_leaves, imagined).clip(least, most).reshape(len(sources), -1)
        )
        idle, (less, more) = worth[:, :1], np.hsplit(worth[:, 1:], 2)
        onward_terms = np.hstack([(more - less) / 2, (more + less) / 2 - idle])
        terms = effects.reward_terms + discount * (ended.mean() < 0.5) * onward_terms
        best = quadratic.climb(terms, steps.responses, 2.0)
        regrets = quadratic.scores(terms, best) - quadratic.scores(terms, steps.responses)
        # The best of noisy estimates flatters. Uncentred, that would inflate every value until
        # going on for ever looked better than reaching a goal.
        regrets = (regrets - regrets.mean()) * min(trust, MOST_REGRET)
    return forest, values, terms


def _imagine(arrivals: Array, shifts: Array, responses: Array) -> Array:
    """Where each step would have led with no response, then with each number at -1, then at 1."""
    idle = (arrivals - np.einsum("irs,ir->is", shifts, responses))[:, None]
    return np.concatenate([idle, idle - shifts, idle + shifts], axis=1).reshape(-1, idle.shape[2])


@kernel
def _traced(errors: Array, carries: Array) -> Array:
    for step in range(len(errors) - 2, -1, -1):
        errors[step] += carries[step] * errors[step + 1]
    return errors
