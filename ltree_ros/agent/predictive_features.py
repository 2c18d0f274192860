"""A TD network inside the agent: events from stimuli, and actions from responses."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, product

import numpy as np

from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.options import PredictOptions, split_event
from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.predictive import Questions, regrown
from ltree_ros.predictive.questions import START
from ltree_ros.predictive.trees import replay, rules, stumps

MOST_PREDICTIONS = 64
DIVIDED = 2  # numbers of the response that are halved, unless `classes` says otherwise
MOST_READINGS = 24  # numbers of the stimulus that the network sees; its cost grows with the cube
HUGE = 1e100


class PredictiveFeatures:
    """The trees themselves belong to the policy, and are regrown with it."""

    def __init__(self, options: PredictOptions, bounds: Bounds, groups: Mapping[str, int]) -> None:
        self._bounds, self._event_names, size = bounds, options.events, len(bounds.response_low)
        self._events = [_parse(event, groups) for event in options.events]
        width = len(bounds.stimulus_low)
        self._readings = np.linspace(0, width - 1, min(width, MOST_READINGS)).round().astype(int)
        self._classes = options.classes or tuple(1 + (j < DIVIDED) for j in range(size))
        if len(self._classes) != size:
            raise InputError(f"predict.classes: the response has {size} numbers; give one for each")
        shape = options.model_dump(include={"depth", "span", "repeat"})
        counts = {"actions": math.prod(self._classes), "events": len(self._events)}
        self._questions = Questions.parse(shape | counts, "predict")
        self.size = len(self._questions.nodes)
        if self.size > MOST_PREDICTIONS:
            raise InputError(
                f"predict: that makes {self.size} predictions, and the limit is "
                f"{MOST_PREDICTIONS}; use fewer events or classes, or less depth"
            )

    def predict(self, trees: Array, stimuli: Array, responses: Array, last: Array) -> Array:
        """A row for each stimulus. `responses` led to them, and are NaN where an episode began."""
        history = self._questions.history(*self._history(stimuli, responses), last)
        replay(trees, history.inputs, history.predictions, 0, len(stimuli))
        return history.predictions

    def regrow(self, trees: Array | None, stimuli: Array, responses: Array) -> Array:
        trees = stumps(self.size) if trees is None else trees
        return regrown.regrow(self._questions, trees, *self._history(stimuli, responses))

    def names(self, responses: Sequence[str]) -> list[str]:
        return self._questions.names(self._class_names(responses), self._event_names)

    def rules(self, trees: Array, stimuli: Sequence[str], responses: Sequence[str]) -> str:
        readings = [stimuli[number] for number in self._readings]
        readings += [f"last {name} (-1 to 1)" for name in responses]
        classes = self._class_names(responses)
        return rules(trees, self._questions, classes, self._event_names, readings)

    def _history(self, stimuli: Array, responses: Array) -> tuple[Array, Array]:
        units, actions = self._bounds.to_unit(responses), np.zeros(len(stimuli), np.int64)
        seen = [(sign * (stimuli[:, part] - at) > 0).any(axis=1) for part, sign, at in self._events]
        observations = np.column_stack([*seen, stimuli[:, self._readings], units]).clip(-HUGE, HUGE)
        observations[np.isnan(observations)] = 0.0
        for unit, count in zip(observations[:, -units.shape[1] :].T, self._classes, strict=True):
            actions = actions * count + np.minimum((unit + 1) / 2 * count, count - 1).astype(int)
        actions[np.isnan(units[:, 0])] = START
        return actions, observations

    def _class_names(self, responses: Sequence[str]) -> list[str]:
        edges = map(
            np.linspace,
            self._bounds.response_low,
            self._bounds.response_high,
            np.add(self._classes, 1),
        )
        parts = [
            [f"{name} {at[k]:.3g} to {at[k + 1]:.3g}" for k in range(len(at) - 1)]
            for name, at in zip(responses, edges, strict=True)
            if len(at) > 2
        ]
        return [f"[{' & '.join(names) or 'anything'}]" for names in product(*parts)]


def _parse(event: str, groups: Mapping[str, int]) -> tuple[slice, int, float]:
    """The numbers of the stimulus that the event is about, its direction and its threshold."""
    name, first, end, relation, threshold = split_event(event, groups)
    start, stop = int(first or 0), int(end) if end else int(first) + 1 if first else groups[name]
    if not start < stop <= groups[name]:
        raise InputError(f"predict.events: '{event}' is not within {name}[0:{groups[name]}]")
    offset = list(accumulate(groups.values(), initial=0))[list(groups).index(name)]
    return slice(offset + start, offset + stop), 1 if relation == ">" else -1, float(threshold)
