"""One turn of the loop: fit the model, regrow the tree from better decisions, and improve it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ltree_ros.agent.distillation import carried, grown
from ltree_ros.agent.exploration import Exploration
from ltree_ros.agent.imitation import ranks
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.policy import Policy, Rival, Teacher
from ltree_ros.agent.scaling import Scaling
from ltree_ros.arrays import Array, Single, as_columns
from ltree_ros.critic import Critic, Transitions, lookahead
from ltree_ros.critic.critic import measure_time
from ltree_ros.critic.fitting import fit_model
from ltree_ros.critic.improvement import Starts, improve
from ltree_ros.critic.network import Network
from ltree_ros.critic.rescaling import Rescaling
from ltree_ros.critic.resting import Rest
from ltree_ros.critic.warm_start import Earlier, width_for
from ltree_ros.tree import LearningTree, TreeOptions
from ltree_ros.tree.controllers import Controllers
from ltree_ros.tree.learning_tree import fill_missing

# Effort is counted in steps. The first ones get more, for they are all that there is.
EARLY_EFFORT, EARLY_STEPS, MOST_EFFORT = 3.0, 500, 4000
SETTLED, LEAST_EFFORT = 2.5, 0.35  # half-lives of exploration, by which it has halved; its floor
SETTLING = 5000  # steps, beyond which the leaves move by ever smaller steps
# Beside all steps alike, runs start from the new, the valuable, and those early in an episode.
NEW, VALUABLE, EARLY = 0.1, 0.3, 0.15  # their shares
PEAKING, EARLY_TIME = 10.0, 2.5  # of the odds in a rank; in time scales
POOR = 4.0  # the added odds of a step, for each spread that its reward lies below the usual ones
DECISIONS, MOST_DECISIONS, JITTER = 4, 3000, 0.1  # to grow from: for each step, and in all
LEAVES_PER_ROOT, MOST_LEAVES = 0.7, 40  # leaves grow with the root of the steps for each gain
MOST_PROBED, PROBED_WEIGHT = 200, 3.0  # decisions that the look-ahead betters
PROBED_DEPTH = 4.0  # beyond which they are fewer, so that they cost no more
AGEING = 0.35  # share of the memory that is new when the leaves are drawn anew
LEAST_MOVE = 0.05  # that brings a saturated response back to its bound first
LEAST_RIVALS, RIVAL_TREE = 8, TreeOptions(leaf_size=30, smoothing=0.02)


@dataclass
class Regrowth:
    """`raw` are the rewarded steps between wide stimuli, of which the last `unseen` are new."""

    raw: Transitions
    unseen: int
    scaling: Scaling
    options: AgentOptions
    horizon: float  # in steps
    zero: Array  # the response that is nearest to zero in the user's units
    last: Policy | None
    teacher: Teacher | None
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._steps = replace(self.raw, states=fill_missing(self.scaling(self.raw.states)))
        self._old = self._steps.states
        if self.last:
            self._old = fill_missing(self.last.scaling(self.raw.states))
        self._rescaling = Rescaling.between(self._old, self._steps.states)

    def run(self, total: int, answers: Array | None) -> Policy:
        """The next policy, after `total` steps. It has no usual densities yet."""
        steps, last, count = self._steps, self.last, len(self._steps.sources)
        effort = self._effort(total)
        emphasis = 1 / count + NEW / self.unseen * (np.arange(count) >= count - self.unseen)
        critic, residuals = self._fit_critic(emphasis, effort)

        states = steps.states[steps.sources].astype(Single)
        merits = ranks(critic.values(as_columns(states)))
        odds = _odds(steps, emphasis, merits, critic.time_scale)
        rows = self.rng.choice(count, min(DECISIONS * count, MOST_DECISIONS), p=odds)
        is_kept = bool(last and last.critic and total - last.grown_at < AGEING * count)
        tree, rival = self._regrow_tree(steps.sources[rows], is_kept)

        leaning = self.teacher.weight if self.teacher else 0.0
        exploration = (last.exploration if last else Exploration.plain(self.horizon)).after(
            steps, self.unseen, critic, last.critic if last else None
        )
        exploration = exploration.suited(self.options, leaning)
        shares = tree(as_columns(states[rows])).shares + 1e-9
        # While rarity sets the values, they do not say where the tree does well.
        merits = 0.5 + (merits[rows] - 0.5) * (1 - critic.model.curiosity)
        reinforcements = shares @ merits / shares.sum(axis=1)
        tree.spreads = exploration.spreads(reinforcements).astype(Single)

        starts = Starts(states, residuals, odds)
        relevance = improve(critic, tree, starts, effort, (1 + total / SETTLING) ** -0.5, self.rng)
        return Policy(
            self.scaling,
            replace(tree.as_tree(), reinforcements=reinforcements),
            exploration,
            np.empty(0),
            answers,
            total,
            last.grown_at if last and is_kept else total,
            critic=replace(critic, relevance=relevance).doubting(
                steps.states[steps.arrivals[rows]], residuals[rows]
            ),
            polish=self.options.polish,
            rest=Rest.of(steps, self.zero, critic.model),
            rival=rival,
            teacher=self.teacher,
        )

    def _effort(self, total: int) -> float:
        experience = self.last.exploration.experience if self.last else 0.0
        late = max(1 / (1 + (experience / SETTLED) ** 2), LEAST_EFFORT)
        return min(self.unseen * (late + EARLY_EFFORT / (1 + total / EARLY_STEPS)), MOST_EFFORT)

    def _fit_critic(self, emphasis: Array, effort: float) -> tuple[Critic, Array]:
        """A new model, with the last value; and what that model misses of each step."""
        steps, last, earlier = self._steps, self.last.critic if self.last else None, None
        discount, time_scale = measure_time(steps, self.horizon)
        if last:
            newest = np.arange(len(steps.sources))[-self.unseen :]
            unseen = replace(steps, states=self._old).only(newest)
            earlier = Earlier(last.model, unseen, self._rescaling, last.relevance)
        model, residuals = fit_model(steps, emphasis, earlier, discount, effort, self.rng)
        if last:
            ratio = min(last.model.unit / model.unit, 1e3)
            value = last.value.converted(self._rescaling.to_old, np.array([[ratio]]))
        else:
            size = steps.states.shape[1]
            value = Network.fresh(size, width_for(size + steps.responses.shape[1]), 1, self.rng)
        return Critic(model, value, discount, time_scale, np.ones(len(model.strides))), residuals

    def _regrow_tree(self, sources: Array, is_kept: bool) -> tuple[Controllers, Rival | None]:
        """From the last tree's responses near these states, bettered where the critic can."""
        last, rescaling, rival = self.last, self._rescaling, None
        jitter = JITTER * self.rng.standard_normal((len(sources), self._steps.states.shape[1]))
        states = self._steps.states[sources] + jitter
        old = self._old[sources] + jitter @ rescaling.to_old[:, :-1].T
        responses = np.zeros((len(sources), self._steps.responses.shape[1]))
        weights, relevance = np.ones(len(sources)), np.ones(states.shape[1])
        if last and last.critic:
            relevance = rescaling.of_components(last.critic.relevance)
            responses[:] = last.controllers(as_columns(old)).responses.T.clip(-2, 2)
            probed = slice(
                int(min(self.unseen, MOST_PROBED) * min(PROBED_DEPTH / last.critic.depth, 1)) + 1
            )
            judge = last.critic, last.controllers, as_columns(old[probed])
            rival = _better(*judge, states[probed], responses[probed])
            weights[probed] = PROBED_WEIGHT
        elif last:
            responses[:] = [last.respond(state[None])[0] for state in old]
        if self.teacher:
            responses += self.teacher.weight * (self.teacher.tree.predict(states) - responses)
        count, wanted = self._steps.responses.shape
        leaves = LEAVES_PER_ROOT * (count * max(wanted / 2, 1) / (1 + states.shape[1])) ** 0.5
        leaves = np.clip(leaves, 1, MOST_LEAVES)
        tree = Controllers(
            carried(last.tree, rescaling)
            if last and is_kept
            else grown(states, responses, leaves, relevance, self.options.tree)
        )
        tree.imitate(as_columns(states), as_columns(responses), weights.astype(Single))
        return tree, rival


def _better(
    critic: Critic, tree: Controllers, old: Array, states: Array, responses: Array
) -> Rival | None:
    """Better the tree's `responses` in place, and return any second solution that is found."""
    found, own = lookahead.probe(critic, tree, old), responses.clip(-1, 1)
    peaks, is_equal, is_better = lookahead.other_solutions(critic, tree, old, *found)
    offsets = np.where(is_better, peaks, lookahead.best_offsets(critic, *found)).T
    moves = (own + offsets).clip(-1, 1) - own
    responses[:] = np.where(abs(moves) > LEAST_MOVE, own, responses) + moves
    if is_equal.sum() < LEAST_RIVALS:
        return None
    others, units = (own + peaks.T)[is_equal], np.ones(states.shape[1] + len(peaks))
    grown = LearningTree.grow(states[is_equal], others, None, RIVAL_TREE, units)
    return Rival(grown, float(is_equal.mean()))


def _odds(steps: Transitions, emphasis: Array, merits: Array, time_scale: float) -> Array:
    """Of each step, that the tree is grown from it, or that a run is imagined from it."""
    numbers = np.arange(len(merits))
    ages = numbers - np.maximum.accumulate(numbers * steps.is_first)
    weights = np.exp([PEAKING * merits, -ages / (EARLY_TIME * time_scale)])
    odds = emphasis + [VALUABLE, EARLY] / weights.sum(axis=1) @ weights
    shortfalls = (steps.rewards.mean() - steps.rewards) / (steps.rewards.std() + 1e-300)
    odds += POOR * (shortfalls - 1).clip(0, 3) / len(odds)
    return np.asarray(odds / odds.sum())
