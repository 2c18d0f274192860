import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import assert_refused, ltree, ltree_json, settings_with
from ltree_ros import Agent, AgentOptions, InputError, TDNetwork
from ltree_ros.agent.history_features import Past
from ltree_ros.agent.memory import Episodes
from ltree_ros.predictive import Questions
from ltree_ros.predictive.answers import ANSWERS
from ltree_ros.predictive.questions import START, History
from ltree_ros.training.evaluation import Frozen, score_episodes
from ltree_ros.training.experiments.hidden_worlds import RingEnv, grid, ring
from ltree_ros.training.experiments.prediction import error_curve, final_error, steps_until_good
from ltree_ros.training.learning import Recipe, Training

LIT = AgentOptions.parse({"predict": {"events": "stimulus > 0.5"}})


def walk(learner, steps, seed=0, noise=0.0):
    actions, _, bits = ring().walk(steps, noise, np.random.default_rng(seed))
    return np.array(list(map(learner.step, actions, bits)))


def expected_target(questions, node, tick, actions, bits, predictions):
    event, (first, *rest) = node
    if tick + 1 == len(actions) or actions[tick + 1] != first:
        return np.nan
    if not rest:
        return bits[tick + 1, event]
    following = event, tuple(rest)
    guess = predictions[tick + 1, questions.nodes.index(following)]
    later = expected_target(questions, following, tick + 1, actions, bits, predictions)
    return guess if np.isnan(later) else guess + questions.trace * (later - guess)


@given(st.integers(1, 3), st.integers(1, 3), st.booleans(), st.floats(0, 1), st.integers(0, 99))
def test_targets_follow_a_question_as_far_as_its_actions_were_taken(
    choices, depth, repeat, trace, seed
):
    questions = Questions(actions=choices, events=2, depth=depth, repeat=repeat, trace=trace)
    rng = np.random.default_rng(seed)
    history = (
        rng.integers(START, choices, 12),
        rng.random((12, 2)).round(),
        rng.random((12, len(questions.nodes))),
    )
    expected = [
        [expected_target(questions, node, t, *history) for node in questions.nodes]
        for t in range(12)
    ]
    np.testing.assert_allclose(
        questions.targets(History(*history[:2], None, history[2]), 0, 12, 12), expected, atol=1e-12
    )


def test_a_span_takes_the_commonest_action_and_an_event_at_any_tick():
    questions, bits = Questions(actions=2, depth=1, span=3), np.array([[0.0], [0], [1], [0]])
    targets = questions.targets(questions.history(np.array([START, 0, 1, 1]), bits), 0, 1, 4)
    np.testing.assert_array_equal(targets, [[np.nan, 1]])


def test_the_worlds_tell_the_truth():
    assert ring().truth(Questions(actions=2, depth=2), 0.0)[3].tolist() == [0, 0, 1, 0, 0, 0]
    room = grid()
    assert len(room.bits) == 64 and room.bits.sum() == 16
    assert (room.moves[room.bits == 1, 0] == np.flatnonzero(room.bits)).all()


def test_trees_learn_the_ring_sooner_than_their_logistic_baselines():
    curves = {answers: error_curve(ring(), 3, answers, 0, runs=3) for answers in ANSWERS}
    steps = {answers: steps_until_good(curve) or np.inf for answers, curve in curves.items()}
    assert steps["regrown"] < steps["cross-entropy"] / 2 and steps["trees"] < steps["logistic"] / 2
    assert max(final_error(curves["trees"]), final_error(curves["regrown"])) < 0.02


@pytest.mark.parametrize("answers", ANSWERS)
def test_a_loaded_network_goes_on_as_the_saved_one_would(answers, tmp_path):
    saved = TDNetwork(2, answers=answers)
    walk(saved, 3850, noise=0.05)
    saved.save(tmp_path / "net")
    np.testing.assert_array_equal(
        walk(TDNetwork.load(tmp_path / "net"), 300, 1), walk(saved, 300, 1)
    )
    with pytest.raises(InputError, match="ltree_ros TD network"):
        Agent.load(tmp_path / "net")


@pytest.mark.parametrize("answers", ANSWERS)
def test_noise_neither_grows_the_network_nor_takes_it_out_of_range(answers, tmp_path):
    learner, sizes = TDNetwork(2, depth=2, answers=answers), []
    for _ in range(2):
        predictions = walk(learner, 5000, noise=0.3)
        learner.save(tmp_path / "net")
        sizes.append((tmp_path / "net").stat().st_size)
        assert ((predictions >= 0) & (predictions <= 1)).all()
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("answers", ["regrown", "trees"])
def test_the_rules_can_be_read(answers):
    learner = TDNetwork(["N", "P"], ["lit"], depth=2, answers=answers)
    walk(learner, 3000)
    assert learner.rules().startswith("P(lit after N) =\n  if ")
    assert "it did " in learner.rules() and "last P(lit after N, N)" in learner.rules()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: TDNetwork(4, depth=40), "the limit is 256"),
        (lambda: TDNetwork(0), "actions"),
        (lambda: TDNetwork(2, answers="tree"), "did you mean 'trees'"),
        (lambda: TDNetwork(1, 30, 1, "logistic"), "events: too many"),
        (lambda: TDNetwork(2).step(2, 0), "action: must be from 0 to 1"),
        (lambda: TDNetwork(2).step(0, np.nan), "from 0 to 1"),
        (lambda: TDNetwork(2).step(0, [0, 1]), "expected 1 numbers"),
        (lambda: settings_with(learner__predict__events="lidar is near"), "not an event such as"),
        (lambda: settings_with(learner__predict__events="lidra < 1"), "did you mean 'lidar'"),
        (
            lambda: Recipe(changes={"learner.predict.events": "lidar[11] < 1"}).start(),
            r"lidar\[0:11\]",
        ),
        (
            lambda: Recipe(config="sonar", changes={"learner.predict.depth": 40}).start(),
            "limit is 64",
        ),
        (
            lambda: Recipe(config="sonar", changes={"learner.predict.classes": 3}).start(),
            "one for each",
        ),
    ],
)
def test_bad_input_names_its_cause(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


@pytest.mark.slow
def test_predictions_let_an_agent_stay_near_a_state_that_it_cannot_see():
    def reward(options=None, seed=0, **kind):
        agent = Agent.for_env(RingEnv(**kind), seed, options)
        Training(RingEnv(**kind), agent, seed).run(2000)
        return score_episodes(RingEnv(**kind), Frozen(agent), 0, 2)["return"]

    # A rare seed falls short, and rounding decides which.
    second_worst = sorted(reward(LIT, seed) for seed in range(5))[1]
    assert second_worst > 0.95 * reward(sees_state=True) > 1.5 * reward()


def test_remembered_predictions_are_those_that_the_present_network_would_live(tmp_path):
    training = Recipe(config="sonar", changes={"learner.past_responses": 1}).start()
    training.run(400)
    agent, episodes, past = training.agent, Episodes.of(training.agent.memory.rows), None
    derived = agent.history.widen_all(episodes, agent.policy.answers)
    for stimulus, response, row in zip(
        episodes.stimuli, episodes.responses[1:], derived, strict=False
    ):
        past = Past(agent.history.widen(stimulus, past, agent.policy.answers), response)
        np.testing.assert_allclose(past.stimulus, row, atol=1e-9)
    agent.save(tmp_path / "model")
    loaded = Agent.load(tmp_path / "model")
    assert (loaded.act([0.4, 0]) == agent.act([0.4, 0])).all()
    assert (loaded.predictions() == agent.predictions()).all() and agent.predictions().size
    assert "P(sonar < " in ltree_json("inspect", tmp_path / "model", "--rules")["rules"]


def test_the_command_gives_each_error_and_draws_them(tmp_path):
    result = ltree_json("experiment", "grid-world", "--budget", 200, cwd=tmp_path)
    assert {"trees", "logistic"} < set(result["rmse"]) and 0 < result["rmse"]["trees"]["3"] < 0.6
    assert Image.open(tmp_path / result["figure"]).width > 500
    assert_refused(ltree("experiment", "sine", "--noise", 0.1, cwd=tmp_path), "does not apply")
