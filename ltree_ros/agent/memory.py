"""Raw steps, in order. Everything that an agent knows is derived from them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from ltree_ros.arrays import Array


class Chooser(IntEnum):
    AGENT = 0
    PERSON = 1  # overrode the agent
    TEACHER = 2  # showed what to do


class Ending(IntEnum):
    NONE = 0
    TRUNCATED = 1
    TERMINATED = 2


@dataclass(slots=True)
class Step:
    """It is learned as applied, unless a guard intervened: then as proposed, at a cost."""

    stimulus: Array
    proposed: Array
    applied: Array
    outcome: Array | None = None  # the next stimulus
    reward: float = math.nan
    duration: float = 1.0
    intervention: float = 0.0  # by a guard, from 0 to 1
    collided: bool = False
    chooser: Chooser = Chooser.AGENT
    ending: Ending = Ending.NONE


def step_dtype(stimulus_size: int, response_size: int) -> np.dtype[np.void]:
    stimulus, response = ("<f8", (stimulus_size,)), ("<f8", (response_size,))
    vectors = {"stimulus": stimulus, "proposed": response, "applied": response, "outcome": stimulus}
    numbers = dict.fromkeys(["time", "reward", "duration", "intervention"], "<f8")
    flags = dict.fromkeys(["collided", "chooser", "ending", "passed_over"], "u1")
    return np.dtype(list((vectors | numbers | flags).items()))


def demonstrated(
    stimuli: Array, responses: Array, rewards: Array, time: float, duration: float
) -> Array:
    """The rows of one episode that a teacher showed. Its last step has no outcome."""
    rows: Any = np.zeros(len(stimuli), step_dtype(stimuli.shape[1], responses.shape[1]))
    rows["stimulus"], rows["outcome"] = stimuli, np.vstack([stimuli[1:], stimuli[-1:]])
    rows["proposed"] = rows["applied"] = responses
    rows["reward"], rows["chooser"] = np.append(rewards[:-1], np.nan), Chooser.TEACHER
    rows["time"], rows["duration"], rows["ending"][-1] = time, duration, Ending.TRUNCATED
    return np.asarray(rows)


@dataclass(frozen=True, eq=False)
class Episodes:
    """Steps laid end to end. Step i leads from `stimuli[sources[i]]` to the stimulus after it."""

    stimuli: Array
    sources: Array
    responses: Array  # the one that led to each stimulus; NaN where an episode begins

    @classmethod
    def of(cls, rows: Array) -> Episodes:
        outcomes, following = rows["outcome"][:-1], rows["stimulus"][1:]
        same = (outcomes == following) | (np.isnan(outcomes) & np.isnan(following))
        breaks = ~same.all(axis=1) | (rows["ending"][:-1] != Ending.NONE)
        sources = np.arange(len(rows)) + np.r_[0, np.cumsum(breaks)]
        stimuli = np.empty((sources[-1] + 2, outcomes.shape[1]))
        stimuli[sources + 1], stimuli[sources] = rows["outcome"], rows["stimulus"]
        responses = np.full((len(stimuli), rows["applied"].shape[1]), np.nan)
        is_own = rows["chooser"][:, None] == Chooser.AGENT
        responses[sources + 1] = np.where(is_own, rows["proposed"], rows["applied"])
        return cls(stimuli, sources, responses)


class Memory:
    """First in, first out. A row is never rewritten, so another thread may keep `rows` uncopied.

    A buffer has room for twice the capacity, and its second half is also written to the start of
    the next one. So no step has to wait for the whole memory to be moved.
    """

    _buffer: Array
    _next: Array
    _stop: int

    def __init__(self, rows: Array, capacity: int) -> None:
        self.capacity = capacity
        self._begin_with(rows)

    def __len__(self) -> int:
        return min(self._stop, self.capacity)

    @property
    def rows(self) -> Array:
        return self._buffer[self._stop - len(self) : self._stop]

    def add(self, step: Step, time: float, passed_over: bool) -> None:
        if self._stop == len(self._buffer):
            self._buffer, self._stop = self._next, self.capacity
            self._next = np.zeros(len(self._buffer), self._buffer.dtype)
        self._buffer[self._stop] = row = (
            *(step.stimulus, step.proposed, step.applied, step.outcome),
            *(time, step.reward, step.duration, step.intervention),
            *(step.collided, step.chooser, step.ending, passed_over),
        )
        if self._stop >= self.capacity:
            self._next[self._stop - self.capacity] = row
        self._stop += 1

    def extend(self, rows: Array) -> None:
        self._begin_with(np.concatenate([self.rows, rows[-self.capacity :]]))

    def _begin_with(self, rows: Array) -> None:
        kept = rows[-self.capacity :]
        # Pages of np.zeros take no memory until they are written.
        self._buffer, self._next = (np.zeros(2 * self.capacity, rows.dtype) for _ in range(2))
        self._stop = len(kept)
        # As bytes, the copy is far quicker than field by field.
        self._buffer[: len(kept)].view(np.uint8)[:] = kept.view(np.uint8)
