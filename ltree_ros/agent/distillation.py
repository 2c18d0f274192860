"""Growing a tree of blended leaves that responds as wished."""

from __future__ import annotations

import numpy as np

from ltree_ros.agent.imitation import ROOMY_WIDTH
from ltree_ros.agent.options import AgentTreeOptions
from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.tree import LearningTree
from ltree_ros.tree.controllers import Controllers
from ltree_ros.tree.learning_tree import RESPONSE_EMPHASIS

SMOOTHING = 0.2
FULLNESS = 0.7  # of a leaf, in the mean, as a share of the size at which it would be split


def distil(
    states: Array,
    responses: Array,
    weights: Array,
    leaves: float,
    relevance: Array,
    options: AgentTreeOptions,
) -> Controllers:
    """One decision a row. The leaves part across the components that are `relevant`."""
    stretch = np.sqrt(relevance.clip(0.05, 4))
    units = np.r_[
        np.sqrt(np.mean(stretch**2)) / stretch, [1 / RESPONSE_EMPHASIS] * len(responses.T)
    ]
    size = len(states) / leaves / FULLNESS
    chosen = options.completed(
        leaf_size=size, smoothing=SMOOTHING * min(len(relevance) / ROOMY_WIDTH, 1)
    ).model_copy(update={"exploration": 0})
    controllers = Controllers(LearningTree.grow(states, responses.clip(-1, 1), None, chosen, units))
    controllers.imitate(as_columns(states), as_columns(responses), weights.astype(Single))
    return controllers
