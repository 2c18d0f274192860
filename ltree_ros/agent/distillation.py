"""Growing a tree of blended leaves that responds as wished."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ltree_ros.agent.imitation import ROOMY_WIDTH
from ltree_ros.agent.options import AgentTreeOptions
from ltree_ros.arrays import Array
from ltree_ros.critic.rescaling import Rescaling
from ltree_ros.tree import LearningTree
from ltree_ros.tree.learning_tree import RESPONSE_EMPHASIS

SMOOTHING = 0.2
FULLNESS = 0.7  # of a leaf, in the mean, as a share of the size at which it would be split


def grown(
    states: Array, responses: Array, leaves: float, relevance: Array, options: AgentTreeOptions
) -> LearningTree:
    """One decision a row. The leaves part across the components that are `relevant`."""
    stretch = np.sqrt(relevance.clip(0.05, 4))
    units = np.r_[
        np.sqrt(np.mean(stretch**2)) / stretch, [1 / RESPONSE_EMPHASIS] * len(responses.T)
    ]
    size = len(states) / leaves / FULLNESS
    chosen = options.completed(
        leaf_size=size, smoothing=SMOOTHING * min(len(relevance) / ROOMY_WIDTH, 1)
    ).model_copy(update={"exploration": 0})
    return LearningTree.grow(states, responses.clip(-1, 1), None, chosen, units)


def carried(tree: LearningTree, rescaling: Rescaling) -> LearningTree:
    """The same leaves, over the new states. They are all alike in what the old ones left out."""
    to_new, size = rescaling.to_new, len(rescaling.to_new)
    change, means = block_diag(to_new, np.eye(tree.response_size)), tree.means
    means[:, : tree.stimulus_size] -= rescaling.to_old[:, -1]
    covariances = change @ tree.covariances @ change.T
    unseen = np.eye(size) - to_new @ rescaling.to_old[:, :-1]
    covariances[:, :size, :size] += unseen @ unseen.T
    return replace(
        tree,
        stimulus_size=size,
        units=np.array([np.zeros(len(change)), np.ones(len(change))]),
        scaled_means=means @ change.T,
        scaled_covariances=covariances,
    )
