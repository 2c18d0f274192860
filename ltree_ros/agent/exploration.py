"""How much to explore: less as experience grows, and more again when the world changes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic import Critic

FIRST_NOISE, FIRST_PERSISTENCE = 0.8, 0.7  # before anything has been learned
PLAIN_NOISE, PLAIN_MEMORY = 0.2, 1 / 9  # without a critic; the second in horizons
WIDEST = 0.95  # at a time scale of 1; slower noise moves the state further, so it is narrower
HALF_LIFE = 500.0  # time scales of experience, for each number of the response
LEAST = 0.03
MEMORY = 0.5  # time scales over which the noise forgets itself
TILT = 1.5  # the logarithm of the worst leaf's spread over the best one's
# An error of the model over this many times the usual one, and over the floor, is a change.
SURPRISE, ERROR_FLOOR, HABITUATION = 2.5, 0.02, 0.3


@dataclass(frozen=True, eq=False)
class Exploration:
    noise: float  # its standard deviation, in the mean over the leaves
    persistence: float  # from one step to the next
    experience: float = 0.0  # in half-lives, since the world last changed
    usual_errors: Array = field(default_factory=lambda: np.ones(2))  # the model's

    @classmethod
    def plain(cls, horizon: float) -> Exploration:
        return cls(PLAIN_NOISE, math.exp(-1 / (PLAIN_MEMORY * horizon)))

    def after(self, critic: Critic, steps: int, responses: int) -> Exploration:
        """With so many more steps. Those in which no reward has shown itself do not count."""
        errors, usual = critic.model.errors, self.usual_errors
        kept = min(1, *(SURPRISE * (usual + ERROR_FLOOR) / (errors + 1e-9))) ** 2
        gained = steps * (1 - critic.model.curiosity) / (critic.time_scale * responses)
        experience = kept * self.experience + gained / HALF_LIFE
        return Exploration(
            WIDEST / critic.time_scale ** (1 / 3) / (1 + experience**3) + LEAST,
            math.exp(-1 / (MEMORY * critic.time_scale)),
            experience,
            usual + HABITUATION * (errors - usual),
        )

    def spreads(self, reinforcements: Array) -> Array:
        """Each leaf's noise: wide where its states are worth little, narrow where they are worth much."""
        return np.asarray(self.noise * np.exp(TILT * (0.5 - reinforcements)))


@kernel
def wander(drift: Array, fresh: Array, persistence: float) -> None:
    """Move `drift`, smooth noise of unit variance, on by a step."""
    for j in range(len(drift)):
        drift[j] = persistence * drift[j] + math.sqrt(1 - persistence**2) * fresh[j]
