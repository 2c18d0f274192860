"""Every setting of a robot, with its limits and its description."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ltree_ros.agent.options import AgentOptions, split_event
from ltree_ros.errors import InputError
from ltree_ros.validation import Checked, listed, suggest

SCAN, ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
RANGE, JOINT_STATE = "sensor_msgs/msg/Range", "sensor_msgs/msg/JointState"
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
POSE, BOOL = "geometry_msgs/msg/PoseStamped", "std_msgs/msg/Bool"
FLOAT32, FLOAT64 = "std_msgs/msg/Float32", "std_msgs/msg/Float64"
PLANAR = ("linear.x", "linear.y", "angular.z")


def _topic(name: str) -> str:
    if not re.fullmatch(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"'{name}' is not a valid topic name")
    return name


def _message_type(name: str) -> str:
    if not (parts := re.fullmatch(r"(\w+)[/.](?:msg[/.])?(\w+)", name, re.ASCII)):
        raise ValueError(f"'{name}' is not a message type such as {SCAN}")
    return f"{parts[1]}/msg/{parts[2]}"


def _corners(value: Any) -> Any:
    """Nav2 writes a footprint as a string, because a parameter cannot be a list of lists."""
    try:
        return YAML(typ="safe").load(value) if isinstance(value, str) else value
    except YAMLError:
        raise ValueError("expected corners such as '[[0.2, 0.1], [-0.2, 0.1], ...]'") from None


Topic = Annotated[str, AfterValidator(_topic)]
MessageType = Annotated[str, AfterValidator(_message_type)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(listed)]
Positives = Annotated[tuple[PositiveFloat, ...], BeforeValidator(listed)]
Corners = Annotated[tuple[tuple[float, float], ...], BeforeValidator(_corners)]


class Stimulus(Checked):
    topic: Topic = Field(description="Topic to subscribe to")
    type: MessageType = Field(description="Its message type")
    timeout: float | None = Field(
        default=None, gt=0, description="Seconds of silence before a stop"
    )
    optional: bool = Field(default=False, description="Carry on without it when it falls silent")


class ScanStimulus(Stimulus):
    sectors: int = Field(
        default=9, ge=1, le=128, description="Sectors, each giving its nearest range"
    )
    field_of_view: float = Field(
        default=3.14, gt=0, le=6.3, description="Radians, centred straight ahead"
    )
    max_range: float = Field(
        default=3.0, gt=0, description="Metres at which a sector reads as empty"
    )
    min_range: float = Field(
        default=0.0, ge=0, description="Nearer returns are the robot's own parts"
    )
    x: float = Field(
        default=0.0, description="Metres from the robot's centre to the sensor, forward"
    )
    y: float = Field(default=0.0, description="The same, to the left")
    yaw: float = Field(
        default=0.0, ge=-6.3, le=6.3, description="Radians that the sensor is turned by"
    )


class GoalStimulus(Stimulus):
    pose_topic: Topic = Field(default="odom", description="Odometry, in the goal's frame")
    tolerance: float = Field(
        default=0.3, gt=0, description="Metres within which the goal is reached"
    )


class FieldStimulus(Stimulus):
    fields: Names = Field(
        default=(), description="Paths of numbers, arrays, vectors or quaternions"
    )
    joints: Names = Field(default=(), description="Joint names, for a JointState")
    angles: Names = Field(default=(), description="Fields or joints that wrap around")
    is_target: bool = Field(
        default=False, description="It holds until replaced, which ends the episode"
    )

    @model_validator(mode="after")
    def _check(self) -> FieldStimulus:
        if (self.type == JOINT_STATE) != bool(self.joints):
            raise ValueError("`joints` is needed with a JointState, and only there")
        quantities = ("position", "velocity", "effort")
        for field in self.fields if self.joints else ():
            if field not in quantities:
                raise ValueError(f"fields: a joint has no '{field}'; {suggest(field, quantities)}")
        for angle in set(self.angles) - {*self.fields, *self.joints}:
            raise ValueError(f"angles: '{angle}' is not among the fields or joints")
        return self


class Response(Checked):
    topic: Topic = Field(description="Topic to publish commands on")
    type: MessageType = Field(description="Its message type")
    fields: Names = Field(
        default=(), description="Path of each number; an array's `data` needs none"
    )
    low: Numbers = Field(min_length=1, max_length=64, description="Least value of each number")
    high: Numbers = Field(description="Greatest value of each number")
    acceleration: Positives = Field(
        default=(), description="Most change a second, of each number or speed"
    )
    stop: Literal["zero", "hold"] | Numbers | None = Field(
        default=None, description="How to stop: zero, hold, or a list of values"
    )
    frame: str = Field(default="base_link", description="Frame of a stamped command")
    applied_topic: Topic | None = Field(
        default=None, description="Where a mux puts the winning command"
    )
    joints: Names = Field(default=(), description="Joints whose positions the numbers are")
    max_speed: Positives = Field(default=(), description="Speed limit of each joint")
    state_topic: Topic = Field(default="joint_states", description="JointState of those joints")

    @property
    def is_velocity(self) -> bool:
        return self.type in (TWIST, TWIST_STAMPED)

    @property
    def axes(self) -> tuple[str, ...]:
        """The fields, named alike for Twist and TwistStamped."""
        prefix = "twist." if self.is_velocity else ""
        return tuple(field.removeprefix(prefix) for field in self.fields)

    @model_validator(mode="after")
    def _check(self) -> Response:
        given = ["high", *(n for n in ("fields", "acceleration", "joints") if getattr(self, n))]
        given += ["max_speed"] * bool(self.joints) + ["stop"] * isinstance(self.stop, tuple)
        for name in given:
            if (count := len(getattr(self, name))) != len(self.low):
                raise ValueError(f"`{name}` has {count} entries, but `low` has {len(self.low)}")
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("each entry of `low` must be below that of `high`")
        if not self.fields and not self.type.endswith("MultiArray"):
            raise ValueError(f"`fields` is required for {self.type}")
        if len(set(self.axes)) < len(self.axes):
            raise ValueError("`fields` names a field twice")
        if self.is_velocity and (self.joints or self.stop not in (None, "zero")):
            raise ValueError("a velocity stops at zero, and has no joints")
        if self.joints and self.stop not in (None, "hold"):
            raise ValueError("joints stop by `hold`; any other position would make them jump")
        if self.max_speed and not self.joints:
            raise ValueError("`max_speed` needs `joints`")
        stop = self.stop or (() if self.is_velocity or self.joints else (0.0,) * len(self.low))
        bounded = zip(self.low, stop, self.high, strict=False) if isinstance(stop, tuple) else ()
        if any(not low <= value <= high for low, value, high in bounded):
            raise ValueError(f"`stop` would be {list(stop)}, which is outside `low` and `high`")
        return self


class Reward(Checked):
    topic: Topic = Field(default="reward", description="Topic of the reward")
    type: MessageType = Field(default=FLOAT64, description="Float32 or Float64")
    delay: float = Field(default=0.0, ge=0, le=60, description="Seconds by which rewards come late")
    sparse: bool = Field(default=False, description="Silence means zero, not a fault")
    timeout: float = Field(default=1.0, gt=0, description="Seconds without a reward before a stop")
    episode_topic: Topic | None = Field(
        default=None, description="Bool: true ends the episode, and the node waits for false"
    )
    episode_end: Literal["terminated", "truncated"] = Field(
        default="terminated", description="Whether such an end is final, or only a time limit"
    )

    @model_validator(mode="after")
    def _check(self) -> Reward:
        if self.type not in (FLOAT32, FLOAT64):
            raise ValueError(f"`type` must be {FLOAT32} or {FLOAT64}, not {self.type}")
        return self


class Robot(Checked):
    radius: float | None = Field(default=None, gt=0, le=10, description="Metres, of a round robot")
    footprint: Corners = Field(
        default=(), max_length=64, description="Corners in order, as for Nav2"
    )
    deceleration: float = Field(ge=0.01, description="Braking that it can count on, m/s²")

    @model_validator(mode="after")
    def _check(self) -> Robot:
        if (self.radius is None) == (not self.footprint) or 0 < len(self.footprint) < 3:
            raise ValueError("give either `radius` or a `footprint` of three or more corners")
        return self


class Guarding(Checked):
    enabled: bool = Field(default=True, description="Check each velocity against the scan")
    margin: float = Field(default=0.05, ge=0, le=5, description="Metres to keep from obstacles")
    latency: float = Field(
        default=0.1, ge=0, le=5, description="Seconds until a command takes effect"
    )
    blind_speed: float = Field(
        default=0.15, ge=0, description="Most m/s toward a wide gap in the scan"
    )


class Task(Checked):
    kind: Literal["obstacle", "goal", "reach"] = Field(
        default="obstacle", description="Which reward the reward node computes"
    )
    odom_topic: Topic = Field(default="odom", description="Odometry that gives the robot's speed")
    bumper_topic: Topic | None = Field(default=None, description="Bool, true while in contact")
    links: Positives = Field(default=(), description="Link lengths of a planar arm, in metres")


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
    stop_topic: Topic = Field(default="stop", description="Bool: true halts the robot until false")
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
        names = listed(parameters.get("stimuli", []))
        groups = {}
        for name in map(str, names if isinstance(names, list | tuple) else ()):
            group = parameters.get(name)
            if name in cls.model_fields or name in groups:
                raise InputError(f"stimuli: the name '{name}' is already taken")
            if not isinstance(group, dict):
                raise InputError(f"stimuli: '{name}' has no settings; {suggest(name, parameters)}")
            groups[name] = _stimulus_kind(group).parse(group, name)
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
    def lidar_name(self) -> str | None:
        return next((name for name, group in self.senses.items() if group.type == SCAN), None)

    @property
    def is_guarded(self) -> bool:
        return self.guard.enabled and self.response.is_velocity and self.lidar_name is not None

    @model_validator(mode="after")
    def _check(self) -> Settings:
        first, response = self.senses[self.stimuli[0]], self.response
        if first.optional or isinstance(first, GoalStimulus):
            raise ValueError(
                f"stimuli: '{self.stimuli[0]}' comes first, so it must be a steady one"
            )
        for event in self.learner.predict.events:
            split_event(event, self.senses)
        if self.lockstep and not self.use_sim_time:
            raise ValueError("lockstep: needs `use_sim_time: true`")
        if self.is_guarded:
            if self.robot is None:
                raise ValueError(
                    "robot: the guard needs `radius` or `footprint`, and `deceleration`"
                )
            if self.senses[str(self.lidar_name)].optional:
                raise ValueError(f"{self.lidar_name}.optional: the guard cannot do without it")
        has_joints = any(group.type == JOINT_STATE for group in self.senses.values())
        if has_joints and not (response.is_velocity or response.joints or response.stop):
            raise ValueError(
                "response: give `joints` and `max_speed` if these are joint positions, "
                "or else `stop: zero`; zeros would make a position-controlled arm jump"
            )
        return self


def _stimulus_kind(group: dict[str, Any]) -> type[Stimulus]:
    name = re.split(r"[/.]", str(group.get("type")))[-1]
    if name == "LaserScan" or ("type" not in group and "sectors" in group):
        return ScanStimulus
    return GoalStimulus if name == "PoseStamped" and not group.get("fields") else FieldStimulus


def _entries(group: Checked, prefix: str) -> Iterator[tuple[str, Any, str]]:
    for name, field in type(group).model_fields.items():
        value = getattr(group, name)
        if isinstance(value, Checked):
            yield from _entries(value, f"{prefix}{name}.")
        elif field.description:
            yield prefix + name, value, field.description
