"""A model that a release saved opens, whole, in every later one. Never rewrite these files."""

import numpy as np
import pytest

from helpers import ROOT
from ltree_ros import Agent
from ltree_ros.training.evaluation import score
from ltree_ros.training.learning import Recipe


@pytest.mark.parametrize(
    ("name", "config", "stimulus", "best", "predictions"),
    [
        ("format-1", "obstacle", np.linspace(0.4, 2, 11), [0, -1.52155], []),
        (
            "format-1-predicting",
            "sonar",
            [0.4, 0],
            [0.5, 2.0],
            [0.08925, 0.25856, 0.16173, 0.0],
        ),
    ],
)
def test_it_answers_as_it_did_and_goes_on_learning(name, config, stimulus, best, predictions):
    training = Recipe(config=config).start(ROOT / f"test/models/{name}.npz")
    agent = training.agent
    assert agent.act(stimulus, explore=False) == pytest.approx(best, abs=1e-5)
    assert agent.predictions(explore=False) == pytest.approx(predictions, abs=1e-5)
    assert agent.steps == len(agent.memory) == 80
    training.run(50)
    assert agent.steps == 130


def test_a_trained_format_1_model_drives_as_well_as_it_did():
    """0.2.0 trained it for 1,500 steps, and scored it at 0.694 a step."""
    figures = score(Agent.load(ROOT / "test/models/format-1-trained.npz"))
    assert figures["mean_reward"] > 0.68 and not figures["collisions"]


def test_format_1_keeps_the_tree_settings_that_were_in_force():
    agent = Agent.load(ROOT / "test/models/format-1.npz")
    assert (agent.options.tree.pruning, agent.options.tree.smoothing) == (0.02, None)
    assert agent.notes["settings"]["learner"]["tree"] == agent.options.tree.model_dump()
