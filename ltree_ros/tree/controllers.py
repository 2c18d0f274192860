"""A tree's leaves as linear controllers, blended by their shares, which a gradient can move."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.compiled import kernel
from ltree_ros.tree.conditional import condition
from ltree_ros.tree.learning_tree import LearningTree

NEGLIGIBLE = -9.0  # a leaf whose log density is this far below the best one's is left out
LEAST_VARIANCE = 1e-8  # keeps a leaf's covariance invertible when exploration is off
BACKFITS, BACKFIT_MOMENTUM = 15, 0.6
MOMENTUM, MEMORY = 0.8, 0.98  # of the gradient, and of its square
ROOT_SHARE = 0.5  # of a step that all leaves take together
DAMPING = 0.3  # times the leaves' mean squared gradient: a leaf that is seldom used moves less


class Blend(NamedTuple):
    """What the leaves answer to a batch, which holds one state a column."""

    responses: Array  # the mixture's conditional mean, which may lie beyond the bounds
    terms: Array  # 1, the state, and the products of its components
    shares: Array  # (leaf, state)
    departures: Array  # of each leaf's own response from the blend


class Controllers:
    """`gains` is (leaf, response, term), of 1 and the state. The gates stay as they were grown."""

    def __init__(self, tree: LearningTree) -> None:
        self._tree, size = tree, tree.stimulus_size
        plain = np.array([np.zeros(len(tree.units[0])), np.ones(len(tree.units[0]))])
        means, covariances = tree.means, tree.covariances
        _, gates, _, answers, _ = condition(tree.shares, means, covariances, plain, size, 0.0)
        self.gates = gates.astype(Single)
        self.gains = np.ascontiguousarray(answers[:, :, : size + 1], Single)
        self.spreads = answers[:, 0, size + 1].astype(Single)  # of each leaf's responses

    def __call__(self, states: Array) -> Blend:
        return Blend(*_forward(self.gates, self.gains, states))

    def respond(self, state: Array) -> tuple[Array, float]:
        """For one state, in the one call that a decision can afford: the blend and its spread."""
        return _respond(self.gates, self.gains, self.spreads, state)

    def holding(self, response: Array) -> Controllers:
        """One leaf, which gives this response to every state."""
        held = copy(self)
        held.gates, held.gains = self.gates[:1], np.zeros_like(self.gains[:1])
        held.gains[0, :, 0] = response
        return held

    def backward(self, blend: Blend, own: Array, passed: Array, gradient: Array) -> Array:
        """Two gradients in the responses: `own` is added to the gains', and `passed` traced on."""
        return _backward(self.gates, self.gains, *blend[1:], own, passed, gradient)

    def moments(self) -> Array:
        """Each leaf's second moments of 1 and the state."""
        size = self._tree.stimulus_size
        centres = np.column_stack([np.ones(len(self.gains)), self._tree.means[:, :size]])
        moments = centres[:, :, None] * centres[:, None]
        moments[:, 1:, 1:] += self._tree.covariances[:, :size, :size]
        return np.asarray(moments)

    def imitate(self, states: Array, responses: Array, weights: Array) -> None:
        """Least squares for the blend, by backfitting, so that the leaves' seams do not blur it."""
        blend, rows = self(states), self.gains.shape[0] * self.gains.shape[1]
        terms, weighted = blend.terms[: len(states) + 1], blend.shares * weights
        grams = np.array([(terms * each) @ terms.T for each in weighted]) + self.moments()
        inverses, step = np.linalg.inv(grams).astype(Single), np.zeros_like(self.gains)
        for _ in range(BACKFITS):
            each = (self.gains.reshape(rows, -1) @ terms).reshape(len(grams), *responses.shape)
            misses = responses - np.einsum("lji,li->ji", each, blend.shares)
            found = (weighted[:, None] * misses).reshape(rows, -1) @ terms.T
            step = Single(BACKFIT_MOMENTUM) * step + found.reshape(step.shape) @ inverses
            self.gains += step

    def as_tree(self) -> LearningTree:
        """The tree whose leaves, conditioned on a state, are these controllers and spreads."""
        tree, size = self._tree, self._tree.stimulus_size
        means, covariances, gains = tree.means, tree.covariances, self.gains[..., 1:].astype(float)
        means[:, size:] = self.gains[..., 0] + np.einsum("lij,lj->li", gains, means[:, :size])
        crossed = gains @ covariances[:, :size, :size]
        covariances[:, size:, :size], covariances[:, :size, size:] = crossed, crossed.swapaxes(1, 2)
        own = (self.spreads[:, None, None] ** 2 + LEAST_VARIANCE) * np.eye(tree.response_size)
        covariances[:, size:, size:] = crossed @ gains.swapaxes(1, 2) + own
        centres, scales = tree.units
        return replace(
            tree,
            scaled_means=(means - centres) / scales,
            scaled_covariances=covariances / np.outer(scales, scales),
        )


class Ascent:
    """Adam, in coordinates that whiten each leaf's states: nearly a natural gradient.

    The root counts as one more leaf, whose step all the others take too.
    """

    def __init__(self, controllers: Controllers) -> None:
        self._gains, moments = controllers.gains, controllers.moments()
        self.gradient = np.zeros_like(self._gains)
        self._centres = moments[:, 1:, :1].astype(Single)
        moments = np.concatenate([moments, moments.mean(axis=0, keepdims=True)])
        self._whitening = np.linalg.inv(np.linalg.cholesky(moments)).astype(Single)
        self._means = np.zeros((len(moments), *self._gains.shape[1:]), Single)
        self._squares, self._count = np.zeros(len(moments)), 0

    def step(self, rate: float, decay: float) -> None:
        """Move the gains up `gradient`, and clear it. Slopes decay about each leaf's centre."""
        lost = Single(rate * decay) * self._gains[..., 1:]
        self._gains[..., 1:] -= lost
        self._gains[..., :1] += lost @ self._centres
        self._count += 1
        memory = min(MEMORY, 1 - 1 / self._count)
        state = self._whitening, self._means, self._squares
        _ascend(self._gains, self.gradient, *state, memory, rate * self._gains.shape[2] ** 0.25)


@kernel
def _ascend(
    gains: Array,
    gradient: Array,
    whitening: Array,
    means: Array,
    squares: Array,
    memory: float,
    rate: float,
) -> None:
    leaves, wanted, width = gains.shape
    white, own = np.zeros(means.shape, Single), np.zeros(leaves + 1)
    for leaf in range(leaves):
        for node in (leaf, leaves):
            for j in range(wanted):
                for a in range(width):
                    total = Single(0)
                    for b in range(width):
                        total += whitening[node, a, b] * gradient[leaf, j, b]
                    white[node, j, a] += total
    length = 1e-40
    for node in range(leaves + 1):
        for value in white[node].ravel():
            own[node] += value * value
        length += own[node]
    usual = 1e-30
    for node in range(leaves + 1):  # normalised, so that no one batch can dominate
        squares[node] = memory * squares[node] + (1 - memory) * own[node] / length / wanted
        usual += squares[node] / leaves * (node < leaves)
    step = np.zeros(means.shape, Single)
    for node in range(leaves + 1):
        scale = rate / np.sqrt(squares[node] + DAMPING * usual)
        for j in range(wanted):
            for a in range(width):
                fresh = white[node, j, a] / np.sqrt(length) + 1e-20
                means[node, j, a] = MOMENTUM * means[node, j, a] + (1 - MOMENTUM) * fresh
                factor = Single(scale * means[node, j, a])
                for b in range(width):
                    step[node, j, b] += factor * whitening[node, a, b]
    for leaf in range(leaves):
        for j in range(wanted):
            for b in range(width):
                gains[leaf, j, b] += step[leaf, j, b] + Single(ROOT_SHARE) * step[leaves, j, b]
                gradient[leaf, j, b] = 0


@kernel
def _respond(gates: Array, gains: Array, spreads: Array, state: Array) -> tuple[Array, float]:
    column = np.empty((state.shape[1], 1), Single)
    for a in range(len(column)):
        column[a, 0] = state[0, a]
    responses, _, shares, _ = _forward(gates, gains, column)
    response, spread = np.empty(len(responses)), 0.0
    for j in range(len(responses)):
        response[j] = min(max(responses[j, 0], -1.0), 1.0)
    for leaf in range(len(spreads)):
        spread += shares[leaf, 0] * spreads[leaf]
    return response, spread


@kernel
def _forward(gates: Array, gains: Array, states: Array) -> tuple[Array, Array, Array, Array]:
    (size, count), (leaves, wanted, _) = states.shape, gains.shape
    terms, term = np.empty((gates.shape[1], count), Single), size + 1
    for i in range(count):
        terms[0, i] = 1
    for a in range(size):
        for i in range(count):
            terms[1 + a, i] = states[a, i]
        for b in range(a + 1):
            for i in range(count):
                terms[term, i] = states[a, i] * states[b, i]
            term += 1
    shares, tops, totals = (
        np.dot(gates, terms),
        np.full(count, -np.inf, Single),
        np.zeros(count, Single),
    )
    for leaf in range(leaves):
        for i in range(count):
            tops[i] = shares[leaf, i] if shares[leaf, i] > tops[i] else tops[i]
    for leaf in range(leaves):
        for i in range(count):
            shares[leaf, i] = _exp(shares[leaf, i] - tops[i])
            totals[i] += shares[leaf, i]
    each = np.dot(gains.reshape(leaves * wanted, size + 1), terms[: size + 1])
    responses = np.zeros((wanted, count), Single)
    for leaf in range(leaves):
        for i in range(count):
            shares[leaf, i] /= totals[i]
        for j in range(wanted):
            for i in range(count):
                responses[j, i] += shares[leaf, i] * each[leaf * wanted + j, i]
    for leaf in range(leaves):
        for j in range(wanted):
            for i in range(count):
                each[leaf * wanted + j, i] -= responses[j, i]
    return responses, terms, shares, each


@kernel
def _exp(x: Single) -> Single:
    """Within 0.1% for x up to 0. Unlike `math.exp`, it vectorises."""
    y = x * Single(1 / 64)
    y = (
        Single(1) + y * (Single(1) + y * (Single(1 / 2) + y * Single(1 / 6)))
        if x > Single(NEGLIGIBLE)
        else Single(0)
    )
    for _ in range(6):
        y *= y
    return y


@kernel
def _backward(
    gates: Array,
    gains: Array,
    terms: Array,
    shares: Array,
    departures: Array,
    slopes: Array,
    passed: Array,
    gradient: Array,
) -> Array:
    (leaves, wanted, width), count = gains.shape, slopes.shape[1]
    own, through = np.empty(departures.shape, Single), np.empty(departures.shape, Single)
    by_share = np.zeros((leaves, count), Single)
    for leaf in range(leaves):
        for j in range(wanted):
            row = leaf * wanted + j
            for i in range(count):
                own[row, i] = shares[leaf, i] * slopes[j, i]
            for i in range(count):
                through[row, i] = shares[leaf, i] * passed[j, i]
            for i in range(count):
                by_share[leaf, i] += through[row, i] * departures[row, i]
    found, flat = np.dot(own, terms[:width].T).reshape(-1), gradient.reshape(-1)
    for k in range(len(flat)):
        flat[k] += found[k]
    states: Array = np.dot(gains.reshape(leaves * wanted, width).T, through)
    by_term, term = np.dot(gates.T, by_share), width
    for a in range(1, width):
        for i in range(count):
            states[a, i] += by_term[a, i]
        for b in range(1, a + 1):
            for i in range(count):
                states[a, i] += by_term[term, i] * terms[b, i]
            for i in range(count):
                states[b, i] += by_term[term, i] * terms[a, i]
            term += 1
    return states[1:]
