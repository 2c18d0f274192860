"""A small network: two smooth layers beside a linear one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.compiled import kernel

MOMENTUM, MEMORY = 0.85, 0.99  # Adam's two decay rates
LARGEST_MISS = 2.0  # where Huber's loss turns linear
WARM_UP, FINAL_RATE = 5, 0.05  # updates; a share of the full rate
RISE = Single(4)  # a step changes a state little, so a difference of outputs is magnified
PIECE = 128  # examples whose activations stay in the cache


class Examples(NamedTuple):
    """One a row. Each target has a weight of its own."""

    inputs: Array
    targets: Array
    weights: Array


def schedule(count: int, rate: float) -> Array:
    """Learning rates that fall over the second half of a regrowth, so that it ends settled."""
    updates = np.arange(count) + 1.0
    factors = np.minimum(updates / WARM_UP, 2 * (1 - updates / count) + FINAL_RATE)
    return np.asarray(rate * factors.clip(max=1))


@dataclass(frozen=True, eq=False)
class Network:
    """A batch holds one example a column. Only a regrowth's own copy is ever fitted."""

    shape: Array  # inputs, width, outputs
    numbers: Array  # rows: the weights, then Adam's mean and mean square of their gradient

    @classmethod
    def fresh(cls, inputs: int, width: int, outputs: int, rng: np.random.Generator) -> Network:
        count = (width + outputs) * (inputs + 1) + width * (width + 1 + outputs)
        network = cls(np.array([inputs, width, outputs]), np.zeros((3, count), Single))
        first, _, second, *_ = _layers(network.numbers[0], network.shape)
        for weights in first, second:
            weights[:] = rng.normal(0, weights.shape[1] ** -0.5, weights.shape)
        return network

    def __call__(self, inputs: Array) -> Array:
        starts = range(0, inputs.shape[1], PIECE)
        return np.hstack([self.forward(inputs[:, k : k + PIECE].copy())[0] for k in starts])

    def forward(self, inputs: Array) -> tuple[Array, Array]:
        """The outputs, and the tape that `backward` needs."""
        return _forward(self.numbers, self.shape, inputs)

    def backward(self, tape: Array, slopes: Array) -> Array:
        """From a gradient in the outputs to the gradient in the inputs."""
        return _backward(self.numbers, self.shape, tape, slopes)

    def fit(
        self, examples: Examples, batches: Array, rates: Array, decay: float, odds: int = -1
    ) -> None:
        """A step of AdamW for each batch of example numbers. Output `odds` is a log-odds."""
        _fit(self.numbers, self.shape, *examples, batches, rates, decay, odds)

    def fit_rises(self, examples: Examples, batches: Array, rates: Array, decay: float) -> None:
        """Fit each target as the first output's rise to the next example, plus the second there."""
        _fit_rises(self.numbers, self.shape, *examples, batches, rates, decay)

    def converted(self, inputs: Array | None, outputs: Array, shifts: Array | float = 0) -> Network:
        """A copy that computes the same in other units.

        The old inputs are `inputs` times the new ones and a 1. The new outputs are `outputs`
        times the old ones, plus `shifts`.
        """
        layers = _layers(self.numbers[0], self.shape)
        first, bias, second, second_bias, last, last_bias, linear = layers
        if inputs is not None:
            bias, last_bias = bias + first @ inputs[:, -1], last_bias + linear @ inputs[:, -1]
            first, linear = first @ inputs[:, :-1], linear @ inputs[:, :-1]
        lower = first, bias, second, second_bias
        upper = outputs @ last, outputs @ last_bias + shifts, outputs @ linear
        weights = np.concatenate([part.ravel() for part in lower + upper])
        is_alike = len(weights) == self.numbers.shape[1]
        numbers = self.numbers.copy() if is_alike else np.zeros((3, len(weights)), Single)
        numbers[0] = weights
        return Network(np.array([first.shape[1], len(bias), len(outputs)]), numbers)


@kernel
def _layers(flat: Array, shape: Array) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """Views of each layer's weights and bias, then of the linear path's weights."""
    inputs, width, outputs = shape[0], shape[1], shape[2]
    second = width * (inputs + 1)
    last = second + width * (width + 1)
    linear = last + outputs * (width + 1)
    return (
        flat[: second - width].reshape(width, inputs),
        flat[second - width : second],
        flat[second : last - width].reshape(width, width),
        flat[last - width : last],
        flat[last : linear - outputs].reshape(outputs, width),
        flat[linear - outputs : linear],
        flat[linear:].reshape(outputs, inputs),
    )


@kernel
def _activate(sums: Array, bias: Array, gains: Array) -> None:
    """Swish in place, with an algebraic sigmoid, which vectorises. `gains` gets its slope."""
    for unit in range(len(sums)):
        row, gain, shift = sums[unit], gains[unit], bias[unit]
        for i in range(len(row)):
            x = row[i] + shift
            inverse = Single(1) / np.sqrt(Single(1) + x * x)
            half = Single(0.5) * x * inverse
            row[i] = x * (Single(0.5) + half)
            gain[i] = Single(0.5) + half + half * inverse * inverse


@kernel
def _forward(numbers: Array, shape: Array, inputs: Array) -> tuple[Array, Array]:
    first, bias, second, second_bias, last, last_bias, linear = _layers(numbers[0], shape)
    tape = np.empty((4, len(bias), inputs.shape[1]), Single)
    _activate(np.dot(first, inputs, tape[0]), bias, tape[1])
    _activate(np.dot(second, tape[0], tape[2]), second_bias, tape[3])
    outputs, direct = np.dot(last, tape[2]), np.dot(linear, inputs)
    for k in range(len(outputs)):
        for i in range(outputs.shape[1]):
            outputs[k, i] += direct[k, i] + last_bias[k]
    return outputs, tape


@kernel
def _through(weights: Array, slopes: Array, gains: Array) -> Array:
    below: Array = np.dot(weights.T, slopes)
    flat, factors = below.reshape(-1), gains.reshape(-1)
    for k in range(len(flat)):
        flat[k] *= factors[k]
    return below


@kernel
def _backward(numbers: Array, shape: Array, tape: Array, slopes: Array) -> Array:
    first, _, second, _, last, _, linear = _layers(numbers[0], shape)
    found: Array = np.dot(first.T, _through(second, _through(last, slopes, tape[3]), tape[1]))
    flat, direct = found.reshape(-1), np.dot(linear.T, slopes).reshape(-1)
    for k in range(len(flat)):
        flat[k] += direct[k]
    return found


@kernel
def _layer_gradient(slopes: Array, inputs: Array, weights: Array, bias: Array) -> None:
    np.dot(slopes, inputs.T, weights)
    for unit in range(len(bias)):
        total = Single(0)
        for i in range(slopes.shape[1]):
            total += slopes[unit, i]
        bias[unit] = total


@kernel
def _fit(
    numbers: Array,
    shape: Array,
    inputs: Array,
    targets: Array,
    weights: Array,
    batches: Array,
    rates: Array,
    decay: float,
    odds: int,
) -> None:
    for update in range(len(batches)):
        rows = batches[update]
        given = _columns(inputs, rows)
        errors, tape = _forward(numbers, shape, given)
        for i in range(len(rows)):
            for k in range(len(errors)):
                guess = 1 / (1 + math.exp(-errors[k, i])) if k == odds else errors[k, i]
                errors[k, i] = _huber(guess - targets[rows[i], k]) * weights[rows[i], k] / len(rows)
        _descend(numbers, _gradient(numbers, shape, given, tape, errors), rates[update], decay)


@kernel
def _fit_rises(
    numbers: Array,
    shape: Array,
    inputs: Array,
    targets: Array,
    weights: Array,
    batches: Array,
    rates: Array,
    decay: float,
) -> None:
    for update in range(len(batches)):
        rows, count = batches[update], batches.shape[1]
        given = _columns(inputs, np.concatenate((rows + 1, rows)))
        errors, tape = _forward(numbers, shape, given)
        for i in range(count):
            guess = RISE * (errors[0, i] - errors[0, count + i]) + errors[1, i]
            error = _huber(guess - targets[rows[i], 0]) * weights[rows[i], 0] / count
            errors[0, i], errors[0, count + i] = RISE * error, -RISE * error
            errors[1, i], errors[1, count + i] = error, 0
        _descend(numbers, _gradient(numbers, shape, given, tape, errors), rates[update], decay)


@kernel
def _columns(inputs: Array, rows: Array) -> Array:
    given = np.empty((inputs.shape[1], len(rows)), Single)
    for i in range(len(rows)):
        for k in range(len(given)):
            given[k, i] = inputs[rows[i], k]
    return given


@kernel
def _huber(miss: float) -> float:
    return min(max(miss, -LARGEST_MISS), LARGEST_MISS)


@kernel
def _gradient(numbers: Array, shape: Array, given: Array, tape: Array, errors: Array) -> Array:
    gradient = np.empty(numbers.shape[1], Single)
    own, parts = _layers(numbers[0], shape), _layers(gradient, shape)
    upper = _through(own[4], errors, tape[3])
    _layer_gradient(_through(own[2], upper, tape[1]), given, parts[0], parts[1])
    _layer_gradient(upper, tape[0], parts[2], parts[3])
    _layer_gradient(errors, tape[2], parts[4], parts[5])
    np.dot(errors, given.T, parts[6])
    return gradient


@kernel
def _descend(numbers: Array, gradient: Array, rate: float, decay: float) -> None:
    weights, means, squares = numbers[0], numbers[1], numbers[2]
    step, kept = Single(rate), Single(1 - rate * decay)
    for k in range(len(gradient)):
        # The tiny terms keep a zero gradient's averages from becoming slow, subnormal numbers.
        means[k] = Single(MOMENTUM) * means[k] + Single(1 - MOMENTUM) * gradient[k] + Single(1e-20)
        squares[k] = (
            Single(MEMORY) * squares[k]
            + Single(1 - MEMORY) * gradient[k] * gradient[k]
            + Single(1e-18)
        )
        weights[k] = kept * weights[k] - step * means[k] / np.sqrt(squares[k])
