"""The forest with which a model of format 1 refines its tree's responses.

Such a model answers exactly as it did until its first regrowth, which starts from those answers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel

EVEN = 0.15  # a valley whose tilt is under this share of its depth has two equally good sides


@dataclass(frozen=True, eq=False)
class Refinement:
    """Trees in one table, their roots first. Each leaf holds a parabola for each response.

    A state goes to the right child if x[first] + slope * x[second] >= cut. A leaf is its own left
    child, with an infinite cut.
    """

    links: Array  # (node, [first, second, left child, parent])
    planes: Array  # (node, [slope, cut])
    trees: int
    parabolas: Array  # (node, [slope or curvature], response)
    reach: float  # how far a response may be moved

    def __call__(self, state: Array, response: Array) -> Array:
        forest = self.links, self.planes, self.trees, self.parabolas
        return _refine(*forest, self.reach, state[0], response)


@kernel
def _refine(
    links: Array,
    planes: Array,
    trees: int,
    parabolas: Array,
    reach: float,
    state: Array,
    response: Array,
) -> Array:
    leaves, refined = np.empty(trees, np.int64), np.empty(len(response))
    for tree in range(trees):
        node = tree
        while links[node, 2] > node:
            along = state[links[node, 0]] + planes[node, 0] * state[links[node, 1]]
            node = int(links[node, 2]) + int(along >= planes[node, 1])
        leaves[tree] = node
    for j in range(len(response)):
        slope = curvature = 0.0
        for leaf in leaves:
            slope, curvature = slope + parabolas[leaf, 0, j], curvature + parabolas[leaf, 1, j]
        start = min(max(response[j], -1.0), 1.0)
        low, high = max(start - reach, -1.0), min(start + reach, 1.0)
        rise = start if abs(slope) <= EVEN * curvature else slope + curvature * (low + high)
        if curvature < 0:
            refined[j] = min(max(-slope / (2 * curvature), low), high)
        elif rise == 0 or slope == curvature == 0:
            refined[j] = start
        else:
            refined[j] = high if rise > 0 else low
    return refined
