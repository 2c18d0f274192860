"""A grown model: immutable, so a new one can replace it while the robot drives."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ltree_ros.agent.exploration import Exploration
from ltree_ros.agent.refinement import Refinement
from ltree_ros.agent.scaling import Scaling
from ltree_ros.arrays import Array, as_columns
from ltree_ros.compiled import one_thread, total
from ltree_ros.critic import Critic, lookahead
from ltree_ros.critic.resting import Rest
from ltree_ros.tree import LearningTree
from ltree_ros.tree.conditional import log_densities, propose
from ltree_ros.tree.controllers import Controllers

NO_SAMPLES = np.empty((1, 0, 1))


@dataclass(frozen=True, eq=False)
class Rival:
    """A second solution, where one is as good as the tree's."""

    tree: LearningTree
    share: float  # of the remembered states that have one


@dataclass(frozen=True, eq=False)
class Teacher:
    """The taught decisions, and how far they still decide the response."""

    tree: LearningTree
    weight: float


@dataclass(frozen=True, eq=False)
class Policy:
    """Its responses are on the scale from -1 to 1, but may stray beyond.

    With a critic, the tree's leaves were fitted together, and their responses are blended.
    Without one, each leaf holds decisions as they were, and may be a solution of its own.
    """

    scaling: Scaling
    tree: LearningTree
    exploration: Exploration
    usual_densities: Array  # the tree's log density at a sample of the remembered stimuli
    answers: Array | None  # the trees of the TD network, if there is one
    steps: int  # that the agent had taken by then
    grown_at: int = 0  # and when the leaves were last drawn anew
    critic: Critic | None = None
    polish: bool = False  # whether the critic looks ahead from the tree's response
    rest: Rest | None = None
    rival: Rival | None = None
    teacher: Teacher | None = None
    refinement: Refinement | None = None

    @cached_property
    def controllers(self) -> Controllers:
        return Controllers(self.tree)

    def state_of(self, stimulus: Array) -> Array:
        state = self.scaling(stimulus[None])
        return self.tree.complete(state).copy() if math.isnan(total(state)) else state

    def respond(
        self, state: Array, normals: Array = NO_SAMPLES, alone: bool = False
    ) -> tuple[Array, float]:
        """A response, and the size of the noise to explore it with.

        Without `normals`, it is the best known. With them, it may be any solution: the first
        picks which, and there is one more for each number of the response. `alone` leaves the
        critic out.
        """
        if self.critic is None:
            response = propose(self.tree.given_stimulus, state, normals)[0, -1]
            refined = self.refinement(state, response) if self.refinement else response
            return refined, self.exploration.noise
        response, spread = self.controllers.respond(state)
        if normals.size and (other := self._rival_response(state, normals[0, 0, 0])) is not None:
            response = other
        elif self.polish and not alone:
            response = self._polished(self.critic, as_columns(state), response, bool(normals.size))
        if self.teacher:
            taught = propose(self.teacher.tree.given_stimulus, state, NO_SAMPLES)[0, 0]
            response = taught + (1 - self.teacher.weight) * (response.clip(-1, 1) - taught)
        return response, spread

    def rival_share(self, state: Array) -> float:
        """Up to a half, where all the remembered states nearby have a second solution."""
        if self.rival is None:
            return 0.0
        theirs, ours = (
            log_densities(t.given_stimulus, state) for t in (self.rival.tree, self.tree)
        )
        return math.exp(min(math.log(self.rival.share) + theirs[0] - ours[0], 0)) / 2

    @one_thread()
    def _polished(self, critic: Critic, state: Array, response: Array, exploring: bool) -> Array:
        scores, offsets = lookahead.probe(critic, self.controllers, state)
        response = response + lookahead.best_offsets(critic, scores, offsets)[:, 0]
        if self.rest and not exploring:
            share = self.rest.share(critic, self.controllers, state)
            response = (1 - share) * response.clip(-1, 1) + share * self.rest.response
        return response

    def _rival_response(self, state: Array, normal: float) -> Array | None:
        """The second solution, as often as its share, for a standard normal number."""
        if self.rival is None or math.erfc(normal / math.sqrt(2)) / 2 >= self.rival_share(state):
            return None
        return np.asarray(propose(self.rival.tree.given_stimulus, state, NO_SAMPLES)[0, 0])
