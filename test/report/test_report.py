import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from helpers import LTREE, assert_refused, ltree, ltree_json
from ltree_ros import Agent, AgentOptions, InputError
from ltree_ros.report.behaviour import Behaviour
from ltree_ros.report.page import render
from ltree_ros.report.summary import trend
from ltree_ros.training.learning import Recipe

HOSTILE = "</h3><script>document.title = 'run'</script> $\\nope{$ & {{ 1 }}"
QUESTIONS = ["improving", "does it do", "unsure", "tree look like", "settings"]


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    path, training = tmp_path_factory.mktemp("report") / "robot.npz", Recipe().start()
    training.run(1500)
    training.save(path)
    return path


@pytest.fixture(scope="module")
def forked():
    """Two responses suit the first number of the stimulus; the second number is idle."""
    rng, agent = np.random.default_rng(0), Agent([0, 0], [1, 1], [-2], [2])
    stimuli = rng.random((2000, 2))
    agent.teach(stimuli, rng.choice([-1, 1], 2000) * (1 + stimuli[:, 0]))
    return agent


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "headless disable-gpu no-first-run disable-background-networking disable-component-update"
    )
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_answers_in_order_offline_and_keeps_names_as_text(robot, browser, tmp_path):
    agent = Agent.load(robot)
    agent.notes["response_names"][0] = agent.notes["stimulus_names"][5] = HOSTILE
    agent.save(tmp_path / "<b>.npz")
    ltree_json("report", tmp_path / "<b>.npz", "--out", tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())

    def texts(tag):
        return [element.text for element in browser.find_elements("tag name", tag)]

    assert all(words in heading for words, heading in zip(QUESTIONS, texts("h2"), strict=True))
    assert texts("h1") == ["<b>.npz"] and texts("h3") == [HOSTILE, "angular.z (rad/s)"]
    assert not texts("script") and "lidar.sectors" in texts("dt")
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) == 6 and min(widths) > 500
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.mark.parametrize(
    ("recipe", "steps"),
    [
        (Recipe("Pendulum-v1"), 300),
        (Recipe("Pendulum-v1", changes={"learner.critic": False, "learner.past_stimuli": 1}), 300),
        (Recipe(config="arm"), 300),
        (Recipe(config="sonar"), 300),
        (Recipe(), 10),
        (Recipe(), 0),
    ],
)
def test_any_model_has_a_report(recipe, steps):
    training = recipe.start()
    training.run(steps)
    assert ("has not grown a tree" in render(training.agent, "model")) == (steps < 50)


def test_a_report_survives_the_loss_of_its_map_and_replaces_only_a_report(robot, tmp_path):
    agent, page = Agent.load(robot), tmp_path / "page.html"
    agent.notes["map"] = "gone.yaml"
    assert "The map is not drawn: gone.yaml" in render(agent, "model")
    page.write_text(render(Agent([0], [1], [0], [1]), "earlier"), encoding="utf-8")
    ltree_json("report", robot, "--out", page)
    assert "<h1>robot.npz" in page.read_text(encoding="utf-8")
    assert_refused(ltree("report", robot, "--out", robot), "exists and is no report")


def test_both_branches_are_found(forked):
    behaviour = Behaviour.of(forked, forked.policy)
    has_branch = ~np.isnan(behaviour.branches[:, 0])
    assert has_branch.mean() > 0.8
    np.testing.assert_allclose(
        behaviour.branches[has_branch], -behaviour.responses[has_branch], atol=0.3
    )


def test_a_stimulus_that_does_not_move_the_response_does_not_matter():
    stimuli, agent = np.random.default_rng(0).random((1000, 3)), Agent([-1] * 3, [1] * 3, [0], [1])
    agent.teach(stimuli, stimuli[:, 1])
    assert Behaviour.of(agent, agent.policy).that_matter.tolist() == [1]


def test_explain_agrees_with_act_changes_nothing_and_knows_the_unfamiliar(robot):
    agent, twin = Agent.load(robot), Agent.load(robot)
    stimuli = agent.memory.rows["stimulus"][::30]
    explanations = [agent.explain(stimulus) for stimulus in stimuli]
    for stimulus, why in zip(stimuli, explanations, strict=True):
        assert (why.response == agent.act(stimulus, explore=False)).all()
        assert why.shares.sum() == pytest.approx(1) and (np.diff(why.shares) <= 0).all()
        assert len(why.leaves) == len(why.proposals) == len(why.scores)
    assert np.median(np.concatenate([why.scores for why in explanations])) <= 0
    assert 0.3 < np.mean([why.familiarity for why in explanations]) < 0.7
    assert agent.explain([0.05, 3.0] * 5 + [0.05]).familiarity == 0
    assert (agent.act(stimuli[0]) == twin.act(stimuli[0])).all()


def test_explain_without_a_critic_or_a_tree(forked):
    why = forked.explain([0.5, np.nan])
    assert np.isnan(why.scores).all() and why.proposals.min() < -1 < 1 < why.proposals.max()
    with pytest.raises(InputError, match="nothing has been learned"):
        Agent([0], [1], [0], [1]).explain([0])


@pytest.mark.parametrize(("slope", "word"), [(1, "improving"), (0, "level"), (-1, "getting worse")])
def test_the_trend_is_told_in_words(slope, word):
    agent = Agent([0], [1], [0], [1], options=AgentOptions(first_growth=10_000))
    for step in range(1000):
        agent.act([0])
        agent.observe(slope * step + step % 2, [0])
    assert trend(agent) == word


def test_inspect_summarises(robot):
    summary = ltree_json("inspect", robot)
    assert summary["steps"] == 1500 and summary["robot_seconds"] == pytest.approx(150)
    assert summary["responses"] == ["linear.x", "angular.z"] and summary["leaves"] > 1


def test_the_demo_records_an_animation_and_says_when_it_cannot_show_one(tmp_path, monkeypatch):
    ltree_json("demo", "--no-ros", "--steps", 20, "--record", tmp_path / "demo.gif")
    assert Image.open(tmp_path / "demo.gif").n_frames == 20
    assert_refused(ltree("demo", "--record", tmp_path / "demo.gif"), "exists")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND"):
        monkeypatch.delenv(name, raising=False)
    assert_refused(ltree("demo", "--watch"), "no window can be opened")


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="xvfb is not installed")
def test_the_demo_runs_in_a_window(tmp_path):
    pytest.importorskip("tkinter")
    arguments = ["demo", "--no-ros", "--watch", "--steps", "20", "--record", tmp_path / "demo.gif"]
    subprocess.run(["xvfb-run", "-a", *LTREE, *arguments], check=True, capture_output=True)
    assert Image.open(tmp_path / "demo.gif").n_frames == 20
