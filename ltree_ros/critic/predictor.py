"""A network and a sparse quadratic, blended for each output by their held-out errors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ltree_ros.arrays import Array, Single
from ltree_ros.critic.network import Network
from ltree_ros.critic.polynomial import Polynomial

KEPT_EVIDENCE = 0.7  # from one regrowth to the next
HEADWAY = 1.1  # the network has learned more by the time that its share is used


@dataclass(frozen=True, eq=False)
class Predictor:
    """A batch holds one example a column."""

    network: Network
    polynomial: Polynomial
    evidence: Array  # two sums for each output, whose ratio is the network's least-squares share

    @property
    def shares(self) -> Array:
        return np.asarray((HEADWAY * self.evidence[0] / self.evidence[1]).clip(0, 1))

    @cached_property
    def _parts(self) -> tuple[Network, Polynomial]:
        shares = self.shares
        return self.network.converted(None, np.diag(shares)), self.polynomial.scaled(1 - shares)

    def __call__(self, inputs: Array) -> Array:
        network, polynomial = self._parts
        return polynomial.add_to(network(inputs), inputs)

    def forward(self, inputs: Array) -> tuple[Array, Array]:
        """The outputs, and the tape that `backward` needs."""
        network, polynomial = self._parts
        outputs, tape = network.forward(inputs)
        return polynomial.add_to(outputs, inputs), tape

    def backward(self, inputs: Array, tape: Array, slopes: Array) -> Array:
        """From a gradient in the outputs to the gradient in the inputs."""
        network, polynomial = self._parts
        return polynomial.backward(inputs, slopes, network.backward(tape, slopes))

    def judged(self, inputs: Array, targets: Array, weights: Array | float = 1) -> Array:
        """The evidence, with that of examples which neither part has seen."""
        plain = self.polynomial.add_to(
            np.zeros((len(self.evidence.T), inputs.shape[1]), Single), inputs
        )
        return weighed(self.evidence, plain, self.network(inputs), targets, weights)


def weighed(
    evidence: Array, first: Array, second: Array, targets: Array, weights: Array | float
) -> Array:
    """The evidence for the second guesses' share in a blend, with that of these examples."""
    gaps, misses = second - first.astype(float), targets - first
    weights = weights / (1 + gaps**2)  # so that no one wild guess decides
    found = [(weights * gaps * misses).sum(axis=1), (weights * gaps**2).sum(axis=1) + 1e-9]
    return np.asarray(KEPT_EVIDENCE * evidence + found)
