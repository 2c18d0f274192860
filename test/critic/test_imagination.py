from dataclasses import replace

import numpy as np
import pytest

from ltree_ros import Agent
from ltree_ros.agent.distillation import carried
from ltree_ros.arrays import as_columns
from ltree_ros.critic.curiosity import caution, curiosity
from ltree_ros.critic.imagination import backpropagate, imagine, tally
from ltree_ros.critic.rescaling import Rescaling
from ltree_ros.critic.resting import Rest
from ltree_ros.critic.transitions import Transitions
from ltree_ros.tree.controllers import Controllers


@pytest.fixture(scope="module")
def policy():
    """Of a cart that should keep to the middle, and whose episode ends at either edge."""
    agent, cart = Agent([-np.inf] * 2, [np.inf] * 2, [-1], [1]), np.zeros(2)
    for _ in range(300):
        cart = cart + 0.3 * np.array([cart[1], agent.act(cart)[0] + 0.5 * cart[0]])
        agent.observe(1 - cart[0] ** 2, cart, fell := abs(cart[0]) > 1)
        cart *= not fell
    return agent.policy


@pytest.mark.parametrize("seed", range(4))
def test_the_gradient_in_the_gains_is_that_of_the_imagined_return(policy, seed):
    rng, tree, model = np.random.default_rng(seed), Controllers(policy.tree), policy.critic.model
    assert model.caution.any()
    wide = np.array([[-1e3], [1e3]], np.float32)
    critic = replace(policy.critic, model=replace(model, box=wide.repeat(2, axis=1)))
    tree.gains[:] = rng.normal(0, 0.1, tree.gains.shape)  # so that nothing saturates
    state, offsets = as_columns(rng.normal(0, 0.7, (1, 2))), np.zeros((4, 1, 1), np.float32)

    def run(change):
        tree.gains += change
        moments = imagine(critic, tree, state, offsets)
        tree.gains -= change
        return moments, tally(critic, moments, np.ones(1, np.float32))

    gradient, nudge = np.zeros_like(tree.gains), rng.normal(0, 3e-3, tree.gains.shape)
    backpropagate(critic, tree, *run(0 * nudge), 0 * state, np.zeros(2), gradient)
    change = (run(nudge)[1][1][0, 0] - run(-nudge)[1][1][0, 0]) / 2
    assert (gradient * nudge).sum() == pytest.approx(change, rel=0.03, abs=2e-5)


def test_the_controllers_are_the_tree_conditioned_on_a_state(policy):
    tree, states = Controllers(policy.tree), np.random.default_rng(0).normal(size=(5, 2))
    again = Controllers(tree.as_tree())
    assert again.gains == pytest.approx(tree.gains, abs=1e-5)
    assert again.spreads == pytest.approx(tree.spreads, abs=1e-5)
    for state, blend in zip(states, tree(as_columns(states)).responses[0], strict=True):
        samples = policy.tree.sample(np.tile(state, (4000, 1)), np.random.default_rng(0))
        assert samples.mean() == pytest.approx(blend, abs=0.1)


@pytest.mark.parametrize("size", [2, 3])
def test_leaves_that_are_carried_to_new_states_answer_as_they_did(policy, size):
    rng = np.random.default_rng(size)
    new = rng.normal(size=(1000, size))
    old = new[:, :2] @ [[1.2, 0.3], [-0.1, 0.8]] + [0.2, -0.3]
    new[:, 2:] = 0  # a reading that has not changed yet
    before = Controllers(policy.tree)(as_columns(old))
    after = Controllers(carried(policy.tree, Rescaling.between(old, new)))(as_columns(new))
    assert after.shares == pytest.approx(before.shares, abs=1e-3)
    assert after.responses == pytest.approx(before.responses, abs=1e-2)


@pytest.mark.parametrize(("pay", "may_rest"), [(1, False), (-1, True)])
def test_a_robot_that_is_paid_to_move_is_never_brought_to_rest(policy, pay, may_rest):
    speeds, model = np.random.default_rng(0).uniform(-1, 1, (500, 1)), policy.critic.model
    places, rewards = np.cumsum(np.vstack([[0], speeds]), axis=0).repeat(2, 1), pay * abs(speeds)
    steps = Transitions(places, np.arange(500), speeds, rewards[:, 0], np.zeros(500, bool))
    assert bool(Rest.of(steps, np.zeros(1), model)) == may_rest


def test_curiosity_lasts_while_rewards_only_charge_for_effort():
    rng, going = np.random.default_rng(0), np.zeros(2000, bool)
    responses = rng.uniform(-1, 1, (2000, 2))
    effort = -(responses**2).sum(axis=1)
    assert curiosity(effort, responses, going) == pytest.approx(1)
    assert curiosity(effort + 4 * (np.arange(2000) < 10), responses, going) > 0.9
    assert curiosity(effort + rng.standard_t(2, 2000), responses, going) == 0


@pytest.mark.parametrize(
    ("onward", "final", "is_fall"), [(1, 0, 1), (0, -1, 1), (-1, 0, 0), (1, 9, 0)]
)
def test_caution_falls_on_what_was_far_out_at_the_falls(onward, final, is_fall):
    arrivals, ended = np.random.default_rng(0).normal(size=(500, 3)), np.arange(500) < 5
    arrivals[ended, 1] = 4
    costs = caution(arrivals, np.where(ended, final, onward), ended, 0.95)
    assert costs[1] > 4 * costs[[0, 2]].max() > 0 if is_fall else not costs.any()
