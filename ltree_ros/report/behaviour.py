"""What a policy does with the stimuli that it remembers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ltree_ros.agent import Agent
from ltree_ros.agent.explanation import explain
from ltree_ros.agent.memory import Episodes
from ltree_ros.agent.policy import Policy
from ltree_ros.arrays import Array

SAMPLE, PROBES = 500, 3000
MATTERS = 0.2  # share of the greatest influence
BRANCH_SHARE, BRANCH_GAP = 0.2, 0.3  # of the answer, and of a response's range


@dataclass(frozen=True, eq=False)
class Behaviour:
    """One row for each sampled stimulus. Stimuli include any delay line and predictions."""

    stimuli: Array
    responses: Array
    branches: Array  # a second, distinct response that the tree holds; NaN if it has none
    disagreement: Array  # of the answering leaves, as a share of the response's range
    familiarity: Array
    influence: Array  # of each number of the stimulus

    @classmethod
    def of(cls, agent: Agent, policy: Policy) -> Behaviour:
        rng, bounds = np.random.default_rng(0), agent.bounds
        episodes = Episodes.of(agent.memory.rows)
        chosen = rng.permutation(episodes.sources)[:SAMPLE]
        stimuli = agent.history.widen_all(episodes, policy.answers)[chosen]
        answers = [explain(policy, bounds, stimulus) for stimulus in stimuli]
        responses = np.array([answer.response for answer in answers])
        branches, disagreement = np.full(responses.shape, np.nan), np.empty(len(answers))
        for row, answer in enumerate(answers):
            places = answer.proposals / (bounds.response_high - bounds.response_low)
            centred = places - answer.shares @ places
            disagreement[row] = np.sqrt(answer.shares @ centred**2).max()
            nearest = abs(answer.proposals - answer.response).sum(axis=1).argmin()
            is_apart = abs(places - places[nearest]).max(axis=1) > BRANCH_GAP
            if answer.shares[is_apart].sum() > BRANCH_SHARE:
                branches[row] = answer.proposals[is_apart][0]
        familiarity = np.array([answer.familiarity for answer in answers])
        return cls(
            stimuli, responses, branches, disagreement, familiarity, _influence(policy, stimuli)
        )

    @property
    def that_matter(self) -> Array:
        """The numbers of the stimulus that move the response, the strongest first."""
        order = np.argsort(-self.influence, kind="stable")
        return np.asarray(order[self.influence[order] >= MATTERS * self.influence.max()])


def _influence(policy: Policy, stimuli: Array) -> Array:
    """How far the tree's response moves when one number is taken from another stimulus."""
    probes = stimuli[: max(PROBES // stimuli.shape[1], 8)]

    def responses(rows: Array) -> Array:
        return np.array([policy.respond(policy.state_of(row), alone=True)[0] for row in rows]).clip(
            -1, 1
        )

    usual, others, columns = (
        responses(probes),
        np.roll(probes, 1, axis=0),
        np.arange(probes.shape[1]),
    )
    return np.array(
        [abs(responses(np.where(columns == k, others, probes)) - usual).mean() for k in columns]
    )
