"""Fitting the model to the remembered steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic import warm_start
from ltree_ros.critic.curiosity import caution, curiosity, rarity
from ltree_ros.critic.model import Model, inputs_of, strides_of
from ltree_ros.critic.network import Examples, Network, schedule
from ltree_ros.critic.outcome import END, FINAL, ONWARD, RARITY, Outcome, share_of
from ltree_ros.critic.polynomial import Polynomial
from ltree_ros.critic.predictor import Predictor
from ltree_ros.critic.transitions import Transitions

UPDATES, BATCH = 1.8, 128  # of each network, for a step's worth of effort
# The outcome's rate is for one input, and falls with more.
DYNAMICS_RATE, OUTCOME_RATE, POTENTIAL_RATE = 5e-3, 0.013, 6e-3
# Weight decay is a prior, so it counts for less as steps are gathered.
LEAST_DECAY, DYNAMICS_DECAY = 0.04, 500.0
OUTCOME_DECAY, DECAY_PER_ERROR = 2.0, 25.0  # for each input; less where the reward is foreseen
FINAL_EMPHASIS, RARITY_EMPHASIS = 3.0, 0.3
IDLE_POTENTIAL = 2  # a potential that is not in use gets one update in so many
WILDEST_CHANGE = 6.0
BLUR = 4.0  # times the residuals
MARGIN = 0.5  # spreads by which an imagined state may lie beyond all that were seen


def fit_model(
    steps: Transitions,
    emphasis: Array,
    earlier: warm_start.Earlier | None,
    discount: float,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Model, Array]:
    """The model, and the part of each step's change that it misses.

    `emphasis` says how often to draw each step.
    """
    strides, unit, ended = strides_of(steps), _unit(steps), steps.terminated
    size, rewards = len(strides), steps.rewards / unit
    decisions, given = inputs_of(steps, strides)
    arrivals, changes = given[:, :size], given[:, -size:].copy()
    start = (
        warm_start.carried(earlier, strides, unit)
        if earlier
        else warm_start.fresh(size, steps.responses.shape[1], rng)
    )
    fit = _Fit(steps, start, emphasis, schedule(int(UPDATES * effort) + 1, 1.0), rng)

    dynamics = fit.dynamics(decisions, changes)
    residuals = np.ascontiguousarray(changes - dynamics(as_columns(decisions)).T)
    # Changes that cannot be foreseen are blurred, so that the response gets the credit for them.
    # But where a state does not persist, its change is needed to tell what it was.
    given[:, -size:] += BLUR * (1 - strides).clip(0) * rng.permuted(residuals, axis=0)

    bonus = curiosity(rewards, steps.responses, ended)
    rarities = rarity(arrivals, rng) if bonus else np.zeros(len(rewards))
    targets = np.column_stack([rewards, rewards, ended, rarities]).astype(Single)
    weights = _weights(ended) * [1, 1, ended.any(), RARITY_EMPHASIS * bool(bonus)]
    outcome = fit.outcome(Examples(given, targets, weights), strides)

    limits = np.array([[0, 0, 0, rarities.min()], [0, 0, ended.any(), rarities.max()]], Single)
    for kind, rows in _kinds(ended).items():
        limits[:, kind] = rewards[rows].min(), rewards[rows].max()
    box = np.array([arrivals.min(axis=0) - MARGIN, arrivals.max(axis=0) + MARGIN], Single)
    costs = caution(arrivals, rewards, ended, discount).astype(Single)
    errors = start.errors, start.usual_errors
    return Model(dynamics, outcome, strides, box, limits, unit, bonus, costs, *errors), residuals


@dataclass
class _Fit:
    """Fits the networks of `start` in place."""

    steps: Transitions
    start: warm_start.Start
    emphasis: Array
    rates: Array
    rng: np.random.Generator

    def dynamics(self, decisions: Array, changes: Array) -> Predictor:
        network, evidence = self.start.dynamics
        examples, batches = Examples(decisions, changes, np.ones_like(changes)), self._draw(1)
        network.fit(examples, batches, DYNAMICS_RATE * self.rates, self._decay(DYNAMICS_DECAY))
        laws = self._laws(decisions, changes.clip(-WILDEST_CHANGE, WILDEST_CHANGE))
        return Predictor(network, laws, evidence)

    def outcome(self, examples: Examples, strides: Array) -> Outcome:
        (network, evidence), (given, targets, weights) = self.start.outcome, examples
        priorities, inputs = _priorities(network, examples), given.shape[1]
        odds = self.emphasis * priorities
        # Only half of that bias is undone, so a rare reward or end counts for more than its share.
        weights = (weights / np.sqrt(odds / odds.mean())[:, None]).astype(Single)
        prior = OUTCOME_DECAY + DECAY_PER_ERROR * self.start.usual_errors[1]
        batches, rates = self._draw(priorities), OUTCOME_RATE / inputs**0.25 * self.rates
        network.fit(
            Examples(given, targets, weights), batches, rates, self._decay(inputs * prior), END
        )
        laws = {
            kind: self._laws(given[rows], targets[rows, kind, None])
            for kind, rows in _kinds(self.steps.terminated).items()
        }

        states, sources, potential = self.steps.states, self.steps.sources, self.start.potential
        rises = np.zeros((2, len(states), 1), Single)
        rises[:, sources, 0] = targets[:, ONWARD], weights[:, ONWARD]
        kept = slice(None, None, 1 if share_of(potential.evidence) else IDLE_POTENTIAL)
        potential.network.fit_rises(
            Examples(states.astype(Single), *rises),
            sources[batches[kept, : BATCH // 2]],
            POTENTIAL_RATE * self.rates[kept],
            self._decay(len(strides) * prior),
        )
        general = Predictor(network, Polynomial.stacked(laws), evidence)
        return Outcome(general, potential.network, strides, potential.evidence)

    def _draw(self, priorities: Array | float) -> Array:
        odds = self.emphasis * priorities
        return self.rng.choice(len(odds), (len(self.rates), BATCH), p=odds / odds.sum())

    def _decay(self, prior: float) -> float:
        return LEAST_DECAY + prior / len(self.emphasis)

    def _laws(self, inputs: Array, targets: Array) -> Polynomial:
        size, responses = self.steps.states.shape[1], self.steps.responses.shape[1]
        return Polynomial.fit(inputs, targets, range(size, size + responses))


def _kinds(ended: Array) -> dict[int, Array]:
    """The steps that show each of the two rewards, if any do."""
    return {kind: rows for kind, rows in ((ONWARD, ~ended), (FINAL, ended)) if rows.any()}


def _unit(steps: Transitions) -> float:
    """A size in which dense, sparse, constant and final rewards are all a few units at most."""
    rewards, ended = steps.rewards, steps.terminated
    usual = rewards[~ended] if ended.mean() < 0.75 else rewards
    sizes = usual.std(), np.ptp(usual) / 4, abs(usual.mean()) / 4, abs(rewards).max() / 20
    return float(max(sizes)) or 1.0


def _weights(ended: Array) -> Array:
    """Each step shows one of the two rewards."""
    final = np.clip(0.1 / max(ended.mean(), 1e-9), 1, FINAL_EMPHASIS)
    return np.column_stack([~ended, final * ended, np.ones((len(ended), 2))])


def _priorities(network: Network, examples: Examples) -> Array:
    """Steps whose outcome is still missed are drawn more often."""
    guesses = network(as_columns(examples.inputs)).T
    guesses[:, END] = (1 + np.tanh(guesses[:, END] / 2)) / 2
    misses = (abs(guesses - examples.targets) * examples.weights)[:, :RARITY].sum(axis=1)
    return np.asarray(1 + misses / (misses.mean() + 1e-9))
