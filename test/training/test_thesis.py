import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import assert_refused, ltree, ltree_json
from ltree_ros import Agent, AgentOptions, InputError, LearningTree, TreeOptions
from ltree_ros.agent.memory import Episodes
from ltree_ros.training.experiments.trial import Trial
from ltree_ros.training.experiments.worlds import WORLDS


@pytest.mark.parametrize(("name", "most"), [("sine", 0.12), ("helix", 0.15), ("interaction", 0.06)])
def test_the_thesis_settings_learn_from_immediate_reinforcement(name, most):
    trials = [Trial(WORLDS[name], seed, defaults=False) for seed in range(3)]
    for trial in trials:
        trial.learn(500)
        assert trial.agent.memory.rows["passed_over"].sum() > 50
    assert np.median([trial.results()[0]["rmse"] for trial in trials]) < most
    assert trials[0].agent.policy.tree.levels.max() == WORLDS[name].tree["depth"]


@pytest.mark.slow
def test_the_sine_does_not_get_worse_with_practice():
    trial, errors = Trial(WORLDS["sine"], 1, defaults=True), []
    for _ in range(4):
        trial.learn(1000)
        errors.append(trial.results()[0]["rmse"])
    assert max(errors[1:]) < errors[0] < 0.03


def test_the_command_scores_draws_and_overwrites_nothing(tmp_path):
    result = ltree_json("experiment", "sine", "--defaults", cwd=tmp_path)
    assert result["rmse"] < 0.04 and Image.open(tmp_path / result["figure"]).width > 500
    assert_refused(
        ltree("experiment", "helix", "--figure", result["figure"], cwd=tmp_path), "exists"
    )
    taught = ltree_json("experiment", "multiple-solutions", "--defaults", "--taught", cwd=tmp_path)
    assert taught["paths_taken"] == 2


@pytest.mark.parametrize(("reinforcement", "leaves"), [(0.9, 1), (0.5, 8)])
def test_a_flat_node_stops_splitting_only_if_it_is_well_reinforced(reinforcement, leaves):
    line = np.linspace(0, 1, 400)
    options = TreeOptions(flatness=0.01, good_enough=0.8, depth=4)
    assert LearningTree.grow(line, 2 * line, [reinforcement] * 400, options).leaf_count == leaves


@pytest.mark.parametrize("weight", ["sigmoid", "polynomial"])
def test_weight_functions_rise_from_zero_to_one(weight):
    trust = TreeOptions(weight=weight).trust(np.linspace(0, 1, 11))
    assert trust[[0, -1]] == pytest.approx([0, 1]) and (np.diff(trust) > 0).all()


@given(st.integers(0, 3), st.integers(0, 3), st.lists(st.booleans(), min_size=1, max_size=20))
def test_the_delay_line_derived_from_memory_is_the_one_that_was_lived(stimuli, responses, ends):
    agent = Agent(
        [0], [99], [-1], [3], options=AgentOptions(past_stimuli=stimuli, past_responses=responses)
    )
    lived = []
    for step, ended in enumerate(ends):
        lived.append(agent._widen(np.array([float(step)]), True, None))
        agent.act([step])
        agent.observe(0, [step + 1], truncated=ended, applied=[step / 9] if step % 3 else None)
    episodes = Episodes.of(agent.memory.rows)
    assert np.array_equal(agent.history.widen_all(episodes, None)[episodes.sources], lived)


def test_a_delay_line_solves_a_task_that_needs_memory_and_is_saved(tmp_path):
    agent = Agent([-1], [1], [-1], [1], options=AgentOptions(past_stimuli=2))
    cues = np.random.default_rng(0).uniform(-0.8, 0.8, 1003)
    for step in range(2, 1002):
        agent.observe(-((agent.act([cues[step]])[0] - cues[step - 2]) ** 2), [cues[step + 1]])
    agent.save(tmp_path / "model")
    assert Agent.load(tmp_path / "model").act([0.1]) == agent.act([0.1])
    assert [agent.act([cue], explore=False) for cue in (0.6, 0, -0.6)][-1] == pytest.approx(
        [0.6], abs=0.15
    )
    with pytest.raises(InputError, match="past_stimuli: the model was learned with 2"):
        agent.options = AgentOptions()
