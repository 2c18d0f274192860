"""Kernels that cut a space into cells, many times over, and find the cells of points."""

from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel

TRIES = 6  # random cuts among which a node takes the best
JUDGES = 96  # rows by which a cut is judged, at most
CHUNK = 64  # points that descend together, so that no branch has to be predicted


class Partition(NamedTuple):
    """Trees in one table, their roots first; children follow their parents.

    A point goes to the right child if x[first] + slope * x[second] >= cut. A leaf is its own left
    child, with an infinite cut.
    """

    links: Array  # (node, [first, second, left child, parent])
    planes: Array  # (node, [slope, cut])
    trees: int


@kernel
def _uniform(state: Array) -> float:
    """Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@kernel
def _choose_cut(
    points: Array, targets: Array, rows: Array, least: int, state: Array, link: Array, plane: Array
) -> bool:
    """Of a few cuts, each across two axes, keep the one that best separates the targets."""
    stride = 1 + len(rows) // JUDGES
    count, width, best = (len(rows) - 1) // stride + 1, points.shape[1], -1.0
    centred, along = np.empty((targets.shape[1], count)), np.empty(count)
    for k in range(len(centred)):
        mean = 0.0
        for i in range(count):
            centred[k, i] = targets[rows[i * stride], k]
            mean += centred[k, i] / count
        for i in range(count):
            centred[k, i] -= mean
    for _ in range(TRIES):
        first, second = np.uint32(_uniform(state) * width), np.uint32(_uniform(state) * width)
        slope = 2.4 * (_uniform(state) + _uniform(state) - 1) * (first != second)
        for i in range(count):
            along[i] = points[rows[i * stride], first] + slope * points[rows[i * stride], second]
        cut = (along[int(_uniform(state) * count)] + along[int(_uniform(state) * count)]) / 2
        below, gain = 0, 0.0
        for i in range(count):
            below += along[i] < cut
        if min(below, count - below) * stride < least:
            continue
        for k in range(len(centred)):
            total = 0.0
            for i in range(count):
                total += centred[k, i] * (along[i] < cut)
            gain += total * total / (below * (count - below))
        if gain > best:
            best, link[0], link[1], plane[0], plane[1] = gain, first, second, slope, cut
    return best >= 0


@kernel
def grow(
    points: Array, targets: Array, trees: int, least: int, state: Array
) -> tuple[Partition, Array]:
    """Trees with about `least` points or more in each leaf, and the leaves of those points."""
    count = len(points)
    room = trees * (3 * (count // least) + 3)
    links, planes = np.empty((room, 4), np.uint32), np.empty((room, 2))
    spans = np.empty((room, 3), np.int64)  # each node's tree, and its stretch of that tree's rows
    rows, leaves = np.empty((trees, count), np.uint32), np.empty((trees, count), np.uint32)
    for tree in range(trees):
        spans[tree, 0], spans[tree, 1], spans[tree, 2], links[tree, 3] = tree, 0, count, tree
        for i in range(count):
            rows[tree, i] = i
    node, nodes = 0, trees
    while node < nodes:
        tree, start, stop = spans[node, 0], spans[node, 1], spans[node, 2]
        here, link, plane = rows[tree][start:stop], links[node], planes[node]
        is_large = len(here) >= 2 * least and nodes + 2 <= room
        if is_large and _choose_cut(points, targets, here, least, state, link, plane):
            first, second, slope, cut, below = link[0], link[1], plane[0], plane[1], 0
            for i in range(len(here)):
                row = here[i]
                here[i], here[below] = here[below], row
                below += points[row, first] + slope * points[row, second] < cut
            link[2] = nodes
            for left, right in ((start, start + below), (start + below, stop)):
                spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = tree, left, right
                links[nodes, 3] = node
                nodes += 1
        else:
            link[0], link[1], link[2], plane[0], plane[1] = 0, 0, node, 0.0, np.inf
            for i in range(len(here)):
                leaves[tree, here[i]] = node
        node += 1
    return Partition(links[:nodes], planes[:nodes], trees), leaves


@kernel
def _descend(links: Array, planes: Array, point: Array, node: int) -> int:
    along = point[links[node, 0]] + planes[node, 0] * point[links[node, 1]]
    return np.uint32(links[node, 2] + (along >= planes[node, 1]))  # type: ignore[return-value]


@kernel
def locate(partition: Partition, points: Array) -> Array:
    """The leaf of each point in each tree: (tree, point)."""
    links, planes, trees = partition
    leaves = np.empty((trees, len(points)), np.uint32)
    for start in range(0, len(points), CHUNK):
        chunk = points[start : start + CHUNK]
        band = CHUNK // len(chunk)  # few points descend several trees at a time
        for first in range(0, trees, band):
            last, moved = min(first + band, trees), True
            for tree in range(first, last):
                for i in range(len(chunk)):
                    leaves[tree, start + i] = tree
            while moved:
                moved = False
                for tree in range(first, last):
                    for i in range(len(chunk)):
                        at = np.uint64(start + i)
                        child = _descend(links, planes, chunk[i], leaves[tree, at])
                        moved |= child != leaves[tree, at]
                        leaves[tree, at] = child
    return leaves


@kernel
def average(table: Array, leaves: Array) -> Array:
    """For each point, the mean over the trees of its leaves' rows of `table`."""
    out, share = np.empty((leaves.shape[1], table.shape[1])), 1 / len(leaves)
    for i in range(len(out)):
        total = out[i]
        for k in range(len(total)):
            total[k] = 0.0
        for tree in range(len(leaves)):
            row = table[leaves[tree, i]]
            for k in range(len(total)):
                total[k] += share * row[k]
    return out


@kernel
def look_up(links: Array, planes: Array, trees: int, table: Array, points: Array) -> Array:
    """`average` at `points`, in the one call that a decision can afford."""
    return average(table, locate(Partition(links, planes, trees), points))
