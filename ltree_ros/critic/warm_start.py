"""Where the fitting of a model begins: afresh, or from the last model in the new units."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, as_columns
from ltree_ros.critic.model import Model, inputs_of
from ltree_ros.critic.network import Network
from ltree_ros.critic.outcome import END, FINAL
from ltree_ros.critic.rescaling import Rescaling
from ltree_ros.critic.transitions import Transitions

NARROW, WIDE, WIDE_FROM = 64, 128, 20  # the networks' widths, and the decisions that need more
FIRST_ODDS = -3.0  # of an end
FIRST_ERROR, NEWEST_SHARE = 0.25, 0.3  # of the running mean of the errors


class Earlier(NamedTuple):
    """The last model; the steps since, between its states; and how those become the new states."""

    model: Model
    unseen: Transitions
    rescaling: Rescaling
    relevance: Array  # of its components, 1 in the mean: an idle reading's errors do not count


class Part(NamedTuple):
    """A network, and the evidence for its share in a blend."""

    network: Network
    evidence: Array


class Start(NamedTuple):
    dynamics: Part
    outcome: Part
    potential: Part
    errors: Array
    usual_errors: Array


def width_for(decision_size: int) -> int:
    return WIDE if decision_size >= WIDE_FROM else NARROW


def fresh(states: int, responses: int, rng: np.random.Generator) -> Start:
    """The quadratic counts alone for the changes until the network has shown its worth."""
    size, doubted = states + responses, np.array([[0], [1e-3]])
    outcome = Network.fresh(size + states, NARROW, 4, rng)
    return Start(
        Part(Network.fresh(size, width_for(size), states, rng), doubted.repeat(states, axis=1)),
        Part(
            outcome.converted(None, np.eye(4), FIRST_ODDS * np.eye(4)[END]),
            1e-3 * np.array([[0.5, 0.5, 1, 1], [1, 1, 1, 1]]),
        ),
        Part(Network.fresh(states, NARROW, 2, rng), doubted),
        *np.full((2, 2), FIRST_ERROR),
    )


def carried(earlier: Earlier, strides: Array, unit: float) -> Start:
    """The last networks in the new units, and how well the last model foresaw the new steps."""
    last, unseen, rescaling, relevance = earlier
    dynamics, outcome, ended = last.dynamics, last.outcome, unseen.terminated
    decisions, given = (
        as_columns(each).clip(-1e3, 1e3) for each in inputs_of(unseen, last.strides)
    )
    changes, rewards = given[-len(last.strides) :], (unseen.rewards / last.unit).clip(-1e3, 1e3)
    evidence = outcome.general.judged(given, rewards, np.array([~ended, ended, ended, ended]))
    evidence[:, END:] = 1  # the quadratic has no say in those
    guesses = outcome.forward(given)[0][ended * FINAL, np.arange(len(ended))]
    misses = dynamics(decisions) - changes, guesses - rewards
    squares = [np.mean(miss.clip(-2, 2) ** 2, axis=-1, dtype=float) for miss in misses]
    errors = np.array([np.mean(relevance * squares[0]), squares[1]])

    to_old, ratio = rescaling.to_old, min(last.unit / unit, 1e3)
    to_decision, to_given = _to_old_inputs(to_old, unseen.responses.shape[1], last.strides, strides)
    to_change = rescaling.to_new * last.strides / strides[:, None]
    return Start(
        Part(
            dynamics.network.converted(to_decision, to_change),
            rescaling.of_components(dynamics.judged(decisions, changes)),
        ),
        Part(outcome.general.network.converted(to_given, np.diag([ratio, ratio, 1, 1])), evidence),
        Part(
            outcome.potential.converted(to_old, ratio * np.eye(2)),
            outcome.judged(given, rewards, ~ended),
        ),
        errors,
        last.usual_errors + NEWEST_SHARE * (errors - last.usual_errors),
    )


def _to_old_inputs(
    to_old: Array, responses: int, old_strides: Array, strides: Array
) -> tuple[Array, Array]:
    """The maps from the new inputs of the dynamics, and of the outcome, each with a 1."""
    old, new = len(old_strides), len(strides)
    decided = np.zeros((old + responses, new + responses + 1))
    decided[:old, :new], decided[:old, -1] = to_old[:, :-1], to_old[:, -1]
    decided[old:, new:-1] = np.eye(responses)
    given = np.insert(np.pad(decided, ((0, old), (0, 0))), [-1] * new, 0, axis=1)
    given[-old:, -1 - new : -1] = to_old[:, :-1] * strides / old_strides[:, None]
    return decided, given
