"""What the whole learner must be able to do, on small tasks that each show one thing."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from ltree_ros import Agent, AgentOptions
from ltree_ros.training.evaluation import Frozen, score_episodes
from ltree_ros.training.learning import Training


class Balance(gym.Wrapper):
    """The cart and pole, with a force of any size, and nothing to pay but for a fall."""

    def __init__(self):
        super().__init__(gym.wrappers.TimeLimit(CartPoleEnv(), 1000))
        self.action_space = gym.spaces.Box(-10, 10, (1,))

    def step(self, action):
        self.unwrapped.force_mag = float(action[0])
        seen, _, fell, truncated, info = self.env.step(1)
        return seen, -float(fell), fell, truncated, info


@pytest.mark.slow
def test_a_reward_that_is_silent_until_the_fall_still_teaches_balance():
    falls = []
    for seed in range(5):
        agent = Agent.for_env(Balance(), seed)
        Training(Balance(), agent, seed).run(2000)
        falls.append(-score_episodes(Balance(), Frozen(agent), 0, 2)["return"])
    assert np.mean(falls) <= 0.2


def test_the_tree_alone_swings_a_pendulum_up_among_readings_that_mean_nothing():
    env = gym.make("robot_tasks:DriftingPendulum-v0")
    agent = Agent.for_env(env, options=AgentOptions(polish=False))
    Training(env, agent, 0).run(1500)
    assert score_episodes(env, Frozen(agent), 0, 10)["return"] > -250


def test_a_joint_that_has_nothing_to_do_rests_at_the_target_but_not_on_the_way():
    """Two joints move one tip, so they could go on for ever in opposite ways."""
    agent, rng = Agent([-9] * 3, [9] * 3, [-1] * 2, [1] * 2), np.random.default_rng(0)

    def play(explore):
        joints, target, speeds = rng.uniform(-0.5, 0.5, 2), rng.uniform(-1, 1), []
        for step in range(30):
            speeds.append(agent.act([*joints, target - joints.sum()], explore))
            joints = joints + 0.1 * speeds[-1]
            error = target - joints.sum()
            if explore:
                agent.observe(-abs(error), [*joints, error], truncated=step == 29)
        return abs(error), abs(speeds[-1]).max()

    for _ in range(40):
        play(explore=True)
    errors, speeds = np.transpose([play(explore=False) for _ in range(10)])
    assert errors.max() < 0.05 and speeds.max() < 0.02


def test_exploration_fades_and_comes_back_when_the_motor_is_reversed():
    agent, rng, place, noises = Agent([-2], [2], [-1], [1]), np.random.default_rng(0), 0.0, []
    for gain, steps in (0.5, 300), (0.5, 2200), (-0.5, 500):
        for _ in range(steps):
            place = np.clip(place + gain * agent.act([place])[0] + rng.normal(0, 0.05), -2, 2)
            agent.observe(-abs(place), [place])
        noises.append(agent.policy.exploration.noise)
    early, settled, surprised = noises
    assert settled < early / 4 and surprised > 4 * settled


def test_the_time_scale_follows_the_control_rate():
    horizons = []
    for task, steps in ("Pole25-v0", 100), ("Pole100-v0", 400):
        env = gym.make(f"robot_tasks:{task}")
        Training(env, agent := Agent.for_env(env), 0).run(steps)
        horizons.append(agent.policy.critic.time_scale / steps)
    assert 0.5 < horizons[0] / horizons[1] < 2  # counted in steps alike, it would be 4


def test_polish_can_be_turned_off_without_learning_any_further():
    env = gym.make("Pendulum-v1")
    Training(env, agent := Agent.for_env(env), 0).run(100)
    stimulus = agent.memory.rows["stimulus"][-1].copy()
    alone, _ = agent.policy.controllers.respond(agent.policy.state_of(stimulus))
    agent.options = AgentOptions(polish=False)
    assert agent.act(stimulus, explore=False) == pytest.approx(2 * alone, abs=1e-6)
