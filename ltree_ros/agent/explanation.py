"""Why an agent responds as it does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.policy import Policy
from ltree_ros.arrays import Array, as_columns
from ltree_ros.compiled import one_thread
from ltree_ros.critic import lookahead
from ltree_ros.tree.conditional import search


@dataclass(frozen=True, eq=False)
class Explanation:
    """Responses are in the user's units, one a row.

    Attributes:
        response: What `act` gives without exploring.
        leaves: Indices of the leaves that answered, the largest share first.
        shares: How much each of them counts. They sum to 1.
        proposals: The response that each of them proposes.
        scores: The critic's advantage of each proposal over `response`, in units of reward;
            NaN without a critic.
        familiarity: The share of remembered stimuli that are rarer than this one. A usual
            stimulus has about 0.5, and one unlike any has 0.
    """

    response: Array
    leaves: Array
    shares: Array
    proposals: Array
    scores: Array
    familiarity: float


def explain(policy: Policy, bounds: Bounds, wide_stimulus: Array) -> Explanation:
    tree, state = policy.tree, policy.state_of(wide_stimulus)
    leaves, shares, means, log_density = search(tree.given_stimulus, state[0])
    order, (centres, scales) = np.argsort(-shares), tree.units[:, tree.stimulus_size :]
    units = np.vstack([centres + scales * means[order], policy.respond(state)[0]]).clip(-1, 1)
    scores = np.full(len(units), np.nan)
    if critic := policy.critic:
        offsets = as_columns(units - policy.controllers.respond(state)[0])[:, None]
        with one_thread():
            returns = lookahead.score(critic, policy.controllers, as_columns(state), offsets)
        scores = critic.model.unit * returns[0].astype(float)
    responses = np.array([bounds.from_unit(unit) for unit in units])
    return Explanation(
        response=responses[-1],
        leaves=leaves[order],
        shares=shares[order],
        proposals=responses[:-1],
        scores=scores[:-1] - scores[-1],
        familiarity=float(np.mean(policy.usual_densities <= log_density)),
    )
