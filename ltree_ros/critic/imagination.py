"""Runs of the tree in the model, their returns, and the gradient of those."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.compiled import kernel
from ltree_ros.critic.critic import Critic
from ltree_ros.critic.outcome import END, FINAL, ONWARD, RARITY
from ltree_ros.tree.controllers import Blend, Controllers

OVERSHOOT = 1.3  # a blend is pushed no further beyond the bounds, which are at 1
LONGEST_GRADIENT = 3.0  # times the batch's mean; in a chaotic run it would swamp the others
SLIGHT = 0.2  # a larger change of response is meant, so its cost grows only linearly
NO_RESIDUALS, NO_ROWS = np.empty((0, 0), Single), np.empty(0, np.int64)


class Moment(NamedTuple):
    """One step of a batch of runs, each in a column."""

    blend: Blend
    decisions: Array  # the states, then the responses
    given: Array  # the arrivals, the responses, and the states' changes
    outcomes: Array
    rewards: Array  # if the episode goes on, with curiosity and caution
    arrivals: Array
    tapes: tuple[Array, tuple[Array, Array]]


def imagine(
    critic: Critic,
    tree: Controllers,
    states: Array,
    offsets: Array,
    spreads: Array | None = None,
    residuals: Array = NO_RESIDUALS,
    rows: Array = NO_ROWS,
) -> list[Moment]:
    """A step for each of `offsets`, which are added to the tree's responses.

    With `spreads`, one for each leaf, the offsets are in those units. A run that starts at one of
    the remembered `rows` also gets what the model missed there and in the steps that followed.
    """
    model, moments = critic.model, []
    for lag, offset in enumerate(offsets):
        blend = tree(states)
        offset = offset if spreads is None else offset * (spreads @ blend.shares)
        decisions = _decide(states, blend.responses, offset)
        changes, first = model.dynamics.forward(decisions)
        given, states = _arrive(decisions, changes, residuals, rows, lag, model.strides, model.box)
        outcomes, second = model.outcome.forward(given)
        rewards = _settle(outcomes, states, model.limits, model.curiosity, model.caution)
        moments.append(Moment(blend, decisions, given, outcomes, rewards, states, (first, second)))
    return moments


def tally(critic: Critic, moments: list[Moment], values: Array) -> tuple[Array, Array]:
    """For each step and the end, where `values` follow: its discount, and the return from it on."""
    outcomes = np.array([moment.outcomes for moment in moments])
    return _tally(
        outcomes, np.array([moment.rewards for moment in moments]), values, critic.discount
    )


def backpropagate(
    critic: Critic,
    tree: Controllers,
    moments: list[Moment],
    tallied: tuple[Array, Array],
    slopes: Array,
    costs: Array,
    gradient: Array,
) -> tuple[Array, float]:
    """Add the returns' gradient in the tree's gains to `gradient`.

    `slopes` is their gradient in the last arrivals, and `costs` are those of saturation
    and jerk. Returns the gradient in the first states, and its usual size in a response.
    """
    model, (weights, returns), total = critic.model, tallied, 0.0
    rules = model.limits, critic.discount, model.curiosity
    for t, now in reversed(list(enumerate(moments))):
        by_outcome = _by_outcome(now.outcomes, now.rewards, weights[t], returns[t + 1], *rules)
        by_given = model.outcome.backward(now.given, now.tapes[1], by_outcome)
        direct, by_change = _by_change(
            by_given,
            slopes,
            weights[t + 1],
            now.arrivals,
            model.strides,
            model.box,
            model.caution / Single(critic.discount),
        )
        indirect = model.dynamics.backward(now.decisions, now.tapes[0], by_change)
        before, after = moments[max(t - 1, 0)], moments[min(t + 1, len(moments) - 1)]
        blends = before.blend.responses, now.blend.responses, after.blend.responses
        own, passed, size = _by_response(direct, indirect, *blends, weights[t], costs)
        slopes = _by_state(direct, tree.backward(now.blend, own, passed, gradient))
        total += size
    return slopes, total / len(moments)


@kernel
def _clip(x: Single) -> Single:
    return min(max(x, Single(-1)), Single(1))


@kernel
def _slight(change: Single) -> Single:
    return min(max(change, Single(-SLIGHT)), Single(SLIGHT))


@kernel
def _decide(states: Array, wishes: Array, offsets: Array) -> Array:
    size, count = states.shape
    inputs = np.empty((size + len(wishes), count), Single)
    for a in range(size):
        for i in range(count):
            inputs[a, i] = states[a, i]
    for j in range(len(wishes)):
        for i in range(count):
            inputs[size + j, i] = _clip(_clip(wishes[j, i]) + offsets[j, i])
    return inputs


@kernel
def _arrive(
    inputs: Array,
    changes: Array,
    residuals: Array,
    rows: Array,
    lag: int,
    strides: Array,
    box: Array,
) -> tuple[Array, Array]:
    (size, count), width = changes.shape, len(inputs)
    for i in range(len(rows)):
        missed = residuals[(rows[i] + lag) % len(residuals)]
        for a in range(size):
            changes[a, i] += missed[a]
    given, arrivals = np.empty((width + size, count), Single), np.empty((size, count), Single)
    for a in range(size, width):
        for i in range(count):
            given[a, i] = inputs[a, i]
    for a in range(size):
        stride, low, high = strides[a], box[0, a], box[1, a]
        for i in range(count):
            given[width + a, i] = changes[a, i]
        for i in range(count):
            arrivals[a, i] = min(max(inputs[a, i] + stride * changes[a, i], low), high)
        for i in range(count):
            given[a, i] = arrivals[a, i]
    return given, arrivals


@kernel
def _settle(
    outcomes: Array, arrivals: Array, limits: Array, curiosity: float, caution: Array
) -> Array:
    """Keep each outcome within what was seen, the end as a probability. Returns the rewards."""
    for i in range(outcomes.shape[1] if limits[1, END] else 0):
        outcomes[END, i] = 1 / (1 + math.exp(-outcomes[END, i]))
    for k in range(len(outcomes)):
        for i in range(outcomes.shape[1]):
            outcomes[k, i] = min(max(outcomes[k, i], limits[0, k]), limits[1, k])
    rewards = np.empty(outcomes.shape[1], Single)
    for i in range(len(rewards)):
        rewards[i] = outcomes[ONWARD, i] + curiosity * outcomes[RARITY, i]
    for a in range(len(arrivals)):
        for i in range(len(rewards)):
            rewards[i] -= caution[a] * arrivals[a, i] * arrivals[a, i]
    return rewards


@kernel
def _tally(outcomes: Array, rewards: Array, values: Array, discount: float) -> tuple[Array, Array]:
    depth, _, count = outcomes.shape
    weights, returns = np.ones((depth + 1, count), Single), np.empty((depth + 1, count), Single)
    for i in range(count):
        returns[depth, i] = values[i]
        for t in range(depth):
            weights[t + 1, i] = weights[t, i] * discount * (1 - outcomes[t, END, i])
        for t in range(depth - 1, -1, -1):
            going = rewards[t, i] + discount * returns[t + 1, i]
            returns[t, i] = going + outcomes[t, END, i] * (outcomes[t, FINAL, i] - going)
    return weights, returns


@kernel
def _by_outcome(
    outcomes: Array,
    rewards: Array,
    weights: Array,
    later: Array,
    limits: Array,
    discount: float,
    curiosity: float,
) -> Array:
    slopes = np.empty(outcomes.shape, Single)
    for i in range(len(weights)):
        end, weight = outcomes[END, i], weights[i]
        going = rewards[i] + discount * later[i]
        slopes[ONWARD, i], slopes[FINAL, i] = weight * (1 - end), weight * end
        slopes[RARITY, i] = weight * (1 - end) * curiosity
        slopes[END, i] = weight * (outcomes[FINAL, i] - going) * end * (1 - end)
        for k in range(len(slopes)):
            slopes[k, i] *= limits[0, k] < outcomes[k, i] < limits[1, k]
    return slopes


@kernel
def _by_change(
    by_given: Array,
    by_arrival: Array,
    weights: Array,
    arrivals: Array,
    strides: Array,
    box: Array,
    caution: Array,
) -> tuple[Array, Array]:
    """The gradient in the decisions, but for what passes through the changes; and in those."""
    size, count = arrivals.shape
    by_input, by_change = by_given[:-size], by_given[-size:]
    for a in range(size):
        for i in range(count):
            slope = by_arrival[a, i] + by_input[a, i]
            slope -= Single(2) * caution[a] * arrivals[a, i] * weights[i]
            slope *= box[0, a] < arrivals[a, i] < box[1, a]
            by_input[a, i] = slope
            by_change[a, i] += slope * strides[a]
    return by_input, by_change


@kernel
def _by_response(
    by_input: Array,
    through_dynamics: Array,
    before: Array,
    wishes: Array,
    after: Array,
    weights: Array,
    costs: Array,
) -> tuple[Array, Array, float]:
    """Complete `by_input`. A saturated blend passes no gradient on, but may be pulled back in."""
    wanted, count = wishes.shape
    size, squares = len(by_input) - wanted, 0.0
    for a in range(len(by_input)):
        for i in range(count):
            by_input[a, i] += through_dynamics[a, i]
    own, passed = np.empty((wanted, count), Single), np.empty((wanted, count), Single)
    for j in range(wanted):
        for i in range(count):
            slope, wish = by_input[size + j, i], wishes[j, i]
            response = _clip(wish)
            jerk = _slight(response - _clip(before[j, i])) + _slight(response - _clip(after[j, i]))
            cost = costs[0] * (wish - response) + costs[1] * jerk
            passed[j, i] = slope * (wish == response)
            own[j, i] = slope * (abs(wish) < OVERSHOOT or slope * wish < 0) - weights[i] * cost
            squares += slope * slope
    return own, passed, math.sqrt(squares / wishes.size)


@kernel
def _by_state(by_input: Array, through_tree: Array) -> Array:
    size, count = through_tree.shape
    lengths = np.full(count, 1e-30, Single)
    for a in range(size):
        for i in range(count):
            through_tree[a, i] += by_input[a, i]
            lengths[i] += through_tree[a, i] * through_tree[a, i]
    total = Single(0)
    for i in range(count):
        lengths[i] = math.sqrt(lengths[i])
        total += lengths[i]
    for a in range(size):
        for i in range(count):
            through_tree[a, i] *= min(
                Single(1), Single(LONGEST_GRADIENT) * total / (Single(count) * lengths[i])
            )
    return through_tree
