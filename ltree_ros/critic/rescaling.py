"""Linear maps, and the one between the states of two regrowths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array

SAMPLE = 1000


def affine(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows))])


def least_squares(inputs: Array, targets: Array) -> Array:
    """With just enough of a ridge for inputs that are constant or alike."""
    return np.linalg.solve(inputs.T @ inputs + 1e-9 * np.eye(inputs.shape[1]), inputs.T @ targets)


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Each regrowth scales the stimuli anew. This carries over what the last one learned."""

    to_old: Array  # times a new state and a 1
    to_new: Array  # times a change of an old state

    @classmethod
    def between(cls, old: Array, new: Array) -> Rescaling:
        """From the same stimuli, one a row, as each regrowth sees them."""
        sample = slice(None, None, 1 + len(new) // SAMPLE)
        old, new = old[sample], new[sample]
        return cls(least_squares(affine(new), old).T, least_squares(affine(old), new).T[:, :-1])

    def of_components(self, figures: Array) -> Array:
        """For each new component, the mean figure of the old ones that it is made of."""
        parts = self.to_new.T**2 + 1e-9
        return np.asarray(figures @ parts / parts.sum(axis=0))
