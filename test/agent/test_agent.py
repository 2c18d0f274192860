import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltree_ros import Agent, AgentOptions, InputError, LearningTree, TreeOptions
from ltree_ros.agent import Chooser
from ltree_ros.agent.memory import Memory, Step, step_dtype
from ltree_ros.arrays import as_columns
from ltree_ros.training.evaluation import score
from ltree_ros.training.learning import Recipe
from ltree_ros.training.robot_env import RobotEnv


def play_bandit(agent, reward_of, steps, terminated=True, seed=0, **extras):
    rng, responses = np.random.default_rng(seed), []
    stimulus = rng.uniform(-1, 1, agent.stimulus_size)
    for _ in range(steps):
        responses.append(agent.act(stimulus))
        reward, stimulus = reward_of(stimulus, responses[-1]), rng.uniform(-1, 1, len(stimulus))
        agent.observe(reward, stimulus, terminated, **extras)
    return np.array(responses)


def unit_agent(stimuli=1, responses=1, seed=0, **options):
    bounds = [-1] * stimuli, [1] * stimuli, [-1] * responses, [1] * responses
    return Agent(*bounds, seed=seed, options=AgentOptions(**options))


def test_importing_needs_no_ros():
    code = "import sys, ltree_ros; ltree_ros.Agent; assert 'rclpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_long_practice_does_not_inflate_the_values_and_undo_the_learning():
    training = Recipe("Pendulum-v1", changes={"seed": 1, "learner.memory": 2500}).start()
    training.run(15_000)
    agent, policy = training.agent, training.agent.policy
    states = policy.scaling(agent.memory.rows["stimulus"].copy())
    unclipped = policy.critic.value(as_columns(states))[0]  # no reward of this task is above 0
    assert np.quantile(unclipped, 0.9) < 0.02 * np.ptp(unclipped)
    assert unclipped.max() < 0.05 * np.ptp(unclipped)
    assert score(agent)["return"] > -250


@pytest.mark.skipif(np.__version__.startswith("1.21"), reason="the task's module needs NumPy 1.22")
@pytest.mark.slow
def test_it_learns_to_navigate_from_delayed_reward():
    task = "reference_tasks:RefNavigate-v0"
    training = Recipe(task).start()
    training.run(3000)
    assert score(training.agent, task, runs=30)["success_rate"] >= 0.8


@pytest.mark.slow
def test_it_keeps_roaming_until_something_pays():
    training = Recipe("MountainCarContinuous-v0").start()
    training.run(6000)
    assert score(training.agent, runs=3)["return"] > 80


@pytest.mark.parametrize("terminated", [True, False])
def test_many_response_dimensions(terminated):
    agent, target = unit_agent(2, 8), np.linspace(-0.6, 0.6, 8)
    play_bandit(agent, lambda s, r: -np.sum((r - target * s[0]) ** 2), 1500, terminated)
    assert agent.act([0.8, 0], explore=False) == pytest.approx(0.8 * target, abs=0.15)


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize(
    ("reward_of", "best"),
    [
        (lambda _, r: np.exp(-20 * (abs(r[0]) - 0.6) ** 2), 0.6),
        (lambda _, r: -((abs(r[0]) - 0.5) ** 2), 0.5),
        (lambda _, r: r[0] ** 2, 1.0),
    ],
)
def test_two_equally_good_responses_are_both_kept(reward_of, best, terminated):
    agent = unit_agent()
    responses = play_bandit(agent, reward_of, 3000, terminated)[-1000:, 0]
    frozen = [agent.act([stimulus], explore=False)[0] for stimulus in np.linspace(-0.9, 0.9, 19)]
    assert 0.2 < (responses > 0).mean() < 0.8
    assert np.abs(frozen) == pytest.approx(best, abs=0.15)


def test_the_worse_of_two_peaks_is_dropped():
    agent = unit_agent()
    play_bandit(
        agent, lambda _, r: np.exp(-20 * (abs(r[0]) - 0.6) ** 2) * (1 if r[0] < 0 else 0.5), 2000
    )
    assert agent.act([0.0], explore=False) == pytest.approx([-0.6], abs=0.15)


@pytest.mark.parametrize(("terminated", "sign"), [(True, -1), (False, 1)])
def test_termination_is_kept_apart_from_truncation(terminated, sign):
    """Moving right pays a little more, but ends the episode at 0.5. Only a true end costs."""
    agent, position = unit_agent(), 0.0
    for _ in range(2000):
        push = agent.act([position])[0]
        position = max(position + 0.1 * push, -1)
        ended = position > 0.5
        agent.observe(1 + 0.1 * push, [position], ended and terminated, ended and not terminated)
        position *= not ended
    assert sign * agent.act([0.42], explore=False)[0] > 0


def test_a_guard_is_charged_to_the_proposal_and_a_person_is_learned_as_applied():
    guarded, overridden = unit_agent(), unit_agent()
    for step in range(1000):
        push = guarded.act([np.sin(step)])
        applied = np.minimum(push, 0)
        guarded.observe(
            applied[0], [np.sin(step + 1)], applied=applied, intervention=max(push[0], 0)
        )
        overridden.act([np.sin(step)])
        chosen = np.random.default_rng(step).uniform(-1, 1, 1)
        overridden.observe(-((chosen[0] - 0.5) ** 2), [np.sin(step + 1)], applied=chosen)
    assert abs(guarded.act([0], explore=False)[0]) < 0.3  # uncharged, it would push on to 1
    assert (guarded.memory.rows["chooser"] == Chooser.AGENT).all()
    assert overridden.act([0], explore=False) == pytest.approx([0.5], abs=0.1)


def test_teaching_needs_no_reward():
    agent, stimuli = unit_agent(), np.linspace(-1, 1, 400)
    agent.teach(stimuli, 0.8 * stimuli)
    assert agent.act([0.5], explore=False) == pytest.approx([0.4], abs=0.1)


@given(st.integers(1, 9), st.lists(st.integers(0, 12), max_size=60))
def test_memory_holds_the_newest_steps_and_never_rewrites_what_it_has_shown(capacity, batches):
    memory, times, shown = Memory(np.zeros(0, step_dtype(1, 1)), capacity), [], []
    for batch in batches:
        if batch < 10:
            for _ in range(batch):
                times.append(len(times))
                memory.add(Step(*np.zeros((4, 1))), times[-1], False)
        else:
            rows = np.zeros(4 * (batch - 10), step_dtype(1, 1))
            rows["time"] = range(len(times), len(times) + len(rows))
            times += rows["time"].tolist()
            memory.extend(rows)
        shown.append((memory.rows, times[-capacity:]))
    assert all(rows["time"].tolist() == expected for rows, expected in shown)


def test_memory_is_first_in_first_out_and_regrowth_follows_a_tenth_of_it():
    agent, regrown = unit_agent(memory=500), []
    for step in range(1200):
        before = agent.policy
        agent.act([step])
        agent.observe(step, [step + 1])
        regrown += [step] * (agent.policy is not before)
    assert agent.memory.rows["reward"].tolist() == list(range(700, 1200))
    assert set(np.diff(regrown[-10:])) == {50}


@pytest.mark.parametrize("stop", [0, 30, 75, 333])
@pytest.mark.parametrize("mid_step", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, stop, mid_step):
    def run(interrupted):
        env = gym.wrappers.TimeLimit(RobotEnv(), 120)
        agent, responses = Agent.for_env(env, 3, AgentOptions(memory=300)), []
        stimulus, _ = env.reset(seed=3)
        for step in range(500):
            if interrupted and step == stop and not mid_step:
                agent.save(tmp_path / "model")
                agent = Agent.load(tmp_path / "model")
            if interrupted:
                agent.act(stimulus * 2, explore=False)
            responses.append(agent.act(stimulus))
            if interrupted and step == stop and mid_step:
                agent.save(tmp_path / "model")
                agent = Agent.load(tmp_path / "model")
            stimulus, reward, terminated, truncated, _ = env.step(responses[-1])
            agent.observe(reward, stimulus, terminated, truncated)
            stimulus = env.reset()[0] if terminated or truncated else stimulus
        return responses

    assert np.array_equal(run(True), run(False))


NUMBERS = st.one_of(st.floats(-1e300, 1e300), st.just(np.nan), st.just(0.0))


@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.floats(-1e300, 1e300), st.booleans()), min_size=1))
def test_any_finite_or_missing_input_gives_responses_within_bounds(steps):
    agent = Agent([-np.inf] * 2, [np.inf] * 2, [0, -2], [0.5, 2])
    for *stimulus, reward, terminated in (steps * 110)[:110]:
        response = agent.act(stimulus)
        assert (response >= [0, -2]).all() and (response <= [0.5, 2]).all()
        agent.observe(reward, stimulus[::-1], terminated)
    assert agent.policy is not None


def test_a_wide_stimulus_is_reduced_and_still_learned():
    agent, rng = unit_agent(200), np.random.default_rng(0)
    mixing = rng.normal(size=(2, 200))
    for cause in rng.uniform(-1, 1, (800, 2)):
        agent.observe(-((agent.act(cause @ mixing)[0] - cause[0] / 2) ** 2), mixing[0], True)
    assert agent.policy.tree.stimulus_size <= 32
    assert agent.act(0.8 * mixing[0], explore=False) == pytest.approx([0.4], abs=0.15)


def test_responses_belong_to_the_environments_action_space(tmp_path):
    env = gym.make("Pendulum-v1")
    Agent.for_env(env).save(tmp_path / "model")
    assert Agent.load(tmp_path / "model").act(env.reset(seed=0)[0]) in env.action_space


def test_bad_calls_name_the_cause_and_lose_nothing():
    agent = unit_agent()
    with pytest.raises(InputError, match="call `act` first"):
        agent.observe(0, [0])
    with pytest.raises(InputError, match="expected 1 numbers, got 2"):
        agent.act([0, 0])
    agent.act([0])
    with pytest.raises(InputError, match="reward is nan"):
        agent.observe(np.nan, [0])
    agent.observe(1, [0])
    assert agent.steps == 1
    with pytest.raises(InputError, match="must be a Box"):
        Agent.for_env(gym.make("CartPole-v1"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    agent, path = unit_agent(), tmp_path_factory.mktemp("model") / "model.npz"
    play_bandit(agent, lambda _, response: response[0], 100)
    agent.save(path)
    return path


@given(share=st.floats(0, 0.999), is_cut=st.booleans())
def test_a_damaged_model_is_refused_or_reads_the_same(saved, tmp_path, share, is_cut):
    content = bytearray(saved.read_bytes())
    place = int(share * len(content))
    content[place] ^= 0xFF
    (tmp_path / "copy").write_bytes(content[:place] if is_cut else content)
    try:
        assert Agent.load(tmp_path / "copy").act([0.3]) == Agent.load(saved).act([0.3])
    except InputError as error:
        cause = str(error).removeprefix(f"{tmp_path / 'copy'}: ")
        assert cause.startswith("not an ltree_ros model, or a damaged one (")


def test_a_newer_format_and_a_pickle_are_refused(saved, tmp_path):
    arrays = dict(np.load(saved))
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 99})
    np.savez(tmp_path / "newer.npz", **arrays | {"header": np.frombuffer(header.encode(), "u1")})
    np.savez(tmp_path / "pickled.npz", **arrays | {"drift": np.array([print], object)})
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        Agent.load(tmp_path / "newer.npz")
    with pytest.raises(InputError, match="not an ltree_ros model"):
        Agent.load(tmp_path / "pickled.npz")


@pytest.mark.parametrize(
    "tree", [{"pruning": 0.001, "smoothing": 1e-6}, TreeOptions(pruning=0.001, smoothing=1e-6)]
)
def test_the_trees_settings_hold_as_set_even_at_a_lone_trees_defaults(tmp_path, monkeypatch, tree):
    used, grow = [], LearningTree.grow
    monkeypatch.setattr(LearningTree, "grow", lambda *given: used.append(given[3]) or grow(*given))
    Agent([0], [1], [-1], [1], options=AgentOptions(tree=tree)).save(tmp_path / "model")
    for agent in Agent.load(tmp_path / "model"), unit_agent():
        play_bandit(agent, lambda _, response: response[0], 50)
    assert [(each.pruning, each.smoothing == 1e-6) for each in used] == [
        (0.001, True),
        (0.02, False),
    ]


def test_a_step_is_judged_by_one_policy_though_a_regrowth_ends_in_its_middle():
    class Racing(Agent):
        """Each look at its policy finds another, as if a thread had just swapped it."""

        looks = 0
        policy = property(lambda self: self.look(), lambda self, new: vars(self).update(latest=new))

        def look(self):
            self.looks += 1
            return self.latest

    agent = Racing(
        [0], [1], [-1], [1], options=AgentOptions(critic=False, keep=20, first_growth=20)
    )
    play_bandit(agent, lambda _, response: (response[0] + 1) / 2, 100)
    assert agent.policy is not None
    agent.looks = 0
    agent.remember(Step(*np.full((4, 1), 0.5), reward=0.9))
    assert agent.looks == 1
