"""From recordings to a taught agent, with an account of what was used."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ltree_ros.agent import Agent, Ending, Step
from ltree_ros.errors import InputError
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.messages import FLOAT32, FLOAT64, STAMPED_PREFIXES
from ltree_ros.robot.models import new_agent, resume
from ltree_ros.robot.settings import Settings
from ltree_ros.training.teaching.bags import Bag, is_bag, open_bag
from ltree_ros.training.teaching.tables import Table

HELD_OUT, MOST_HELD_OUT = 0.2, 2000
STRETCH = 50  # steps that stay together when there are too many to remember
LAST_COMMAND_HOLDS = 1.0  # s
UNUSED = ("clock", "odometry")  # inputs that matter only while the node drives


@dataclass
class Lessons:
    settings: Settings
    bar: Any = None  # a tqdm, or None
    steps: list[Step] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    used: dict[str, str] = field(default_factory=dict)
    loop: ControlLoop | None = None

    def add(self, path: Path) -> None:
        try:
            path.stat()
            with (
                open_bag(path)
                if is_bag(path)
                else nullcontext(Table(path, self.settings)) as source
            ):
                self._replay(source, path)
        except (InputError, OSError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None

    def _watcher(self, source: Bag | Table) -> ControlLoop:
        """A control loop that watches. A recording may be stamped where the robot is not."""
        given = self.settings.to_parameters()
        given.update(mode="watch", run_time=None, use_sim_time=False, lockstep=False)
        response, reward = given["response"], given["reward"]
        given["guard"]["enabled"] = False
        if response["applied_topic"] and not source.type_of(response["applied_topic"]):
            response["applied_topic"] = None
        recorded = source.type_of(response["applied_topic"] or response["topic"])
        bare = response["type"].removesuffix("Stamped")
        if f"{bare}Stamped" in STAMPED_PREFIXES:
            response["fields"] = self.settings.response.axes
            response["type"] = recorded if recorded == f"{bare}Stamped" else bare
        if (recorded := source.type_of(reward["topic"])) in (FLOAT32, FLOAT64):
            reward["type"] = recorded
        else:
            reward["sparse"] = False  # a recording without rewards is not one of zeros
        if isinstance(source, Table):
            reward["delay"] = 0.0
        loop = ControlLoop(Settings.from_parameters(given))
        for sensor, earlier in zip(
            loop.sensors.all, self.loop.sensors.all if self.loop else (), strict=False
        ):
            sensor.names = earlier.names
        loop.clock.is_recording = True
        return loop

    def _replay(self, source: Bag | Table, path: Path) -> None:
        self.loop = loop = self._watcher(source)
        inputs = [
            each
            for each in loop.inputs
            if each.name not in UNUSED and source.has(each, each.required or each.name == "applied")
        ]
        steps: list[Step] = []
        skipped: Counter[str] = Counter()
        commanded_at, uncommanded = -math.inf, 0
        if self.bar is not None:
            self.bar.total += source.count(loop.sensors.trigger)
        for now, each, message in source.messages(inputs):
            loop.receive(each, message, now)
            if self.bar is not None and each is loop.sensors.trigger:
                self.bar.update()
            if each.name == "applied":
                commanded_at, uncommanded = now, 0
            elif each is loop.sensors.trigger and not loop.is_triggered:
                skipped["a repeat, or about other joints"] += 1
            elif each is loop.sensors.trigger and not loop.pace.is_due(now):
                loop.decide(now)
                skipped["above the rate"] += 1
            elif each is loop.sensors.trigger:
                loop.decide(now)
                steps += loop.settle(now)
                if reason := loop.waiting_for or (loop.applied and loop.applied.absent_driver(now)):
                    skipped[reason] += 1
                else:
                    uncommanded += now > commanded_at + LAST_COMMAND_HOLDS
        steps += loop.flush()
        skipped["after the last command"] = uncommanded = min(uncommanded, len(steps))
        del steps[len(steps) - uncommanded :]
        if steps:
            steps[-1].ending = max(steps[-1].ending, Ending.TRUNCATED)
        if isinstance(source, Bag):
            accounted = len(steps) + skipped.total()
            skipped["before a gap, or the end"] = source.count(loop.sensors.trigger) - accounted
        else:
            skipped["no command had come yet"] -= 1  # a row's command follows its stimulus
        self.steps += steps
        self.skipped += skipped
        self.used[str(path)] = (
            f"{len(steps)} decisions from {', '.join(dict.fromkeys(f.topic for f in inputs))}"
        )


def teach(
    sources: Sequence[Path], settings: Settings, model: Path | None = None, bar: Any = None
) -> tuple[Agent, dict[str, Any]]:
    """A fresh agent, or the one in `model`, taught from the sources; and the account."""
    lessons = Lessons(settings, bar)
    for path in sources:
        lessons.add(path)
    steps, loop = lessons.steps, lessons.loop
    if len(steps) < 2 or loop is None:
        reasons = "; ".join(
            f"{count} because {why}" for why, count in lessons.skipped.most_common(3)
        )
        cause = f"too few decisions to learn from ({len(steps)}); skipped {reasons or 'none'}"
        raise InputError(f"{sources[0]}: {cause}")

    held = min(max(round(HELD_OUT * len(steps)), 1), MOST_HELD_OUT)
    pupil = new_agent(settings, loop.sensors, loop.actuator)
    _instruct(pupil, steps[:-held])
    low, high = loop.actuator.low, loop.actuator.high
    shown = np.array([step.applied for step in steps])
    answers = np.array([pupil.act(step.stimulus, explore=False) for step in steps[-held:]])

    def errors(responses: Any) -> dict[str, float]:
        misses = responses - shown[-held:].clip(low, high)
        return dict(
            zip(loop.actuator.names, np.sqrt((misses**2).mean(axis=0)).tolist(), strict=True)
        )

    agent = (
        resume(model, settings, loop.sensors)
        if model
        else new_agent(settings, loop.sensors, loop.actuator)
    )
    if agent.stimulus_size != pupil.stimulus_size:
        raise InputError(
            f"{model}: its stimulus has {agent.stimulus_size} numbers, not {pupil.stimulus_size}"
        )
    return agent, {
        "decisions": len(steps),
        "remembered": _instruct(agent, steps),
        "rewarded": sum(not math.isnan(step.reward) for step in steps),
        "clipped_to_bounds": int(((shown < low) | (shown > high)).any(axis=1).sum()),
        "used": lessons.used,
        "skipped": dict(lessons.skipped),
        "held_out_decisions": held,
        "held_out_rmse": errors(answers),
        "rmse_of_the_mean_response": errors(shown[:-held].clip(low, high).mean(axis=0)),
    }


def _instruct(agent: Agent, steps: list[Step]) -> int:
    """Remember stretches spread evenly over `steps`, as many as there is room for."""
    stretches = [steps[start : start + STRETCH] for start in range(0, len(steps), STRETCH)]
    if len(steps) > agent.options.memory:
        picks = np.linspace(0, len(stretches) - 1, agent.options.memory // STRETCH).round()
        steps = [step for pick in picks for step in stretches[int(pick)]]
    for step in steps:
        agent.remember(step)
    agent.policy = agent.plan_regrowth()()
    return len(steps)
