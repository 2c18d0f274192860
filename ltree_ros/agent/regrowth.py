"""From remembered steps to the next policy. A pure function, so any thread may run it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.exploration import Exploration
from ltree_ros.agent.history_features import HistoryFeatures
from ltree_ros.agent.imitation import imitate, reinforcement
from ltree_ros.agent.learning import Regrowth
from ltree_ros.agent.memory import Chooser, Ending, Episodes
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.policy import Policy, Teacher
from ltree_ros.agent.scaling import Scaling
from ltree_ros.agent.symmetry import with_images
from ltree_ros.arrays import Array
from ltree_ros.compiled import one_thread
from ltree_ros.critic import Transitions
from ltree_ros.tree.conditional import log_densities
from ltree_ros.tree.learning_tree import fill_missing

LEAST_REWARDED = 20
WEANING = 4000  # own steps after which a taught agent no longer leans on its teacher
FAMILIAR_SAMPLE = 100
WILDEST_REWARD = 1e4  # times the width of the middle 98% of the rewards


@one_thread()
def regrow(
    rows: Array,
    total: int,
    bounds: Bounds,
    history: HistoryFeatures,
    options: AgentOptions,
    last: Policy | None,
    rng: np.random.Generator,
) -> Policy | None:
    """The policy that `rows`, the last of `total` steps, teach; or `last` if they teach nothing."""
    horizon = options.horizon / float(np.median(rows["duration"]))
    steps, answers = _recollect(rows, bounds, history, last)
    if options.keep:
        kept = np.flatnonzero(rows["passed_over"] == 0)[-options.keep :]
        rows, steps = rows[kept], steps.only(kept)
    is_taught, is_rewarded = rows["chooser"] == Chooser.TEACHER, ~np.isnan(rows["reward"])
    is_rewarded &= is_rewarded.sum() >= min(LEAST_REWARDED, options.keep or math.inf)
    if not (is_taught | is_rewarded).any():
        return last

    scaling = Scaling.identity(steps.states.shape[1])
    if options.is_scaled:
        scaling = Scaling.fit(
            steps, bounds.stimulus_low, bounds.stimulus_high, last.scaling if last else None
        )
    states, is_own = fill_missing(scaling(steps.states[steps.sources])), is_rewarded & ~is_taught
    # A taught agent leaves its teacher's way only as its own experience grows.
    leaning, weights = (
        max(1 - (is_own.sum() / WEANING) ** 2, 0.0) * is_taught.any(),
        is_taught * 1.0,
    )
    grow = partial(imitate, states, steps.responses, weights, bounds, options, leaning > 0)

    if options.critic and is_rewarded.any():
        rewarded = replace(steps.only(is_rewarded), rewards=_rewards(rows[is_rewarded], options))
        unseen = is_rewarded[-max(total - last.steps, 1) :] if last and last.critic else is_rewarded
        policy = Regrowth(
            with_images(rewarded, scaling),
            max(int(unseen.sum()), 1),
            scaling,
            options,
            horizon,
            bounds.to_unit(np.zeros(steps.responses.shape[1])).clip(-1, 1),
            last,
            Teacher(grow(), leaning) if leaning else None,
            rng,
        ).run(total, answers)
    else:
        if is_own.any():
            weights[is_own] = (1 - leaning) * reinforcement(_rewards(rows[is_own], options))
        exploration = Exploration.plain(horizon).suited(options, leaning)
        policy = Policy(scaling, grow(), exploration, np.empty(0), answers, total)

    sample = states[:: 1 + len(states) // FAMILIAR_SAMPLE].copy()
    policy = replace(policy, usual_densities=log_densities(policy.tree.given_stimulus, sample))
    # A first response prepares the policy's arrays, so that the control path does not have to.
    policy.respond(sample[:1], np.zeros((1, 1, 1 + len(bounds.response_low))))
    return policy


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


def _rewards(rows: Array, options: AgentOptions) -> Array:
    """The rewards, less the cost of the guard's interventions."""
    low, high = np.quantile(rows["reward"], [0.01, 0.99])
    slack = WILDEST_REWARD * (high - low) or math.inf
    rewards = rows["reward"].clip(low - slack, high + slack).clip(-1e50, 1e50)  # squares must fit
    return np.asarray(rewards - options.guard_cost * (rewards.std() or 1.0) * rows["intervention"])
