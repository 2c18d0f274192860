"""What joins the present stimulus: a delay line of the past, and predictions of the future.

Both are derived from the raw steps at each regrowth, so the memory cannot go stale.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ltree_ros.agent.bounds import MAX_STIMULUS, Bounds
from ltree_ros.agent.memory import Episodes
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.predictive_features import PredictiveFeatures
from ltree_ros.arrays import Array
from ltree_ros.errors import InputError


class Past(NamedTuple):
    """The last widened stimulus of an episode, and the response to it."""

    stimulus: Array
    response: Array


class HistoryFeatures:
    """A wide stimulus is the present one, earlier ones, earlier responses, then predictions.

    Before an episode's start, its first stimulus and the middle response stand in.
    """

    def __init__(self, options: AgentOptions, bounds: Bounds, groups: Mapping[str, int]) -> None:
        self._lengths, size = (
            (options.past_stimuli, options.past_responses),
            len(bounds.stimulus_low),
        )
        self._middle = (bounds.response_low + bounds.response_high) / 2
        self.predictive = (
            PredictiveFeatures(options.predict, bounds, groups) if options.predict.events else None
        )
        self._responses_at = size * (1 + options.past_stimuli)
        self.predictions_at = self._responses_at + options.past_responses * len(self._middle)
        self.width = self.predictions_at + (self.predictive.size if self.predictive else 0)
        self.is_used = self.width > size
        if self.width > MAX_STIMULUS:
            raise InputError(f"past_stimuli: the stimulus would have over {MAX_STIMULUS} numbers")

    def widen(self, stimulus: Array, past: Past | None, answers: Array | None) -> Array:
        """The next stimulus of a live episode. `answers` are the TD network's trees."""
        wide, responses, predictions = np.zeros(self.width), self._responses_at, self.predictions_at
        if past is None:
            wide[:responses] = np.tile(stimulus, 1 + self._lengths[0])
            wide[responses:predictions] = np.tile(self._middle, self._lengths[1])
            past = Past(wide, np.full(len(self._middle), np.nan))
        else:
            line = np.concatenate([past.response, past.stimulus[responses:predictions]])
            wide[:responses] = np.concatenate([stimulus, past.stimulus])[:responses]
            wide[responses:predictions] = line[: predictions - responses]
        if self.predictive and answers is not None:
            last = past.stimulus[predictions:]
            wide[predictions:] = self.predictive.predict(
                answers, stimulus[None], past.response[None], last
            )
        return wide

    def widen_all(self, episodes: Episodes, answers: Array | None) -> Array:
        """Every stimulus of remembered episodes, as `widen` would have given it."""
        stimuli, responses = episodes.stimuli, episodes.responses
        if not self.is_used:
            return stimuli
        index = np.arange(len(stimuli))
        first = np.maximum.accumulate(np.where(np.isnan(responses[:, 0]), index, 0))
        parts = [stimuli[np.maximum(index - lag, first)] for lag in range(1 + self._lengths[0])]
        for lag in range(self._lengths[1]):
            earlier = responses[np.maximum(index - lag, first)]
            parts.append(np.where(np.isnan(earlier), self._middle, earlier))
        if self.predictive and answers is not None:
            last = np.zeros(self.predictive.size)
            parts.append(self.predictive.predict(answers, stimuli, responses, last))
        return np.hstack(parts)

    def names(self, stimuli: Sequence[str], responses: Sequence[str]) -> list[str]:
        names = list(stimuli)
        for kind, length in zip((stimuli, responses), self._lengths, strict=True):
            names += [f"{name}, {lag + 1} back" for lag in range(length) for name in kind]
        return names + (self.predictive.names(responses) if self.predictive else [])
