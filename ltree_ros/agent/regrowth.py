"""From remembered steps to the next policy. A pure function, so any thread may run it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.history_features import HistoryFeatures
from ltree_ros.agent.memory import Chooser, Ending, Episodes
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.policy import Policy
from ltree_ros.agent.scaling import Scaling
from ltree_ros.agent.symmetry import with_images
from ltree_ros.arrays import Array
from ltree_ros.critic import CriticFit, Transitions, fit_critic
from ltree_ros.tree import LearningTree
from ltree_ros.tree.conditional import log_densities
from ltree_ros.tree.learning_tree import RESPONSE_EMPHASIS, fill_missing

REACH = 1.3
STRETCH, STRETCH_DOUBT, STRETCH_ROWS = 2.0, 8, 2500
EPISODE_HORIZONS = 3  # that a stretched horizon must fit into an episode which is cut short
LEAST_REWARDED = 20
LEAF_SIZE, SMOOTHING = 60, 0.05
SMOOTHING_TRIALS = np.array([0.2, 1, 5, 25])
ROOMY_WIDTH = 10  # states with fewer components are crowded enough for finer leaves
FINEST, FINEST_TAUGHT = 0.4, 0.2  # shares of LEAF_SIZE; a teacher's responses are less noisy
WEANING = 6000  # own steps after which a taught agent trusts its critic fully
TAUGHT_NOISE = 0.4  # share of the usual exploration until then
MOST_LEAVES = 100
FAMILIAR_SAMPLE = 100
NOISE_HORIZONS = 9.0  # the noise forgets itself this many times in a horizon
ROAMING_NOISE, ROAMING_HORIZONS = 1.5, 1.25
PLAIN_NOISE = 0.2  # where no critic can say what noise costs
CURIOUS_NOISE = 0.6  # at least, with a TD network: it forgets the actions that are never tried
WILDEST_REWARD = 1e4  # times the width of the middle 98% of the rewards


def regrow(
    rows: Array,
    bounds: Bounds,
    history: HistoryFeatures,
    options: AgentOptions,
    last: Policy | None,
    rng: np.random.Generator,
) -> Policy | None:
    """The policy that `rows` teach, or `last` if they teach nothing yet."""
    fading = float(np.median(rows["duration"])) / options.horizon
    steps, answers = _recollect(rows, bounds, history, last)
    if options.keep:
        kept = np.flatnonzero(rows["passed_over"] == 0)[-options.keep :]
        rows, steps = rows[kept], steps.only(kept)
    is_taught, is_rewarded = rows["chooser"] == Chooser.TEACHER, ~np.isnan(rows["reward"])
    is_rewarded &= is_rewarded.sum() >= min(LEAST_REWARDED, options.keep or math.inf)
    if not (is_taught | is_rewarded).any():
        return last

    scaling = Scaling.identity(steps.states.shape[1])
    if options.scaling:
        scaling = Scaling.fit(steps, bounds.stimulus_low, bounds.stimulus_high)
    states, responses = fill_missing(scaling(steps.states[steps.sources])), steps.responses.copy()

    # A taught agent leaves its teacher's way only as its own experience grows.
    is_own = is_rewarded & ~is_taught
    critic_weight = min(is_own.sum() / WEANING, 1.0) ** 2 if is_taught.any() else 1.0
    weights, fit = is_taught * 1.0, None
    if options.critic and is_rewarded.any():
        rewarded = replace(steps.only(is_rewarded), rewards=_rewards(rows[is_rewarded], options))
        fit = _fit_critic(with_images(rewarded, scaling), scaling, last, fading, rng)
        better = fit.better_responses[-len(rewarded.sources) :]
        responses[is_own], weights[is_own] = better[is_own[is_rewarded]], critic_weight
    elif is_own.any():
        weights[is_own] = _reinforcement(_rewards(rows[is_own], options))

    is_quadratic = fit is not None and fit.is_quadratic
    tree = _grow(states, responses, weights, bounds, options, is_quadratic, critic_weight < 1)
    noise = fit.affordable_noise if fit and is_quadratic else PLAIN_NOISE
    noise = max(noise, CURIOUS_NOISE) if history.predictive else noise
    is_barren = fit is not None and fit.is_barren and not is_taught.any()
    return Policy(
        scaling,
        tree,
        fit.critic if fit else None,
        reach=REACH * critic_weight * (is_quadratic and options.polish),
        noise=options.noise
        * (ROAMING_NOISE if is_barren else noise * max(critic_weight, TAUGHT_NOISE)),
        persistence=math.exp(-fading * (ROAMING_HORIZONS if is_barren else NOISE_HORIZONS)),
        usual_densities=log_densities(
            tree.given_stimulus, states[:: 1 + len(states) // FAMILIAR_SAMPLE].copy()
        ),
        answers=answers,
    )


def _recollect(
    rows: Array, bounds: Bounds, history: HistoryFeatures, last: Policy | None
) -> tuple[Transitions, Array | None]:
    """The steps between wide stimuli, and the TD network whose predictions widen them."""
    episodes, answers = Episodes.of(rows), None
    if history.predictive:
        answers = history.predictive.regrow(
            last.answers if last else None, episodes.stimuli, episodes.responses
        )
    # Charging a guard's cost to the applied response would punish braking.
    is_guarded = rows["intervention"][:, None] > 0
    responses = bounds.to_unit(np.where(is_guarded, rows["proposed"], rows["applied"]))
    wide, ended = history.widen_all(episodes, answers), rows["ending"] == Ending.TERMINATED
    return Transitions(wide, episodes.sources, responses, rows["reward"], ended), answers


def _grow(
    states: Array,
    responses: Array,
    weights: Array,
    bounds: Bounds,
    options: AgentOptions,
    is_rough: bool,
    is_imitating: bool,
) -> LearningTree:
    """A rough tree will do where its responses are the critic's noisy estimates."""
    fineness = 1.0 if is_rough else min(states.shape[1] / ROOMY_WIDTH, 1.0)
    finest = FINEST_TAUGHT if is_imitating else FINEST
    leaf_size = max(LEAF_SIZE * max(fineness, finest), len(states) / MOST_LEAVES)
    units = np.ones(states.shape[1] + responses.shape[1])
    half_ranges = (bounds.response_high - bounds.response_low) / 2
    units[states.shape[1] :] /= RESPONSE_EMPHASIS if options.scaling else half_ranges

    def grown(smoothing: float, rows: Array | slice) -> LearningTree:
        ours = {"leaf_size": leaf_size, "smoothing": smoothing}
        chosen = options.tree.model_copy(update=ours | options.tree.model_dump(exclude_none=True))
        return LearningTree.grow(states[rows], responses[rows], weights[rows], chosen, units)

    def held_out_error(smoothing: float) -> float:
        misses = grown(smoothing, ~is_held).predict(states[is_held]) - responses[is_held]
        return float(weights[is_held] @ abs(misses).sum(axis=1))

    smoothing = SMOOTHING * fineness**2
    # A few demonstrations can tilt a leaf wildly. Whole stretches are held out, since steps
    # that follow each other are much alike.
    is_held = np.arange(len(states)) * 8 // len(states) % 4 == 3
    if is_imitating and weights[is_held].any() and weights[~is_held].any():
        smoothing = min(smoothing * SMOOTHING_TRIALS, key=held_out_error)
    return grown(smoothing, slice(None))


def _reinforcement(rewards: Array) -> Array:
    """Rewards from 0 to 1 serve as they are. Others are ranked, and the best count for most."""
    if rewards.min() >= 0 and 0 < rewards.max() <= 1:
        return rewards
    return np.asarray((np.searchsorted(np.sort(rewards), rewards, "right") / len(rewards)) ** 4)


def _rewards(rows: Array, options: AgentOptions) -> Array:
    """The rewards, less the cost of the guard's interventions."""
    low, high = np.quantile(rows["reward"], [0.01, 0.99])
    slack = WILDEST_REWARD * (high - low) or math.inf
    rewards = rows["reward"].clip(low - slack, high + slack).clip(-1e50, 1e50)  # squares must fit
    return np.asarray(rewards - options.guard_cost * (rewards.std() or 1.0) * rows["intervention"])


def _fit_critic(
    steps: Transitions,
    scaling: Scaling,
    last: Policy | None,
    fading: float,
    rng: np.random.Generator,
) -> CriticFit:
    """`steps` are between raw stimuli, for the last critic had a scaling of its own."""
    earlier = None
    if last and last.critic:
        earlier = last.critic, fill_missing(last.scaling(steps.states))
        # Looking further ahead pays only once the world is known, and if it is predictable.
        known = min(len(steps.sources) / STRETCH_ROWS, 1) ** 2
        stretch = 1 + STRETCH * known * (1 - last.critic.model_error) ** STRETCH_DOUBT
        cuts = (~steps.is_followed & ~steps.terminated)[:-1].sum() / len(steps.sources)
        fading = min(fading, max(fading / stretch, EPISODE_HORIZONS * cuts))
    scaled = replace(steps, states=fill_missing(scaling(steps.states)))
    return fit_critic(scaled, max(math.exp(-fading), 1e-3), earlier, rng)
