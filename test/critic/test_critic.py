import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from ltree_ros.critic.dynamics import fit_effects
from ltree_ros.critic.forest import Regression, affine
from ltree_ros.critic.gradients import MOST_CARRIED, TRACE, missed_slopes

from ltree_ros import Agent
from ltree_ros.critic import Transitions
from ltree_ros.training.evaluation import Frozen, score_episodes
from ltree_ros.training.learning import Training


@settings(max_examples=10)
@given(st.integers(0, 99))
def test_traced_slopes_are_exact_in_a_linear_world(seed):
    rng, count, discount = np.random.default_rng(seed), 3000, 0.9
    motion = MOST_CARRIED * np.linalg.qr(rng.normal(size=(3, 3)))[0]
    push, pay = rng.normal(size=(3, 2)), rng.normal(size=3)
    responses, states = rng.uniform(-1, 1, (count, 2)), np.zeros((count + 1, 3))
    for i, response in enumerate(responses):
        states[i + 1] = motion @ states[i] + push @ response + 0.05 * rng.normal(size=3)
    steps = Transitions(
        states, np.arange(count), responses, states[:-1] @ pay, np.zeros(count, bool)
    )
    effects = fit_effects(steps, 0.0, rng)
    forest = Regression(states, states, affine(states), rng, trees=1, leaf_size=count, ridge=1e-6)

    def missed(value_slopes):
        found = missed_slopes(steps, effects, forest.fit(states @ value_slopes), discount)
        return np.median(found, axis=0)

    def summed(factor):
        return np.linalg.solve(np.eye(3) - factor * motion.T, pay)

    carry = discount * TRACE
    assert missed(summed(discount)) == pytest.approx(0, abs=0.05)
    assert missed(np.zeros(3)) == pytest.approx(carry * push.T @ summed(carry), rel=0.05, abs=0.05)


class Balance(gym.Wrapper):
    """The cart and pole, with a force of any size, and nothing to pay but for a fall."""

    def __init__(self):
        super().__init__(gym.wrappers.TimeLimit(CartPoleEnv(), 1000))
        self.action_space = gym.spaces.Box(-10, 10, (1,))

    def step(self, action):
        self.unwrapped.force_mag = float(action[0])
        seen, _, fell, truncated, info = self.env.step(1)
        return seen, -float(fell), fell, truncated, info


def test_a_reward_that_is_silent_until_the_fall_still_teaches_balance():
    falls = []
    for seed in range(5):
        agent = Agent.for_env(Balance(), seed)
        Training(Balance(), agent, seed).run(2000)
        falls.append(-score_episodes(Balance(), Frozen(agent), 0, 2)["return"])
    assert np.mean(falls) <= 0.2
