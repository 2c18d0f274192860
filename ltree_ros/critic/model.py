"""The thesis's p(s, r, s′): where a response leads, what that earns, and whether it is the end."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic.curiosity import caution, curiosity, rarity
from ltree_ros.critic.network import Examples, Network, schedule
from ltree_ros.critic.polynomial import Polynomial
from ltree_ros.critic.predictor import Predictor
from ltree_ros.critic.rescaling import Rescaling
from ltree_ros.critic.transitions import Transitions

# The outcomes: the reward if the episode goes on, and if it ends; whether it does; the rarity.
ONWARD, FINAL, END, RARITY = range(4)
NARROW, WIDE, WIDE_FROM = 64, 128, 20  # the networks' widths, and the decisions that need more
UPDATES, BATCH = 1.5, 128  # of each network, for a step's worth of effort
DYNAMICS_RATE, OUTCOME_RATE = 5e-3, 0.013  # the second is for one input, and falls with more
# Weight decay is a prior, so it counts for less as steps are gathered.
LEAST_DECAY, DYNAMICS_DECAY = 0.04, 500.0
OUTCOME_DECAY, DECAY_PER_ERROR = 2.0, 25.0  # for each input; less where the reward is foreseen
FIRST_ODDS = -3.0  # of an end
FINAL_EMPHASIS, RARITY_EMPHASIS = 3.0, 0.3
LEAST_STRIDE, WILDEST_CHANGE = 1e-4, 6.0
BLUR = 4.0  # times the residuals
FIRST_ERROR, NEWEST_SHARE = 0.25, 0.3  # of the running mean of the errors
MARGIN = 0.5  # spreads by which an imagined state may lie beyond all that were seen


@dataclass(frozen=True, eq=False)
class Model:
    dynamics: Predictor  # from a decision to its state's change, in strides
    outcome: Predictor  # from the arrival, the response and that change to the outcomes
    strides: Array  # the root mean square of each component's change in one step
    box: Array  # the least and the most of each component
    limits: Array  # and of each outcome
    unit: float  # of the rewards
    curiosity: float  # what a unit of rarity earns
    caution: Array  # what the square of each component costs
    errors: Array  # mean squares, of the changes and the reward, on steps not yet learned from
    usual_errors: Array  # their running mean over the regrowths


class Earlier(NamedTuple):
    """The last model; the steps since, between its states; and how those become the new states."""

    model: Model
    unseen: Transitions
    rescaling: Rescaling
    relevance: Array  # of its components, 1 in the mean: an idle reading's errors do not count


class _Start(NamedTuple):
    networks: tuple[Network, Network]
    evidence: tuple[Array, Array]
    errors: Array
    usual_errors: Array


def width_for(decision_size: int) -> int:
    return WIDE if decision_size >= WIDE_FROM else NARROW


def strides_of(steps: Transitions) -> Array:
    changes = steps.states[steps.arrivals] - steps.states[steps.sources]
    return np.asarray(np.sqrt((changes**2).mean(axis=0)) + LEAST_STRIDE, Single)


def fit_model(
    steps: Transitions,
    emphasis: Array,
    earlier: Earlier | None,
    discount: float,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Model, Array]:
    """The model, and the part of each step's change that it misses.

    `emphasis` says how often to draw each step.
    """
    strides, unit, ended = strides_of(steps), _unit(steps), steps.terminated
    size, rewards = len(strides), steps.rewards / unit
    decisions, given = _inputs(steps, strides)
    arrivals, changes = given[:, :size], given[:, -size:].copy()
    responses = range(size, decisions.shape[1])
    start = _carried(earlier, strides, unit) if earlier else _fresh(size, len(responses), rng)
    rates = schedule(int(UPDATES * effort) + 1, 1.0)

    def draw(odds: Array) -> Array:
        return rng.choice(len(odds), (len(rates), BATCH), p=odds / odds.sum())

    motions = Examples(decisions, changes, np.ones_like(changes))
    decay = LEAST_DECAY + DYNAMICS_DECAY / len(rewards)
    start.networks[0].fit(motions, draw(emphasis), DYNAMICS_RATE * rates, decay)
    laws = Polynomial.fit(decisions, changes.clip(-WILDEST_CHANGE, WILDEST_CHANGE), responses)
    dynamics = Predictor(start.networks[0], laws, start.evidence[0])

    residuals = np.ascontiguousarray(changes - dynamics(as_columns(decisions)).T)
    # Changes that cannot be foreseen are blurred, so that the response gets the credit for them.
    # But where a state does not persist, its change is needed to tell what it was.
    given[:, -size:] += BLUR * (1 - strides).clip(0) * rng.permuted(residuals, axis=0)

    bonus = curiosity(rewards, steps.responses, ended)
    rarities = rarity(arrivals, rng) if bonus else np.zeros(len(rewards))
    targets = np.column_stack([rewards, rewards, ended, rarities]).astype(Single)
    weights = _weights(ended) * [1, 1, ended.any(), RARITY_EMPHASIS * bool(bonus)]
    odds = emphasis * _priorities(start.networks[1], Examples(given, targets, weights))
    # Only half of that bias is undone, so a rare reward or end counts for more than its share.
    outcomes = Examples(
        given, targets, (weights / np.sqrt(odds / odds.mean())[:, None]).astype(Single)
    )
    prior = given.shape[1] * (OUTCOME_DECAY + DECAY_PER_ERROR * start.usual_errors[1])
    decay, rate = LEAST_DECAY + prior / len(rewards), OUTCOME_RATE / given.shape[1] ** 0.25
    start.networks[1].fit(outcomes, draw(odds), rate * rates, decay, END)
    kinds = {kind: rows for kind, rows in ((ONWARD, ~ended), (FINAL, ended)) if rows.any()}
    laws = Polynomial.stacked(
        {
            k: Polynomial.fit(given[rows], rewards[rows, None], responses)
            for k, rows in kinds.items()
        }
    )

    limits = np.array([[0, 0, 0, rarities.min()], [0, 0, ended.any(), rarities.max()]], Single)
    for kind, rows in kinds.items():
        limits[:, kind] = rewards[rows].min(), rewards[rows].max()
    box = np.array([arrivals.min(axis=0) - MARGIN, arrivals.max(axis=0) + MARGIN], Single)
    outcome = Predictor(start.networks[1], laws, start.evidence[1])
    costs = caution(arrivals, rewards, ended, discount).astype(Single)
    model = Model(dynamics, outcome, strides, box, limits, unit, bonus, costs, *start[2:])
    return model, residuals


def _inputs(steps: Transitions, strides: Array) -> tuple[Array, Array]:
    """Those of the dynamics, and of the outcome: a step a row."""
    states, arrivals = steps.states[steps.sources], steps.states[steps.arrivals]
    given = np.hstack([arrivals, steps.responses, (arrivals - states) / strides])
    return np.hstack([states, steps.responses]).astype(Single), given.astype(Single)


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


def _fresh(states: int, responses: int, rng: np.random.Generator) -> _Start:
    """The quadratic counts alone for the changes until the network has shown its worth."""
    size = states + responses
    outcome = Network.fresh(size + states, NARROW, 4, rng)
    return _Start(
        (
            Network.fresh(size, width_for(size), states, rng),
            outcome.converted(None, np.eye(4), FIRST_ODDS * np.eye(4)[END]),
        ),
        (np.outer([0, 1e-3], np.ones(states)), 1e-3 * np.array([[0.5, 0.5, 1, 1], [1, 1, 1, 1]])),
        *np.full((2, 2), FIRST_ERROR),
    )


def _carried(earlier: Earlier, strides: Array, unit: float) -> _Start:
    """The last networks in the new units, and how well the last model foresaw the new steps."""
    last, unseen, rescaling, relevance = earlier
    size, ended = len(last.strides), unseen.terminated
    decisions, given = (as_columns(each).clip(-1e3, 1e3) for each in _inputs(unseen, last.strides))
    changes = given[-size:]
    rewards = np.tile((unseen.rewards / last.unit).clip(-1e3, 1e3), (4, 1))
    evidence = last.outcome.judged(given, rewards, np.array([~ended, ended, ended, ended]))
    evidence[:, END:] = 1  # the quadratic has no say in those
    guesses = last.outcome(given)[ended * FINAL, np.arange(len(ended))]
    misses = last.dynamics(decisions) - changes, guesses - rewards[0]

    new, to_old = len(strides), rescaling.to_old
    decided = np.zeros((len(decisions), len(decisions) - size + new + 1))
    decided[:size, :new], decided[:size, -1] = to_old[:, :-1], to_old[:, -1]
    decided[size:, new:-1] = np.eye(len(decisions) - size)
    inputs = np.insert(np.pad(decided, ((0, size), (0, 0))), [-1] * new, 0, axis=1)
    inputs[-size:, -1 - new : -1] = to_old[:, :-1] * strides / last.strides[:, None]
    squares = [np.mean(miss.clip(-2, 2) ** 2, axis=-1, dtype=float) for miss in misses]
    errors = np.array([np.mean(relevance * squares[0]), squares[1]])
    ratio = min(last.unit / unit, 1e3)
    return _Start(
        (
            last.dynamics.network.converted(
                decided, rescaling.to_new * last.strides / strides[:, None]
            ),
            last.outcome.network.converted(inputs, np.diag([ratio, ratio, 1, 1])),
        ),
        (rescaling.of_components(last.dynamics.judged(decisions, changes)), evidence),
        errors,
        last.usual_errors + NEWEST_SHARE * (errors - last.usual_errors),
    )
