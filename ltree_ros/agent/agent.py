"""`Agent`: act, observe, and get better."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ltree_ros import storage
from ltree_ros.agent.bounds import Bounds
from ltree_ros.agent.explanation import Explanation, explain
from ltree_ros.agent.exploration import FIRST_NOISE, FIRST_PERSISTENCE, wander
from ltree_ros.agent.history_features import HistoryFeatures, Past
from ltree_ros.agent.memory import Chooser, Ending, Episodes, Memory, Step, demonstrated, step_dtype
from ltree_ros.agent.migration import migrate
from ltree_ros.agent.notes import Notes
from ltree_ros.agent.options import AgentOptions
from ltree_ros.agent.policy import Policy
from ltree_ros.agent.progress import Progress
from ltree_ros.agent.regrowth import regrow
from ltree_ros.agent.selection import is_good_and_surprising
from ltree_ros.agent.stalls import StallBreaker
from ltree_ros.arrays import Array, as_floats, as_rows, as_vector, require_finite
from ltree_ros.compiled import total
from ltree_ros.errors import InputError

MAX_MEMORY_BYTES = 2**30
LEAST_NEW, MOST_NEW = 25, 250  # steps between regrowths


class Agent:
    """Learns which response suits each stimulus, from delayed reward.

    Args:
        stimulus_low, stimulus_high: The stimulus's bounds, which may be infinite.
        response_low, response_high: The response's bounds, which every response keeps.
        seed: Fixes the whole run.
        options: How to learn.
        groups: The names and sizes of the stimulus's parts, for `options.predict` to refer to.
            Without it there is one, "stimulus".

    Attributes:
        steps: How many steps it has ever learned from.
        policy: The latest grown model; None until the first.
        notes: Anything that JSON can hold, saved with the model.
    """

    def __init__(
        self,
        stimulus_low: ArrayLike,
        stimulus_high: ArrayLike,
        response_low: ArrayLike,
        response_high: ArrayLike,
        *,
        seed: int = 0,
        options: AgentOptions | None = None,
        groups: Mapping[str, int] | None = None,
    ) -> None:
        self.bounds = Bounds.checked((stimulus_low, stimulus_high), (response_low, response_high))
        self.stimulus_size = len(self.bounds.stimulus_low)
        self.response_size = len(self.bounds.response_low)
        self._groups = dict(groups or {"stimulus": self.stimulus_size})
        if sum(self._groups.values()) != self.stimulus_size:
            raise InputError(f"groups: their sizes must add up to {self.stimulus_size}")
        self.memory = Memory(np.zeros(0, step_dtype(self.stimulus_size, self.response_size)), 1)
        self.policy: Policy | None = None
        self.steps = self._unlearned = 0
        self._pasts: dict[bool, Past] = {}  # frozen responses have a past of their own
        self._options: AgentOptions = options or AgentOptions()
        self.options = self._options  # the setter sizes the memory and the history
        self._response_type = "float64"
        self.progress = Progress()
        self.notes: Notes = {}
        self._rng = np.random.default_rng(seed)
        self._regrowth_seed = int(self._rng.integers(2**63))
        self._drift = np.zeros(1 + self.response_size)  # the first number picks a solution
        self._stalls = StallBreaker.fresh()
        self._decision: Past | None = None

    @classmethod
    def for_env(cls, env: Any, seed: int = 0, options: AgentOptions | None = None) -> Agent:
        """An agent for a Gymnasium environment whose observations and actions are boxes."""
        seen, done = env.observation_space, env.action_space
        for name, space in ("observation", seen), ("action", done):
            if not hasattr(space, "low"):
                raise InputError(f"{name}_space: must be a Box, not {space}")
        agent = cls(seen.low, seen.high, done.low, done.high, seed=seed, options=options)
        agent._response_type = "float32" if done.dtype == np.float32 else "float64"
        return agent

    @property
    def options(self) -> AgentOptions:
        return self._options

    @options.setter
    def options(self, options: AgentOptions) -> None:
        if options.memory * self.memory.rows.itemsize > MAX_MEMORY_BYTES:
            raise InputError(f"memory: {options.memory:,} steps this wide would take over 1 GiB")
        for name in ("past_stimuli", "past_responses", "predict") if self.steps else ():
            if getattr(options, name) != (learned := getattr(self._options, name)):
                raise InputError(f"{name}: the model was learned with {learned}")
        self.history = HistoryFeatures(options, self.bounds, self._groups)
        self._options = options
        if self.policy and self.policy.critic and self.policy.polish != options.polish:
            self.policy = replace(self.policy, polish=options.polish)
        if options.memory != self.memory.capacity:
            self.memory = Memory(self.memory.rows, options.memory)

    def act(self, stimulus: ArrayLike, explore: bool = True) -> Array:
        """A response. Without `explore`, the best known one, which does not affect learning."""
        given, policy = _vector(stimulus, "stimulus", self.stimulus_size), self.policy
        wide = self._widen(given, explore, policy) if self.history.is_used else given
        if explore:
            unit = self._explore(wide, policy)
        else:
            unit = policy.respond(policy.state_of(wide))[0] if policy else 0 * self._drift[1:]
        response = self.bounds.from_unit(unit)
        if explore:
            self._decision = Past(wide, response)
        if self.history.is_used:
            self._pasts[explore] = Past(wide, response)
        return response.astype(self._response_type)

    def observe(
        self,
        reward: float | None,
        next_stimulus: ArrayLike,
        terminated: bool = False,
        truncated: bool = False,
        applied: ArrayLike | None = None,
        *,
        intervention: float | None = None,
        collided: bool = False,
        duration: float = 1.0,
    ) -> None:
        """Learn how the last exploring `act` turned out, and regrow if that is due.

        Args:
            reward: None if there was none to be had.
            next_stimulus: What followed, even if the episode ended.
            terminated: The episode ended for good, so nothing more will be earned.
            truncated: The episode was only cut short.
            applied: What was really done, if that differs. It is learned in place of the
                response, unless a guard intervened.
            intervention: How far a guard overruled the response, from 0 to 1. That is a cost.
                Without it, a differing `applied` is recorded as a person's choice.
            collided: Only counted, for the learning curve.
            duration: How long the step took, in the unit of `options.horizon`.
        """
        if (decision := self._decision) is None:
            raise InputError("observe: no response is waiting for its reward; call `act` first")
        if reward is not None and not math.isfinite(reward):
            raise InputError(f"reward is {reward}; it must be finite, or None")
        if not (0 <= (intervention or 0) <= 1 and 0 < duration < math.inf):
            raise InputError("observe: intervention must be from 0 to 1, and duration positive")
        step = Step(
            stimulus=decision.stimulus[: self.stimulus_size],
            proposed=decision.response,
            applied=decision.response,
            outcome=_vector(next_stimulus, "next_stimulus", self.stimulus_size),
            reward=math.nan if reward is None else float(reward),
            duration=duration,
            intervention=float(intervention or 0),
            collided=bool(collided),
        )
        step.ending = Ending.TERMINATED if terminated else Ending(bool(truncated))
        if applied is not None:
            step.applied = _vector(applied, "applied", self.response_size)
            require_finite(step.applied, "applied")
            if intervention is None and not np.allclose(step.applied, step.proposed, 1e-6, 0):
                step.chooser = Chooser.PERSON
        if step.chooser == Chooser.PERSON:
            self.overrule(step.applied)
        self._decision = None
        self.remember(step)
        if step.ending:
            self.begin_episode(explore=True)
        if self.is_regrowth_due:
            self.policy = self.plan_regrowth()()

    def teach(
        self,
        stimuli: ArrayLike,
        responses: ArrayLike,
        rewards: ArrayLike | None = None,
        *,
        duration: float = 1.0,
    ) -> None:
        """Remember decisions known to be good, one a row and in order, and regrow."""
        given = as_rows(stimuli, "stimuli", self.stimulus_size)
        shown = as_rows(responses, "responses", self.response_size)
        earned = (
            np.full(len(given), np.nan)
            if rewards is None
            else as_floats(rewards, "rewards").ravel()
        )
        if not 0 < len(given) == len(shown) == len(earned):
            raise InputError(
                "teach: stimuli, responses and rewards must have the same, non-zero length"
            )
        require_finite(given, "stimuli", missing_allowed=True)
        require_finite(shown, "responses")
        require_finite(earned, "rewards", missing_allowed=True)
        self.memory.extend(demonstrated(given, shown, earned, self.progress.time, duration))
        self.steps += len(given)
        self.policy = self.plan_regrowth()()

    def explain(self, stimulus: ArrayLike, explore: bool = False) -> Explanation:
        """Why it would respond as it does to this stimulus. Does not affect learning.

        `explore` matters only with a delay line or predictions: it says whose past to use.
        """
        given, policy = _vector(stimulus, "stimulus", self.stimulus_size), self.policy
        if policy is None:
            raise InputError("explain: nothing has been learned yet")
        return explain(policy, self.bounds, self._widen(given, explore, policy))

    def propose(self, stimulus: ArrayLike, count: int, rng: np.random.Generator) -> Array:
        """Samples of the tree, one a row, before the critic sees them. Does not affect learning."""
        given, policy = _vector(stimulus, "stimulus", self.stimulus_size), self.policy
        if policy is None:
            return np.empty((0, self.response_size))
        state = policy.state_of(self._widen(given, True, policy))
        draws = rng.standard_normal((count, 1, 1, 1 + self.response_size))
        samples = [
            (*policy.respond(state, normals, alone=True), normals[0, 0, 1:]) for normals in draws
        ]
        units = [unit + bool(policy.critic) * spread * normals for unit, spread, normals in samples]
        return np.array([self.bounds.from_unit(unit) for unit in units])

    def predictions(self, explore: bool = True) -> Array:
        """What the TD network predicted at the last `act`; empty if there is none."""
        past = self._pasts.get(explore)
        return past.stimulus[self.history.predictions_at :].copy() if past else np.empty(0)

    def begin_episode(self, explore: bool) -> None:
        """Forget the past. `observe` does so for exploring responses when an episode ends."""
        self._pasts.pop(explore, None)
        if explore:
            self._stalls = StallBreaker.fresh()

    def overrule(self, applied: Array, explore: bool = True) -> None:
        """A person replaced the last response, so the past that the next one sees holds theirs."""
        if past := self._pasts.get(explore):
            self._pasts[explore] = Past(past.stimulus, applied)

    def remember(self, step: Step) -> None:
        """Store a finished step without regrowing: `observe` for callers with their own pace."""
        is_kept = self._is_worth_keeping(step)
        self.memory.add(step, self.progress.time, not is_kept)
        self._unlearned += is_kept
        self.progress.add(step)
        self.steps += 1

    @property
    def is_regrowth_due(self) -> bool:
        """Whether a tenth of what the tree grows from is new, or enough for the critic."""
        room = self.options.keep or self.memory.capacity
        tenth = max(min(LEAST_NEW, room // 10), min(len(self.memory), room) // 10)
        tenth = min(tenth, MOST_NEW) if self.options.critic else tenth
        return self._unlearned >= (tenth if self.policy else self.options.first_growth)

    def plan_regrowth(self) -> Callable[[], Policy | None]:
        """A job that any thread may run. Assign its result to `policy`."""
        self._unlearned = 0
        rng = np.random.default_rng([self._regrowth_seed, self.steps])
        return partial(
            regrow,
            self.memory.rows,
            self.steps,
            self.bounds,
            self.history,
            self.options,
            self.policy,
            rng,
        )

    def plan_save(self, path: str | os.PathLike[str]) -> Callable[[], None]:
        """A job that any thread may run, to save the agent as it is now."""
        header = {
            "options": self.options.model_dump(mode="json"),
            "groups": self._groups,
            "response_type": self._response_type,
            "steps": self.steps,
            "unlearned": self._unlearned,
            "regrowth_seed": self._regrowth_seed,
            "rng": self._rng.bit_generator.state,
            "progress": vars(self.progress)
            | {"sums": [*self.progress.sums[:-1], self.progress.sums[-1][:]]},
            "notes": dict(self.notes),
        }
        arrays = {
            "memory": self.memory.rows,
            "drift": self._drift.copy(),
            **storage.to_arrays(self._stalls, "stalls"),
            **storage.to_arrays(self._pasts.get(True), "past"),
            **storage.to_arrays(self._decision, "decision"),
            **storage.to_arrays(self.bounds, "bounds"),
            **storage.to_arrays(self.policy, "policy"),
        }
        return partial(storage.write_model, Path(path).expanduser(), "model", header, arrays)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save all that a resumed run needs. The file is replaced whole or not at all."""
        self.plan_save(path)()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Agent:
        with storage.reading_model(Path(path).expanduser(), "model") as (header, arrays):
            migrate(header, arrays)
            bounds = storage.from_arrays(Bounds, "bounds", arrays)
            options = AgentOptions.parse(header["options"])
            agent = cls(*vars(bounds).values(), options=options, groups=header["groups"])
            if arrays["memory"].dtype != agent.memory.rows.dtype:
                raise ValueError("its memory does not match its bounds")
            agent.memory = Memory(arrays["memory"], agent.options.memory)
            agent.policy = storage.from_arrays(Policy | None, "policy", arrays)
            agent.progress, agent.notes = Progress(**header["progress"]), header["notes"]
            agent.steps, agent._unlearned = header["steps"], header["unlearned"]
            agent._regrowth_seed, agent._drift[:] = header["regrowth_seed"], arrays["drift"]
            agent._response_type = np.dtype(header["response_type"]).name
            agent._rng.bit_generator.state = header["rng"]
            agent._stalls = storage.from_arrays(StallBreaker, "stalls", arrays)
            agent._decision = storage.from_arrays(Past | None, "decision", arrays)
            if past := storage.from_arrays(Past | None, "past", arrays):
                agent._pasts[True] = past
        return agent

    def _explore(self, wide: Array, policy: Policy | None) -> Array:
        drift, (fresh, normals) = self._drift, self._rng.standard_normal((2, len(self._drift)))
        wander(drift, fresh, policy.exploration.persistence if policy else FIRST_PERSISTENCE)
        if policy is None:
            return FIRST_NOISE * drift[1:]
        if policy.critic:
            normals[0] = drift[0]  # so that it keeps to one solution for a while
        response, noise = policy.respond(policy.state_of(wide), normals[None, None])
        noisy = response + noise * drift[1:]
        share = self._stalls.step(policy, wide, response, self._rng) * min(self.options.noise, 1)
        return (1 - share) * noisy.clip(-1, 1) + share * self._stalls.held if share else noisy

    def _widen(self, stimulus: Array, explore: bool, policy: Policy | None) -> Array:
        return self.history.widen(
            stimulus, self._pasts.get(explore), policy.answers if policy else None
        )

    def _is_worth_keeping(self, step: Step) -> bool:
        if not self.options.keep or step.chooser == Chooser.TEACHER:
            return True
        if (policy := self.policy) is None:  # read once: another thread may replace it
            return not step.reward <= self.progress.recent_reward()
        recent = Memory(self.memory.rows[-64:], 65)
        recent.add(step, 0.0, False)
        state = policy.state_of(
            self.history.widen_all(Episodes.of(recent.rows), policy.answers)[-2]
        )
        return is_good_and_surprising(
            policy.tree, state, self.bounds.to_unit(step.applied), step.reward
        )


def _vector(values: ArrayLike, name: str, size: int) -> Array:
    vector = as_vector(values, name, size)
    if not math.isfinite(total(vector[None])):
        require_finite(vector, name, missing_allowed=True)
    return vector
