"""One turn of the learning loop: fit the model, regrow the tree from better decisions, improve it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ltree_ros.agent.distillation import distil
from ltree_ros.agent.exploration import Exploration
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.policy import Policy, Rival
from ltree_ros.agent.scaling import Scaling
from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic import Critic, Transitions, lookahead
from ltree_ros.critic.critic import measure_time
from ltree_ros.critic.forms import Rescaling
from ltree_ros.critic.improvement import Starts, improve
from ltree_ros.critic.model import Earlier, fit_model, width_for
from ltree_ros.critic.network import Network
from ltree_ros.tree import LearningTree, TreeOptions
from ltree_ros.tree.controllers import Controllers
from ltree_ros.tree.learning_tree import fill_missing

# Effort is counted in steps. The first ones get more, for they are all that there is.
EARLY_EFFORT, EARLY_STEPS, MOST_EFFORT = 3.0, 500, 4000
# Beside all steps alike, runs start from the new, the valuable, and the first of an episode.
NEW, VALUABLE, FIRST, PEAKING = 0.1, 0.3, 0.1, 10.0
DECISIONS, MOST_DECISIONS, JITTER = 4, 3000, 0.1  # to grow from: for each step, and in all
LEAVES_PER_ROOT, MOST_LEAVES = 0.3, 40
MOST_PROBED, PROBED_WEIGHT = 200, 3.0  # decisions that the look-ahead improves
POOR, SLOWING = 0.2, 0.0
LEAST_RIVALS, RIVAL_TREE = 8, TreeOptions(leaf_size=30, smoothing=0.02)
TAUGHT_NOISE = 0.4  # share of the usual exploration, while it is still close to its teacher
CURIOUS_NOISE = 0.6  # at least, with a TD network: it forgets the actions that are never tried


class Teacher(NamedTuple):
    tree: LearningTree
    weight: float  # from 1, before any step of the agent's own, to 0


@dataclass
class Regrowth:
    """`raw` are the rewarded steps between wide stimuli, of which the last `unseen` are new."""

    raw: Transitions
    unseen: int
    scaling: Scaling
    options: AgentOptions
    horizon: float  # in steps
    last: Policy | None
    teacher: Teacher | None
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._steps = replace(self.raw, states=fill_missing(self.scaling(self.raw.states)))
        self._old = self._steps.states
        if self.last:
            self._old = fill_missing(self.last.scaling(self.raw.states))
        self._rescaling = Rescaling.between(self._old, self._steps.states)
        self._independence = 1 - self.teacher.weight if self.teacher else 1.0

    def run(self, policy_steps: int, answers: Array | None) -> Policy:
        steps, last, count = self._steps, self.last, len(self._steps.sources)
        effort = min(self.unseen * (1 + EARLY_EFFORT / (1 + policy_steps / EARLY_STEPS)), MOST_EFFORT)
        emphasis = 1 / count + NEW / self.unseen * (np.arange(count) >= count - self.unseen)
        critic, residuals = self._fit_critic(emphasis, effort)

        states = steps.states[steps.sources].astype(Single)
        ranks = rankdata(critic.values(as_columns(states))) / count
        odds = emphasis + VALUABLE * _shares(np.exp(PEAKING * ranks)) + POOR * _shares(np.exp(-PEAKING * ranks))
        odds = _shares(odds + FIRST * _shares(np.exp(-_ages(steps) / critic.time_scale / 2.5)))
        rows = self.rng.choice(count, min(DECISIONS * count, MOST_DECISIONS), p=odds)
        tree, rival = self._regrow_tree(steps.sources[rows])

        before = last.exploration if last else Exploration.plain(self.horizon)
        exploration = self._explore(before.after(critic, self.unseen, steps.responses.shape[1]))
        shares = tree(as_columns(states[rows])).shares + 1e-9
        # While rarity sets the values, they do not say where the tree does well.
        merits = 0.5 + (ranks[rows] - 0.5) * (1 - critic.model.curiosity)
        reinforcements = shares @ merits / shares.sum(axis=1)
        tree.spreads = exploration.spreads(reinforcements).astype(Single)
        starts = Starts(states, residuals, odds)
        relevance = improve(critic, tree, starts, effort, self._independence**0.5 / (1 + SLOWING * policy_steps / 1000) ** 0.5, self.rng)
        arrivals = steps.states[steps.arrivals[rows]]
        foreseen = arrivals - residuals[rows] * critic.model.strides
        misses = critic.values(as_columns(arrivals)) - critic.values(as_columns(foreseen))
        critic = replace(critic, doubt=float(abs(misses).mean()))
        tree.spreads *= self.options.noise
        return Policy(
            self.scaling,
            replace(tree.as_tree(), reinforcements=reinforcements),
            replace(exploration, noise=exploration.noise * self.options.noise),
            np.empty(0),
            answers,
            policy_steps,
            critic=critic,
            polish=self.options.polish * self._independence**2,
            relevance=relevance,
            rival=rival,
        )

    def _fit_critic(self, emphasis: Array, effort: float) -> tuple[Critic, Array]:
        """A new model, with the last value; and what that model misses of each step."""
        steps, last, earlier = self._steps, self.last and self.last.critic, None
        discount, time_scale = measure_time(steps, self.horizon)
        if last:
            newest = np.arange(len(steps.sources))[-self.unseen :]
            unseen = replace(steps, states=self._old).only(newest)
            earlier = Earlier(last.model, unseen, self._rescaling)
        model, residuals = fit_model(steps, emphasis, earlier, discount, effort, self.rng)
        if last:
            ratio = min(last.model.unit / model.unit, 1e3)
            value = last.value.converted(self._rescaling.to_old, np.array([[ratio]]))
        else:
            size = steps.states.shape[1]
            value = Network.fresh(size, width_for(size + steps.responses.shape[1]), 1, self.rng)
        return Critic(model, value, discount, time_scale), residuals

    def _regrow_tree(self, sources: Array) -> tuple[Controllers, Rival | None]:
        """From the last tree's responses near these states, bettered where the critic can."""
        last, rescaling, rival = self.last, self._rescaling, None
        jitter = JITTER * self.rng.standard_normal((len(sources), self._steps.states.shape[1]))
        states = self._steps.states[sources] + jitter
        old = self._old[sources] + jitter @ rescaling.to_old[:, :-1].T
        responses = np.zeros((len(sources), self._steps.responses.shape[1]))
        weights, relevance = np.ones(len(sources)), np.ones(states.shape[1])
        if last and last.critic:
            responses[:] = last.controllers(as_columns(old)).responses.T.clip(-2, 2)
        elif last:
            responses[:] = [last.respond(state[None])[0] for state in old]
        if last and last.critic and last.relevance is not None:
            relevance, count = rescaling.of_components(last.relevance), min(self.unseen, MOST_PROBED)
            judge = last.critic, last.controllers, as_columns(old[:count])
            found = lookahead.probe(*judge)
            peaks, is_equal, is_better = lookahead.other_solutions(*judge, *found)
            if is_equal.sum() >= LEAST_RIVALS:
                others = (responses[:count].clip(-1, 1) + peaks.T)[is_equal]
                units = np.ones(states.shape[1] + others.shape[1])
                grown = LearningTree.grow(states[:count][is_equal], others, None, RIVAL_TREE, units)
                rival = Rival(grown, float(is_equal.mean()))
            offsets = np.where(is_better, peaks, lookahead.best_offsets(last.critic, *found)).T
            own = responses[:count].clip(-1, 1)
            moves = (own + offsets).clip(-1, 1) - own
            responses[:count] = np.where(abs(moves) > 0.05, own, responses[:count]) + moves
            weights[:count] = PROBED_WEIGHT
        if self.teacher:
            responses += self.teacher.weight * (self.teacher.tree.predict(states) - responses)
        leaves = np.clip(LEAVES_PER_ROOT * len(self._steps.sources) ** 0.5, 1, MOST_LEAVES)
        return distil(states, responses, weights, leaves, relevance, self.options.tree), rival

    def _explore(self, exploration: Exploration) -> Exploration:
        noise = max(exploration.noise, CURIOUS_NOISE * bool(self.options.predict.events))
        return replace(exploration, noise=noise * max(self._independence, TAUGHT_NOISE))


def _shares(weights: Array) -> Array:
    return np.asarray(weights / weights.sum())


def _ages(steps: Transitions) -> Array:
    """Of each step's episode, in steps."""
    numbers = np.arange(len(steps.sources))
    return np.asarray(numbers - np.maximum.accumulate(numbers * steps.is_first))
