"""Raw stimuli to states: the few well-scaled numbers that the tree and the critic work with."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ltree_ros.agent.angles import find_angles
from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.critic import Transitions

LEAST_FAN = 5  # neighbouring components that can be a fan of ranges
FAN_CORRELATION = 0.15
NEARNESS_OFFSET = 1 / 60  # of the longest range
OUTLYING = 10.0  # times the width of the middle 98% of the values
MOST_STATES, LEAST_AXES = 32, 8
FLEETING = 0.1  # what variance that does not last still counts for
FAINT = 0.15  # share of the strongest axis of a fan, below which one is left out
MOST_ROWS = 2000
POOLED = 3
NO_ANGLES = np.empty(0, np.int64)
MOST_ANGLE_ROWS, MOST_ANGLE_COLUMNS = 500, 64  # that are searched for angles


@dataclass(frozen=True, eq=False)
class Scaling:
    """A fan of ranges, such as a lidar's sectors, enters as nearness, 1 / range.

    Each fan also gives how near its nearest thing is, and where. With those, a collision in one
    sector teaches all the others. An angle enters as its sine, and its cosine comes last. Very
    wide stimuli keep only their slow, strong axes.
    """

    fans: Array  # (fan, [first component, end, offset])
    angles: Array  # their components
    columns: Array  # (state, [feature, centre, 1 / scale, least, most])
    projection: Array | None = None

    def __call__(self, stimuli: Array) -> Array:
        """One state a row. A missing component stays NaN."""
        states = scale(stimuli, self.fans, self.angles, self.columns)
        return states if self.projection is None else np.nan_to_num(states) @ self.projection

    def outline(self) -> Scaling:
        """Each fan by its pooled features alone, and no projection."""
        is_range = np.isin(self.columns[:, 0], _ranges(self.fans))
        return Scaling(self.fans, self.angles, self.columns[~is_range])

    def sides(self, size: int) -> Array:
        """The feature of each fan that says on which side its nearest thing is."""
        return size + POOLED * np.arange(len(self.fans)) + 1

    def cosines(self, size: int) -> Array:
        """The feature of each angle that is its cosine."""
        return size + POOLED * len(self.fans) + np.arange(len(self.angles))

    @classmethod
    def identity(cls, size: int) -> Scaling:
        return cls(np.empty((0, 3)), NO_ANGLES, _unscaled(size))

    @classmethod
    def fit(
        cls, steps: Transitions, low: Array, high: Array, last: Scaling | None = None
    ) -> Scaling:
        """Scale to steps between raw stimuli, whose first components lie within the bounds."""
        sample = slice(None, None, 1 + len(steps.sources) // MOST_ROWS)
        stimuli, outcomes = (
            steps.states[steps.sources[sample]],
            steps.states[steps.arrivals[sample]],
        )
        fans = _find_fans(stimuli, low, high)
        angles = _angles(stimuli, outcomes, steps.responses[sample], fans, last)
        plain = _unscaled(stimuli.shape[1] + POOLED * len(fans) + len(angles))
        columns = _standardising(scale(stimuli, fans, angles, plain))
        states, arrivals = (
            np.nan_to_num(scale(raw, fans, angles, columns)) for raw in (stimuli, outcomes)
        )
        keep = ~_is_noise(states, arrivals, steps.responses[sample], steps.rewards[sample])
        if keep.sum() <= MOST_STATES:
            return cls(fans, angles, columns[keep])
        is_range = np.isin(columns[keep, 0], _ranges(fans))
        return cls(
            fans, angles, columns[keep], _projection(states[:, keep], arrivals[:, keep], is_range)
        )


def _projection(states: Array, arrivals: Array, is_range: Array) -> Array:
    """The axes along which most variance lasts from a step to the next.

    Where the components that are no ranges are few, they stay as they are.
    """
    is_mixed = is_range | ((~is_range).sum() > MOST_STATES - LEAST_AXES)
    now, then = states[:, is_mixed], arrivals[:, is_mixed]
    lagged = now.T @ (then + FLEETING * now) / len(now)
    lasting, axes = np.linalg.eigh(lagged + lagged.T)
    count = MOST_STATES - (~is_mixed).sum()
    if is_range[is_mixed].all():
        count = min(count, max(LEAST_AXES, (lasting > FAINT * lasting[-1]).sum()))
    lasting, axes = lasting[-count:].clip(0), axes[:, -count:]
    axes = axes * np.sqrt(lasting) / ((now @ axes).std(axis=0) + 1e-9)
    mixed = np.zeros((len(is_mixed), count))
    mixed[is_mixed] = axes / ((now @ axes).std() + 1e-9)
    return np.ascontiguousarray(np.hstack([np.eye(len(is_mixed))[:, ~is_mixed], mixed]))


def _unscaled(count: int) -> Array:
    return np.array([(feature, 0, 1, -np.inf, np.inf) for feature in range(count)])


def _find_fans(stimuli: Array, low: Array, high: Array) -> Array:
    """Runs of components from zero to one bound, whose neighbours rise and fall together."""
    fans, first = [], 0
    for bound, run in groupby(np.where(low == 0, high, np.inf)):
        end = first + len(list(run))
        if np.isfinite(bound) and end - first >= LEAST_FAN:
            ranges = np.nan_to_num(stimuli[:, first:end], nan=bound).clip(0, bound)
            ranges -= ranges.mean(axis=0)
            if (ranges[:, 1:] * ranges[:, :-1]).mean() > FAN_CORRELATION * ranges.var():
                fans.append((first, end, NEARNESS_OFFSET * bound))
        first = end
    return np.array(fans, float).reshape(-1, 3)


def _ranges(fans: Array) -> list[int]:
    return [k for first, end in fans[:, :2].astype(int) for k in range(first, end)]


def _angles(
    stimuli: Array, arrivals: Array, responses: Array, fans: Array, last: Scaling | None
) -> Array:
    tried = np.setdiff1d(np.arange(stimuli.shape[1]), _ranges(fans))[:MOST_ANGLE_COLUMNS]
    sample = slice(None, None, 1 + len(stimuli) // MOST_ANGLE_ROWS)
    before, after = (
        np.nan_to_num(raw[sample, tried]).clip(-1e50, 1e50) for raw in (stimuli, arrivals)
    )
    were_angles = np.isin(tried, last.angles if last else NO_ANGLES)
    return np.asarray(tried[find_angles(before, after, responses[sample], were_angles)])


def _standardising(features: Array) -> Array:
    """Rows for `Scaling.columns`, which one wild reading cannot spoil."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a column may be missing throughout
        ordered, known = np.sort(features, axis=0), (~np.isnan(features)).sum(axis=0)
        edge, every = np.minimum(known // 100 + 1, known // 2), np.arange(features.shape[1])
        low, high = ordered[edge, every], ordered[np.maximum(known - 1 - edge, edge), every]
        slack = np.where(high > low, OUTLYING * (high - low), np.inf)
        tame = features.clip(low - slack, high + slack)
        centres, spreads = np.nan_to_num([np.nanmean(tame, axis=0), np.nanstd(tame, axis=0)])
    varies = spreads > 1e-12 * abs(centres) + 1e-150
    gains = np.divide(varies, spreads, out=np.zeros(len(spreads)), where=varies)
    limit = np.full(len(gains), 5 * OUTLYING)
    return np.column_stack([every, centres, gains, -limit, limit])


def _is_noise(states: Array, arrivals: Array, responses: Array, rewards: Array) -> Array:
    """Components that nothing foretells, and that tell nothing of the reward."""
    count, rewarded = len(states), ~np.isnan(rewards)
    chance = 3.5 / np.sqrt(count)  # a correlation that noise rarely reaches
    causes = (responses - responses.mean(axis=0)) / (responses.std(axis=0) + 1e-12)
    persistence = (states * arrivals).mean(axis=0)
    is_white = abs(persistence) < min(chance, 0.5)
    is_white &= abs(causes.T @ arrivals / count).max(axis=0) < chance
    # Where little or nothing persists, as in a bandit, every component may be the one that matters.
    if not is_white.any() or not rewarded.all() or persistence.max() < 0.5:
        return np.zeros(states.shape[1], bool)
    ranks = rewards.argsort().argsort() / count - 0.5
    probes = np.column_stack([ranks, ranks[:, None] * causes])
    probes = (probes - probes.mean(axis=0)) / (probes.std(axis=0) + 1e-12)
    for shape in (states, (abs(states) - abs(states).mean(axis=0)) / 0.6):
        is_white &= abs(probes.T @ shape / count).max(axis=0) < chance
    return np.asarray(is_white)


@kernel
def scale(stimuli: Array, fans: Array, angles: Array, columns: Array) -> Array:
    size = stimuli.shape[1]
    cosines = size + POOLED * len(fans)
    states, features = np.empty((len(stimuli), len(columns))), np.empty(cosines + len(angles))
    for i in range(len(stimuli)):
        for a in range(size):
            features[a] = stimuli[i, a]
        for fan in range(len(fans)):
            first, end = int(fans[fan, 0]), int(fans[fan, 1])
            total = side = breadth = 0.0
            for a in range(first, end):
                features[a] = 1 / (abs(features[a]) + fans[fan, 2])
                weight, place = features[a] ** 4, a - (first + end - 1) / 2
                total, side, breadth = (
                    total + weight,
                    side + weight * place,
                    breadth + weight * place**2,
                )
            pooled = size + POOLED * fan
            features[pooled] = np.sqrt(np.sqrt(total))
            features[pooled + 1], features[pooled + 2] = side / total, breadth / total
        for k in range(len(angles)):
            angle = features[angles[k]]
            features[angles[k]], features[cosines + k] = np.sin(angle), np.cos(angle)
        for k in range(len(columns)):
            value = (features[int(columns[k, 0])] - columns[k, 1]) * columns[k, 2]
            states[i, k] = (
                value if np.isnan(value) else min(max(value, columns[k, 3]), columns[k, 4])
            )
    return states
