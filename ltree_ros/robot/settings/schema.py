"""A robot's settings as a whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, model_validator

from ltree_ros.agent.options import AgentOptions, split_event
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import actuator_kind
from ltree_ros.robot.messages import Topic
from ltree_ros.robot.rewards import REWARDS
from ltree_ros.robot.sensors import sensor_kind
from ltree_ros.robot.sensors.goal import GoalSettings
from ltree_ros.robot.settings.groups import Guarding, Response, Reward, Robot, Task
from ltree_ros.validation import Checked, Names, listed, suggest


class Learner(AgentOptions):
    horizon: float = Field(
        default=1.5, gt=0, description="Seconds over which rewards count, at least"
    )


class Settings(Checked):
    autostart: bool = Field(
        default=False, description="Activate at once; else wait for the lifecycle"
    )
    mode: Literal["learn", "frozen", "watch"] = Field(
        default="learn", description="Learn, drive without learning, or watch a person drive"
    )
    rate: float = Field(default=10.0, ge=0.01, le=1000, description="Most decisions a second")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seed of a fresh model's randomness")
    model: str | None = Field(default=None, description="Model file; resumed if it exists")
    save_interval: float = Field(default=30.0, ge=0.05, description="Seconds between saves")
    run_time: float | None = Field(
        default=None, gt=0, description="Seconds of driving before a halt"
    )
    stop_topic: Topic = Field(
        default="stop", description="Bool: true halts the robot until its sender says false"
    )
    log: str | None = Field(default=None, description="CSV file that gets a row for each step")
    lockstep: bool = Field(default=False, description="The world waits for each command")
    use_sim_time: bool = Field(default=False, description="Follow the simulator's clock")
    stand_in: Literal["turtlebot3", "turtlebot4"] | None = Field(
        default=None,
        description="Robot that the simulator imitates; unset: one built from the settings",
    )
    stimuli: Names = Field(min_length=1, description="Stimulus groups; the first triggers")
    response: Response
    reward: Reward = Reward.model_construct()
    robot: Robot | None = None
    guard: Guarding = Guarding.model_construct()
    task: Task = Task.model_construct()
    learner: Learner = Learner.model_construct()
    senses: dict[str, Any] = Field(default_factory=dict, exclude=True)  # the groups, by name

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> Settings:
        """Settings from nested parameters, in which each stimulus has a group of its own."""
        settings = cls.of_model(parameters)
        actuator_kind(settings).check(settings)
        return settings

    @classmethod
    def of_model(cls, parameters: dict[str, Any]) -> Settings:
        """The same, unchecked for safety: an earlier release may have let a model learn so."""
        names = listed(parameters.get("stimuli", []))
        groups = {}
        for name in map(str, names if isinstance(names, list | tuple) else ()):
            group = parameters.get(name)
            if name in cls.model_fields or name in groups:
                raise InputError(f"stimuli: the name '{name}' is already taken")
            if not isinstance(group, dict):
                raise InputError(f"stimuli: '{name}' has no settings; {suggest(name, parameters)}")
            groups[name] = sensor_kind(group).SETTINGS.parse(group, name)
        rest = {name: value for name, value in parameters.items() if name not in groups}
        return cls.parse(rest | {"senses": groups})

    def to_parameters(self) -> dict[str, Any]:
        """What `from_parameters` turns back into these settings."""
        groups = {name: group.model_dump(mode="json") for name, group in self.senses.items()}
        return self.model_dump(mode="json") | groups

    def entries(self) -> Iterator[tuple[str, Any, str]]:
        """The dotted name, the value and the description of every setting."""
        yield from _entries(self, "")
        for name, group in self.senses.items():
            yield from _entries(group, f"{name}.")

    @property
    def body(self) -> Robot:
        """`robot`; or, where nothing needs its size, a small one."""
        return self.robot or Robot.model_construct(radius=0.05, deceleration=1.0)

    @model_validator(mode="after")
    def _check(self) -> Settings:
        first = self.senses[self.stimuli[0]]
        if first.optional or isinstance(first, GoalSettings):
            raise ValueError(
                f"stimuli: '{self.stimuli[0]}' comes first, so it must be a steady one"
            )
        for event in self.learner.predict.events:
            split_event(event, self.senses)
        if self.lockstep and not self.use_sim_time:
            raise ValueError("lockstep: needs `use_sim_time: true`")
        if (kind := self.task.kind) not in REWARDS:
            raise ValueError(f"task.kind: there is no reward '{kind}'; {suggest(kind, REWARDS)}")
        return self


def _entries(group: Checked, prefix: str) -> Iterator[tuple[str, Any, str]]:
    for name, field in type(group).model_fields.items():
        value = getattr(group, name)
        if isinstance(value, Checked):
            yield from _entries(value, f"{prefix}{name}.")
        elif field.description:
            yield prefix + name, value, field.description
