"""How much to explore, judged by what it costs."""

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.critic import quadratic
from ltree_ros.critic.dynamics import PREDICTABLE, Effects
from ltree_ros.critic.forest import affine, as_table
from ltree_ros.critic.transitions import Transitions

BUDGET = 2.5  # times what is at stake in a step
NOISES = np.geomspace(0.15, 1.0, 6)
EDGE_NOISE = 0.4  # where episodes can end, the edge has to stay in view
DELICATE, KNOWN_ROWS = 0.6, 2000


def affordable_noise(
    steps: Transitions, effects: Effects, terms: Array, stake: float, rng: np.random.Generator
) -> float:
    """Much where responses matter little. `stake` is the values' spread over the horizon."""
    terms = as_table(terms[:: 1 + len(terms) // 500])
    best = quadratic.climb(terms, np.zeros((len(terms), terms.shape[1] // 2)), 2.0)
    normals, most = rng.standard_normal(best.shape), quadratic.scores(terms, best).mean()
    costs = [
        most - quadratic.scores(terms, (best + noise * normals).clip(-1, 1)).mean()
        for noise in NOISES
    ]
    noise = float(np.interp(BUDGET * stake, np.maximum.accumulate(costs), NOISES))
    if effects.model_error < PREDICTABLE:
        # Where little noise is affordable, the task needs precision, and that has to be practised.
        known = min(len(steps.sources) / KNOWN_ROWS, 1) ** 2
        noise *= 1 - known * max(1 - noise / DELICATE, 0)
    return max(noise, EDGE_NOISE) if steps.terminated.any() else noise


def is_barren(steps: Transitions, effects: Effects) -> bool:
    """Whether the response moves the state, yet the reward is flat or only charges for effort."""
    if steps.terminated.any() or effects.model_error > 0.5 or abs(effects.shifts).mean() < 1e-3:
        return False
    effort = affine(steps.responses**2)
    fitted = effort @ np.linalg.lstsq(effort, steps.rewards, rcond=None)[0]
    is_all_effort = (steps.rewards - fitted).var() <= 1e-4 * steps.rewards.var() + 1e-18
    return bool(is_all_effort and effects.reward_terms[:, steps.responses.shape[1] :].mean() <= 0)
