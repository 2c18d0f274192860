"""A sparse quadratic: the few inputs, and products of two, that each output follows.

Much of mechanics has this form, such as a bearing that changes by turn rate × cosine. A handful of
steps reveals such a law, where a network would need thousands.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.compiled import kernel

MOST_CANDIDATES, MOST_TERMS, MOST_ROWS = 600, 24, 2000
# Squared standard errors by which a term must stand out. Of many products, some do by chance.
LINEAR_PRICE, PRODUCT_PRICE = 6.0, 20.0


@dataclass(frozen=True, eq=False)
class Polynomial:
    terms: Array  # (term, [output, first factor, second factor]); a factor of -1 is the constant 1
    coefficients: Array

    @classmethod
    def fit(cls, inputs: Array, targets: Array, favoured: range) -> Polynomial:
        """One example a row. Of too many products, only those of `favoured` inputs are tried."""
        sample = slice(None, None, 1 + len(inputs) // MOST_ROWS)
        factors = np.ones((inputs.shape[1] + 1, len(inputs[sample])), Single)
        factors[:-1], wanted = inputs[sample].T, targets[sample].astype(Single)
        pairs = _candidates(inputs.shape[1], favoured)
        features = factors[pairs[:, 0]] * factors[pairs[:, 1]]
        found = _select(
            (features @ features.T).astype(float, order="C"),
            (features @ wanted).T.astype(float, order="C"),
            (wanted**2).sum(axis=0, dtype=float),
            np.where(pairs[:, 0] < 0, LINEAR_PRICE, PRODUCT_PRICE) / len(wanted),
        )
        outputs, chosen = np.nonzero(found)
        terms = np.ascontiguousarray(np.column_stack([outputs, pairs[chosen]]))
        return cls(terms, found[outputs, chosen].astype(Single))

    @classmethod
    def stacked(cls, parts: dict[int, Polynomial]) -> Polynomial:
        """Polynomials of one output each, as the outputs that their keys name."""
        terms = [part.terms + np.array([output, 0, 0]) for output, part in parts.items()]
        return cls(np.vstack(terms), np.hstack([part.coefficients for part in parts.values()]))

    def scaled(self, factors: Array) -> Polynomial:
        scaled = self.coefficients * factors[self.terms[:, 0]]
        return Polynomial(self.terms[scaled != 0], scaled[scaled != 0].astype(Single))

    def add_to(self, outputs: Array, inputs: Array) -> Array:
        """One example a column."""
        _add(self.terms, self.coefficients, inputs, outputs)
        return outputs

    def backward(self, inputs: Array, slopes: Array, by_input: Array) -> Array:
        """Add the gradient in the inputs to `by_input`."""
        _add_slopes(self.terms, self.coefficients, inputs, slopes, by_input)
        return by_input


def _candidates(size: int, favoured: range) -> Array:
    pairs = np.transpose(np.triu_indices(size + 1)) - 1
    is_linear = pairs[:, 0] < 0
    for is_tried in is_linear | True, is_linear | np.isin(pairs, favoured).any(axis=1):
        if is_tried.sum() <= MOST_CANDIDATES:
            return np.asarray(pairs[is_tried])
    return np.asarray(pairs[is_linear])


@kernel
def _select(gram: Array, moments: Array, squares: Array, prices: Array) -> Array:
    """Forward selection, by growing a Cholesky factor. Returns (output, candidate) coefficients.

    A term must explain its price, as a share of what is still unexplained.
    """
    count = len(gram)
    found, basis = np.zeros(moments.shape), np.empty((MOST_TERMS, count))
    chosen, parts, novelties = np.empty(MOST_TERMS, np.int64), np.empty(MOST_TERMS), np.empty(count)
    for output in range(len(moments)):
        overlaps, left, taken, best = moments[output], squares[output], 0, 0  # the constant first
        for k in range(count):
            novelties[k] = gram[k, k] * (1 + 1e-5) + 1e-3
        while best >= 0 and taken < MOST_TERMS:
            length, new = math.sqrt(novelties[best]), basis[taken]
            chosen[taken], parts[taken] = best, overlaps[best] / length
            for k in range(count):
                new[k] = gram[best, k] / length
            for earlier in range(taken):
                share = basis[earlier, best] / length
                for k in range(count):
                    new[k] -= share * basis[earlier, k]
            new[best], left = length, max(left - parts[taken] ** 2, 1e-5 * squares[output])
            best, most = -1, left
            for k in range(count):
                overlaps[k] -= parts[taken] * new[k]
                novelties[k] -= new[k] ** 2
                if novelties[k] > 1e-3 * gram[k, k] + 1e-2:
                    worth = overlaps[k] ** 2 / novelties[k] / prices[k]
                    if worth > most:
                        best, most = k, worth
            taken += 1
        for row in range(taken - 1, -1, -1):
            total = parts[row]
            for later in range(row + 1, taken):
                total -= basis[row, chosen[later]] * found[output, chosen[later]]
            found[output, chosen[row]] = total / basis[row, chosen[row]]
    return found


@kernel
def _add(terms: Array, coefficients: Array, inputs: Array, outputs: Array) -> None:
    ones = np.ones(inputs.shape[1], Single)
    for k in range(len(terms)):
        first = inputs[terms[k, 1]] if terms[k, 1] >= 0 else ones
        second = inputs[terms[k, 2]] if terms[k, 2] >= 0 else ones
        output, coefficient = outputs[terms[k, 0]], coefficients[k]
        for i in range(len(ones)):
            output[i] += coefficient * first[i] * second[i]


@kernel
def _add_slopes(
    terms: Array, coefficients: Array, inputs: Array, slopes: Array, by_input: Array
) -> None:
    ones = np.ones(inputs.shape[1], Single)
    for k in range(len(terms)):
        for side in range(2):
            own, other = terms[k, 1 + side], terms[k, 2 - side]
            if own >= 0:
                factor = inputs[other] if other >= 0 else ones
                total, slope, coefficient = by_input[own], slopes[terms[k, 0]], coefficients[k]
                for i in range(len(ones)):
                    total[i] += coefficient * factor[i] * slope[i]
