import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformAction, TransformObservation, TransformReward
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import steps_in
from ltree_ros.agent.scaling import Scaling
from ltree_ros.agent.symmetry import ENOUGH_ROWS, find_mirror, with_images

needs_tasks = pytest.mark.skipif(np.__version__.startswith("1.21"), reason="needs NumPy 1.22")


def wander_in(env, count=1000, seed=0):
    steps, space = steps_in(env, count, seed), env.observation_space
    return steps, Scaling.fit(steps, space.low, space.high)


def seeing(env, columns):
    space = gym.spaces.Box(env.observation_space.low[columns], env.observation_space.high[columns])
    return TransformObservation(env, lambda seen: seen[columns], space)


@needs_tasks
def test_the_image_of_a_drive_is_the_drive_in_the_mirrored_room():
    steps, scaling = wander_in(gym.make("reference_tasks:RefNavigate-v0"))
    both = with_images(steps, scaling)
    images, real = np.split(both.states[both.sources], 2)
    assert np.array_equal(real, steps.states[steps.sources])
    assert np.array_equal(images[:, :9], real[:, 8::-1])
    assert np.array_equal(images[:, 9:], real[:, 9:] * [1, 1, -1])
    assert np.array_equal(both.responses, np.vstack([steps.responses * [1, -1], steps.responses]))
    assert np.array_equal(both.rewards, np.tile(steps.rewards, 2))
    assert not both.is_followed[len(real) - 1]


@needs_tasks
@pytest.mark.parametrize(
    "spoil",
    [
        lambda env: TransformAction(env, lambda action: action + np.array([0, 0.4]), None),
        lambda env: TransformReward(env, lambda earned: earned + env.unwrapped._observe()[11]),
        lambda env: seeing(env, [1, 4, 7, 9, 10, 11]),
        lambda env: seeing(env, [*range(9), 12, 13]),
    ],
    ids=[
        "pulls to the left",
        "paid for one side",
        "sonars would have to swap",
        "left and right tie",
    ],
)
def test_no_mirror_where_it_would_mislead(spoil):
    assert find_mirror(*wander_in(spoil(gym.make("reference_tasks:RefSluggish-v0")))) is None


@settings(max_examples=15)
@given(st.permutations(range(3)), st.floats(-6, 6), st.integers(0, 99))
def test_the_mirror_is_found_in_any_order_and_unit(order, exponent, seed):
    env = TransformObservation(gym.make("Pendulum-v1"), lambda s: s[order] * 10**exponent, None)
    signs, response_signs = find_mirror(*wander_in(env, 600, seed))
    assert list(signs) == [[1, -1, -1][k] for k in order]
    assert list(response_signs) == [-1]


def test_images_give_way_to_real_steps():
    for count in (ENOUGH_ROWS - 500, ENOUGH_ROWS + 500):
        both = with_images(*wander_in(gym.make("Pendulum-v1"), count))
        assert len(both.sources) == max(count, ENOUGH_ROWS)
