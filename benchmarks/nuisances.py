"""Tasks with changes that should not matter, as `Nuisance/KIND-TASK`."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformAction, TransformObservation

from robot_tasks import Drifting

TASKS = ("Quad-v0", "Pole100-v0", "Pendulum-v1", "Reacher-v5")
NOISE = 0.01  # of each reading's spread under random play


def _observed(env, change):
    return TransformObservation(env, change, Box(-np.inf, np.inf, env.observation_space.shape))


def shuffled(task):
    """The readings in another order, in units up to a hundred times larger or smaller."""
    env, rng = gym.make(task), np.random.default_rng(0)
    size = env.observation_space.shape[0]
    order, units = rng.permutation(size), 10 ** rng.uniform(-2, 2, size)
    return _observed(env, lambda seen: np.float32(seen[order] * units))


def rotated(task):
    env = gym.make(task)
    low, high = env.action_space.low, env.action_space.high
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(low), len(low))))[0]

    def turn(unit):
        return low + (high - low) * ((rotation @ unit).clip(-1, 1) + 1) / 2

    return TransformAction(env, turn, Box(-1, 1, low.shape))


def noisy(task):
    env, rng, seen = gym.make(task), np.random.default_rng(0), []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(500):
        reading, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(reading)
        if terminated or truncated:
            env.reset()
    spreads = NOISE * np.std(seen, axis=0)
    return _observed(env, lambda reading: np.float32(rng.normal(reading, spreads)))


KINDS = {"shuffled": shuffled, "rotated": rotated, "noisy": noisy, "drifting": Drifting}
for _kind, _make in KINDS.items():
    for _task in TASKS:
        gym.register(f"Nuisance/{_kind}-{_task}", lambda make=_make, task=_task: make(task))
