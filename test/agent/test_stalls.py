"""Exploration leaves a place where the policy has settled at a poor reward, and no other place."""

import numpy as np
import pytest

from ltree_ros import Agent


def wanderer(offset=0.0, fall=np.inf):
    """It has learned that its place, which the response moves, pays best at 0."""
    agent, rng = Agent([-9], [9], [-1], [1]), np.random.default_rng(0)
    for _ in range(25):
        place = rng.uniform(-2, 2)
        for step in range(20):
            place += 0.2 * agent.act([place])[0]
            has_fallen = place < -fall
            agent.observe(offset - abs(place), [place], has_fallen, step == 19)
            if has_fallen:
                break
    agent.begin_episode(explore=True)
    return agent


def backs_off(agent, place):
    """Whether it tries going further out at full speed, while something holds it in place."""
    responses = np.array([agent.act([place])[0] for _ in range(1000)])
    return np.convolve(responses == 1, np.ones(6), "valid").max() == 6


def test_it_holds_the_other_way_where_it_is_held_back_but_not_where_it_does_well():
    agent = wanderer()
    assert backs_off(agent, 1.5) and not backs_off(agent, 0.0)


@pytest.mark.parametrize(
    ("offset", "fall"), [(10, np.inf), (2, 1.5)], ids=["it earns most of the best", "it can fall"]
)
def test_steady_going_is_no_stall(offset, fall):
    assert not backs_off(wanderer(offset, fall), 1.5)


def test_a_run_resumes_exactly_in_a_stall(tmp_path):
    agent = wanderer()
    for _ in range(12):
        agent.save(tmp_path / "model.npz")
        twin = Agent.load(tmp_path / "model.npz")
        assert [agent.act([1.5]) for _ in range(7)] == [twin.act([1.5]) for _ in range(7)]
