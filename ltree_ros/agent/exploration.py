"""How much to explore: less as experience grows, and more again when the world changes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ltree_ros.agent.options import AgentOptions
from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic import Critic, Transitions

FIRST_NOISE, FIRST_PERSISTENCE = 0.8, 0.7  # before anything has been learned
PLAIN_NOISE, PLAIN_MEMORY = 0.2, 1 / 9  # without a critic; the second in horizons
WIDEST, NARROWEST, CURIOUS = 0.85, 0.03, 0.4  # the last adds to the first while no reward shows
# Learning takes time scales, but also steps. These are for a response of one number.
HALF_LIFE, HALF_LIFE_STEPS = 300.0, 700.0
SHORTFALL = 0.45  # share of the rewards' range, below the best, at which a step counts for half
MEMORY = 0.5  # time scales over which the noise forgets itself
TILT = 1.5  # the logarithm of the worst leaf's spread over the best one's
# An error of the model over this many times the usual one, and over the floor, is a change.
SURPRISE, ERROR_FLOOR = 3.0, 0.02
POOR = 0.25  # units of reward below the best stretches
TAUGHT = 0.4  # share of the noise, while the agent is still close to its teacher
PREDICTING = 0.6  # the least noise with a TD network, which forgets actions that are never tried


@dataclass(frozen=True, eq=False)
class Exploration:
    noise: float  # its standard deviation, in the mean over the leaves
    persistence: float  # from one step to the next
    experience: float = 0.0  # in half-lives, since the world last changed
    poor_reward: float = -math.inf  # in the model's unit; a stall below it is worth leaving

    @classmethod
    def plain(cls, horizon: float) -> Exploration:
        return cls(PLAIN_NOISE, math.exp(-1 / (PLAIN_MEMORY * horizon)))

    def after(
        self, steps: Transitions, unseen: int, critic: Critic, last: Critic | None
    ) -> Exploration:
        """Once the last `unseen` steps are learned. They count as far as they went well."""
        usual = (last or critic).model.usual_errors + ERROR_FLOOR
        kept = min(1, *(SURPRISE * usual / (critic.model.errors + 1e-9))) ** 2
        responses = steps.responses.shape[1]
        counted = unseen * (1 - critic.model.curiosity) * _settledness(steps, unseen)
        half_life = (HALF_LIFE * critic.time_scale + HALF_LIFE_STEPS) * math.sqrt(responses)
        experience = kept * self.experience + counted / half_life
        widest = WIDEST + CURIOUS * critic.model.curiosity
        # Noise that is slower, or in more numbers, moves the state further, so it is narrower.
        noise = NARROWEST + widest / (critic.time_scale * responses) ** (1 / 3) / (
            1 + experience**3
        )
        persistence = math.exp(-1 / (MEMORY * critic.time_scale))
        return Exploration(noise, persistence, experience, _poor_reward(steps, critic))

    def suited(self, options: AgentOptions, teacher_weight: float) -> Exploration:
        noise = max(self.noise, PREDICTING * bool(options.predict.events))
        return replace(self, noise=options.noise * noise * max(1 - teacher_weight, TAUGHT))

    def spreads(self, reinforcements: Array) -> Array:
        """Each leaf's noise: wide where it does badly, and narrow where it does well."""
        return np.asarray(self.noise * np.exp(TILT * (0.5 - reinforcements)))


def _settledness(steps: Transitions, unseen: int) -> float:
    """Up to 1, as the new rewards come as near the best ones as a good policy's do."""
    low, high = np.quantile(steps.rewards, [0.02, 0.98])
    shortfall = (high - steps.rewards[-unseen:].mean()) / (high - low + 1e-300)
    return float(1 / (1 + (max(min(shortfall, 1), 0) / SHORTFALL) ** 3))


def _poor_reward(steps: Transitions, critic: Critic) -> float:
    """Well below the best stretches' reward, and under half of it.

    A robot in a corridor sees no change either, but it earns more than that.
    """
    length = min(round(critic.time_scale), len(steps.rewards))
    stretches = np.convolve(steps.rewards / critic.model.unit, np.full(length, 1 / length), "valid")
    best = float(np.quantile(stretches, 0.98))
    return min(best - POOR, best / 2)


@kernel
def wander(drift: Array, fresh: Array, persistence: float) -> None:
    """Move `drift`, smooth noise of unit variance, on by a step."""
    for j in range(len(drift)):
        drift[j] = persistence * drift[j] + math.sqrt(1 - persistence**2) * fresh[j]
