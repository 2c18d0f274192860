import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltree_ros.arrays import as_columns
from ltree_ros.critic.network import Examples, Network, schedule
from ltree_ros.critic.outcome import ONWARD, Outcome
from ltree_ros.critic.polynomial import Polynomial
from ltree_ros.critic.predictor import Predictor
from ltree_ros.critic.rescaling import Rescaling

SEEDS = st.integers(0, 999)


def noisy_network(inputs, outputs, rng):
    network = Network.fresh(inputs, 16, outputs, rng)
    network.numbers[0] += rng.normal(0, 0.2, network.numbers.shape[1]).astype(np.float32)
    return network


def evaluated(polynomial, inputs, outputs):
    return polynomial.add_to(np.zeros((outputs, len(inputs)), np.float32), as_columns(inputs)).T


@settings(max_examples=15)
@given(SEEDS)
def test_a_predictors_gradient_is_that_of_its_outputs(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(200, 3))
    laws = Polynomial.fit(inputs, inputs[:, :2] * inputs[:, 1:] + inputs[:, :2] ** 2, range(0))
    predictor = Predictor(noisy_network(3, 2, rng), laws, np.array([[0.3, 0.6], [1, 1]]))
    at, nudge = as_columns(inputs[:5]), as_columns(0.01 * rng.normal(size=(5, 3)))
    slopes = as_columns(rng.normal(size=(5, 2)))
    found = predictor.backward(at, predictor.forward(at)[1], slopes)
    change = (predictor(at + nudge) - predictor(at - nudge)) / 2
    assert (found * nudge).sum(axis=0) == pytest.approx((slopes * change).sum(axis=0), abs=1e-4)


def outcome_of(potential, rng, evidence):
    """For two states and one response."""
    laws = Polynomial(np.empty((0, 3), np.int64), np.empty(0, np.float32))
    general = Predictor(noisy_network(5, 4, rng), laws, np.ones((2, 4)))
    return Outcome(general, potential, np.float32([0.1, 0.3]), np.array([[evidence], [1]]))


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([0, 0.5, 1]))
def test_an_outcomes_gradient_is_that_of_its_outputs(seed, share):
    rng = np.random.default_rng(seed)
    outcome = outcome_of(noisy_network(2, 2, rng), rng, share)
    at, nudge, slopes = (as_columns(rng.normal(size=(6, size))) for size in (5, 5, 4))
    found = outcome.backward(at, outcome.forward(at)[1], slopes.copy())
    change = (outcome.forward(at + 3e-3 * nudge)[0] - outcome.forward(at - 3e-3 * nudge)[0]) / 6e-3
    assert (found * nudge).sum(axis=0) == pytest.approx((slopes * change).sum(axis=0), abs=0.02)


def test_a_potential_learns_a_reward_for_progress_and_pays_nothing_for_a_round_trip():
    rng = np.random.default_rng(0)
    path = np.sin(np.cumsum(rng.normal(0, 0.2, (1001, 2)), axis=0)).astype(np.float32)
    rewards = -5 * np.diff(np.linalg.norm(path, axis=1))[:, None]
    potential, steps = Network.fresh(2, 32, 2, rng), Examples(path, rewards, 1 + 0 * rewards)
    potential.fit_rises(steps, rng.integers(1000, size=(600, 64)), schedule(600, 0.01), 0.0)
    there_and_back = as_columns(np.array([[0.4, 0, 0, -2, 0], [0.6, 0, 0, 2, 0]]))
    earned = outcome_of(potential, rng, 1).forward(there_and_back)[0][ONWARD]
    assert earned == pytest.approx([1, -1], abs=0.1) and abs(earned.sum()) < 0.03


@settings(max_examples=15)
@given(SEEDS, st.integers(3, 5))
def test_a_network_computes_the_same_after_a_rescaling(seed, size):
    rng = np.random.default_rng(seed)
    network, new = noisy_network(3, 2, rng), rng.normal(size=(50, size))
    old = new[:, :3] * rng.uniform(0.5, 2, 3) + rng.normal(size=3)
    converted = network.converted(Rescaling.between(old, new).to_old, np.diag([2.0, -1.0]))
    expected = [[2], [-1]] * network(as_columns(old))
    assert converted(as_columns(new)) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=15)
@given(SEEDS)
def test_the_quadratic_finds_a_law_among_idle_inputs_in_a_hundred_steps(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(600, 15))
    law = (inputs[:, 2] * inputs[:, 14] - 0.5 * inputs[:, 7] + 1)[:, None]
    found = Polynomial.fit(inputs[:100], law[:100] + rng.normal(0, 0.05, (100, 1)), range(14, 15))
    assert {(0, 2, 14), (0, -1, 7)} <= set(map(tuple, found.terms.tolist()))
    assert np.std(evaluated(found, inputs[100:], 1) - law[100:]) < 0.05


def test_held_out_errors_give_each_output_to_the_part_that_predicts_it():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, (1500, 2)).astype(np.float32)
    targets = np.column_stack([inputs[:, 0] * inputs[:, 1], np.sin(3 * inputs[:, 0])])
    seen = Examples(inputs[:1000], targets[:1000], np.ones((1000, 2), np.float32))
    network = Network.fresh(2, 32, 2, rng)
    network.fit(seen, rng.integers(1000, size=(1500, 64)), schedule(1500, 0.01), 0.0)
    laws = Polynomial.fit(seen.inputs, seen.targets, range(0))
    unseen = as_columns(inputs[1000:]), as_columns(targets[1000:])
    evidence = Predictor(network, laws, np.zeros((2, 2))).judged(*unseen)
    assert Predictor(network, laws, evidence).shares == pytest.approx([0, 1], abs=0.05)
