"""One run of an experiment: learn, freeze, and score."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ltree_ros.agent import Agent, AgentOptions
from ltree_ros.arrays import Array
from ltree_ros.training.experiments.worlds import PASS, PATH_PEAK, TwoPaths, World

DEFAULTS_BUDGET = 1000
SAMPLED_RUNS, LEAST_TAKERS = 50, 3
# What the thesis leaves open, chosen once for all four experiments.
THESIS = {"critic": False, "noise": 0, "scaling": False, "keep": 150, "first_growth": 40}
THESIS_TREE = {"leaf_size": 4, "smoothing": 1e-5, "pruning": 1e-4}


@dataclass(frozen=True)
class Run:
    stimuli: Array
    responses: Array


class Trial:
    def __init__(self, world: World, seed: int, defaults: bool) -> None:
        self.world, self._rng = world, np.random.default_rng([seed, 1])
        self._stimulus = world.first(self._rng)
        thesis = THESIS | {"tree": THESIS_TREE | world.tree}
        endless = np.full(len(self._stimulus), np.inf)
        bound = np.full(world.solutions(self._stimulus).shape[1], world.bound)
        options = AgentOptions.parse({} if defaults else thesis)
        self.agent = Agent(-endless, endless, -bound, bound, seed=seed, options=options)

    def learn(self, steps: int) -> None:
        world = self.world
        for _ in range(steps):
            response = self.agent.act(self._stimulus)
            reinforcement = world.reinforcement(world.distance(self._stimulus, response))
            following, was_reset = world.after(self._stimulus, response, self._rng)
            # A step that resets the world has no outcome of its own.
            outcome = self._stimulus if was_reset else following
            self.agent.observe(reinforcement, outcome, truncated=was_reset)
            self._stimulus = following

    def teach(self) -> None:
        """One pass along each solution."""
        count = len(self.world.solutions(self._stimulus))
        runs = [self.run(partial(self._solution, index)) for index in range(count)]
        # Shuffled, so that a memory too small for both keeps some of each.
        order = self._rng.permutation(count * PASS)
        self.agent.teach(
            *(
                np.vstack([getattr(run, part) for run in runs])[order]
                for part in ("stimuli", "responses")
            )
        )

    def _solution(self, index: int, stimulus: Array) -> Array:
        return np.asarray(self.world.solutions(stimulus)[index])

    def run(self, respond: Callable[[Array], Array]) -> Run:
        stimulus, stimuli, responses = self.world.first(self._rng), [], []
        for _ in range(PASS):
            stimuli.append(stimulus)
            responses.append(respond(stimulus))
            stimulus, _ = self.world.after(stimulus, responses[-1], self._rng)
        return Run(np.array(stimuli), np.array(responses))

    def frozen_run(self) -> Run:
        """The tree's `predict`, without the critic's help."""
        policy = self.agent.policy
        self.agent.policy = policy and replace(policy, polish=False)
        run = self.run(lambda stimulus: self.agent.act(stimulus, explore=False))
        self.agent.policy = policy
        return run

    def sampled_runs(self) -> list[Run]:
        return [
            self.run(lambda s: self.agent.propose(s, 1, self._rng)[0]) for _ in range(SAMPLED_RUNS)
        ]

    def path_errors(self, run: Run) -> Array:
        """The run's root-mean-square error, over all responses, against each solution."""
        desired = np.array([self.world.solutions(stimulus) for stimulus in run.stimuli])
        return np.asarray(np.sqrt(((desired - run.responses[:, None]) ** 2).mean(axis=(0, 2))))

    def results(self) -> tuple[dict[str, float], list[Run]]:
        """The scores, and the runs to draw."""
        frozen, policy = self.frozen_run(), self.agent.policy
        scores = {"rmse": float(self.path_errors(frozen).min()), "steps": self.agent.steps}
        scores["leaves"] = policy.tree.leaf_count if policy else 0
        if not isinstance(self.world, TwoPaths):
            return scores, [frozen]
        sampled = self.sampled_runs()
        takers = np.sum([self.path_errors(run) < PATH_PEAK / 4 for run in sampled], axis=0)
        return scores | {"paths_taken": int((takers >= LEAST_TAKERS).sum())}, sampled
