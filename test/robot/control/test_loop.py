"""The crediting of rewards, the pace, and people, on a clock that the test controls."""

from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Bench, plain_settings
from helpers import scan_of, wall_scan
from ltree_ros.agent import Chooser, Ending
from ltree_ros.robot.messages import ARRAY


@given(
    st.lists(st.floats(-0.045, 0.045), min_size=30, max_size=30), st.sampled_from([0, 0.37, 2.0])
)
def test_a_reward_just_before_or_after_its_stimulus_credits_the_same_decision(jitters, delay):
    events = [(k / 10, "it", [k]) for k in range(-30, 60)] + [
        (k / 10 + delay, "reward", 0) for k in range(-30, 0)
    ]
    events += [(k / 10 + delay + jitter, "reward", k) for k, jitter in enumerate(jitters)]
    steps = Bench(plain_settings(reward={"delay": delay})).replay(events)
    credited = {step.outcome[0]: step.reward for step in steps}
    assert [credited[k] for k in range(30)] == list(range(30))


def test_rewards_add_up_and_sparse_silence_is_zero():
    events = [(k / 10, "it", [k]) for k in range(40)] + [(0.49, "reward", 1), (0.52, "reward", 2)]
    rewards = [
        step.reward for step in Bench(plain_settings(reward={"sparse": True})).replay(events)
    ]
    assert rewards[:30] == [0] * 4 + [3] + [0] * 25


def test_dense_silence_stops_the_robot_and_is_not_learned_as_zero():
    events = [(k / 10, "it", [k]) for k in range(40)] + [(k / 10, "reward", 1) for k in range(10)]
    bench = Bench(plain_settings())
    rewards = np.array([step.reward for step in bench.replay(events)])
    assert set(rewards[~np.isnan(rewards)]) == {1}
    assert bench.loop.waiting_for == "reward: 'reward' has gone silent"


@pytest.mark.parametrize("lag", [-0.001, 0.001])
def test_an_episodes_end_keeps_its_last_reward_and_waits_for_the_reset(lag):
    events = [(k / 10, "it", [k]) for k in range(30)] + [
        (1 + lag, "end", True),
        (1.95, "end", False),
    ]
    settings = plain_settings(reward={"sparse": True, "episode_topic": "end"})
    steps = Bench(settings).replay([*events, (1.002, "reward", -10)])
    assert [step.stimulus[0] for step in steps] == [*range(10), *range(20, 29)]
    assert (steps[9].ending, steps[9].reward) == (Ending.TERMINATED, -10)


@pytest.mark.parametrize(("hertz", "expected"), [(10, 100), (5, 50), (11.4, 100), (40, 100)])
def test_rate_is_a_ceiling_that_jitter_does_not_halve(hertz, expected):
    times = np.arange(0, 10, 1 / hertz)
    times += np.random.default_rng(0).uniform(0, 0.1 / hertz, len(times))
    steps = Bench(plain_settings(reward={"sparse": True})).replay([(t, "it", [t]) for t in times])
    assert len(steps) == pytest.approx(expected, abs=2)


ODD = st.floats(width=32)


@given(st.lists(st.tuples(st.lists(ODD, max_size=40), ODD, ODD, ODD, ODD, ODD), max_size=8))
def test_no_scan_or_reward_yields_a_bad_command_or_poisons_the_memory(messages):
    bench = Bench()
    for ranges, *layout, reward in messages * 3:
        for scan in wall_scan(1), scan_of(ranges, *layout):
            numbers = bench.tick(scan=scan, reward=reward)
            assert (numbers >= [0, -2]).all() and (numbers <= [0.5, 2]).all()
    for step in bench.steps + bench.loop.flush():
        assert np.isfinite([*step.stimulus, *step.outcome]).all() and not abs(step.reward) > 1e10


def test_a_gap_in_a_dense_reward_is_unknown():
    events = [(k / 10, "it", [k]) for k in range(30)]
    events += [(k / 10 - 0.001, "reward", -5) for k in range(30) if not 10 <= k < 18]
    rewards = [step.reward for step in Bench(plain_settings()).replay(events)]
    assert rewards == pytest.approx([-5] * 9 + [np.nan] * 8 + [-5] * 12, nan_ok=True)


def test_steps_that_saw_an_old_reading_are_not_learned_once_it_times_out():
    other = {"topic": "other", "type": ARRAY}
    bench = Bench(plain_settings(stimuli=["it", "other"], other=other, reward={"sparse": True}))
    events = [(k / 10, "it", [k]) for k in range(40)]
    steps = bench.replay(events + [(k / 10 - 0.02, "other", [k]) for k in range(20)])
    assert [step.outcome.tolist() for step in steps] == [[k, k] for k in range(1, 20)]


def test_a_persons_override_enters_the_delay_line():
    response = {"topic": "out", "type": ARRAY, "low": [-1], "high": [1], "applied_topic": "muxed"}
    bench = Bench(
        plain_settings(response=response, reward={"sparse": True}, learner={"past_responses": 1})
    )
    for _ in range(5):
        bench.tick(muxed=Fields(data=[0.75]), it=[0.0])
    assert bench.loop.agent._pasts[True].stimulus.tolist() == [0, 0.75]
    assert {(step.chooser, *step.applied) for step in bench.steps} == {(Chooser.PERSON, 0.75)}


def test_a_reading_that_is_good_for_long_does_not_hold_up_learning():
    rare = {"topic": "rare", "type": ARRAY, "timeout": 3600}
    bench = Bench(plain_settings(stimuli=["it", "rare"], rare=rare, reward={"sparse": True}))
    bench.send("rare", [7.0])
    for step in range(20):
        bench.tick(it=[step])
    assert len(bench.steps) == 18
