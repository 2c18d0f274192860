import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltree_ros.agent.scaling import Scaling
from ltree_ros.critic import Transitions


def scaling_of(readings, responses, low=-np.inf, high=np.inf):
    count, bound = len(responses), np.ones(readings.shape[1])
    steps = Transitions(
        readings, np.arange(count), responses, responses[:, 0], np.zeros(count, bool)
    )
    return Scaling.fit(steps, low * bound, high * bound)


def drive(seed, steps=1000):
    """A unicycle's place and heading, each of which covers far more than 2π; and its commands."""
    commands = np.random.default_rng(seed).uniform(-1, 1, (steps, 2))
    heading = np.cumsum(np.append(0, 0.6 * commands[:, 1] + 0.05))
    moves = (1 + commands[:, :1]) * np.column_stack([np.cos(heading), np.sin(heading)])[:-1]
    return np.column_stack([np.cumsum(np.vstack([[0, 0], moves]), axis=0), heading]), commands


@settings(max_examples=10)
@given(st.integers(0, 999), st.booleans())
def test_a_heading_gives_the_same_state_in_every_turn(seed, is_wrapped):
    poses, commands = drive(seed)
    if is_wrapped:
        poses[:, 2] = np.angle(np.exp(1j * poses[:, 2]))
    scaling = scaling_of(poses, commands)
    assert scaling.angles.tolist() == [2]
    assert scaling(poses + np.array([0, 0, 4 * np.pi])) == pytest.approx(scaling(poses))


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(0.3, 10), st.sampled_from([50, 200, 1000]))
def test_the_place_and_speed_of_a_cart_with_friction_are_no_angles(seed, unit, steps):
    pushes, cart = np.random.default_rng(seed).uniform(-1, 1, (steps, 1)), [np.zeros(2)]
    for push in pushes[:, 0]:
        place, speed = cart[-1]
        force = push - 0.1 * np.sign(speed) - 0.05 * place
        cart.append([place + 0.3 * speed, 0.95 * speed + force])
    assert not len(scaling_of(unit * np.array(cart), pushes).angles)


def test_a_wide_fan_keeps_what_lasts_and_leaves_the_other_readings_as_they_are():
    rng, bearings = np.random.default_rng(0), np.linspace(0, np.pi, 100)
    drifts = np.sin(np.cumsum(rng.normal(0, 0.2, (1001, 2)), axis=0))
    ranges = 2 + drifts[:, :1] * np.cos(bearings) + rng.normal(0, 0.2, (1001, 100))
    readings, highs = np.column_stack([ranges, drifts[:, 1]]), np.append([4] * 100, np.inf)
    states = scaling_of(readings, np.diff(drifts, axis=0), 0, highs)(readings)
    likeness = abs(np.corrcoef(drifts.T, states.T)[:2, 2:]).max(axis=1)
    assert states.shape[1] < 20 and likeness[0] > 0.9 and likeness[1] == pytest.approx(1)
