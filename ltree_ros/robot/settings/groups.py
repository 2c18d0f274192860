"""The groups of settings that every robot has, with their limits and descriptions."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ltree_ros.robot.messages import (
    FLOAT32,
    FLOAT64,
    STAMPED_PREFIXES,
    TWIST,
    TWIST_STAMPED,
    MessageType,
    Topic,
)
from ltree_ros.validation import Checked, Names, Numbers, Positives


def _corners(value: Any) -> Any:
    """A parameter cannot be a list of lists, so Nav2 writes a string, and others a flat list."""
    try:
        corners = YAML(typ="safe").load(value) if isinstance(value, str) else value
    except YAMLError:
        raise ValueError("expected corners such as '[[0.2, 0.1], [-0.2, 0.1], ...]'") from None
    if isinstance(corners, list | tuple) and all(isinstance(n, int | float) for n in corners):
        if len(corners) % 2:
            raise ValueError("a flat list needs an x and a y for each corner")
        return list(zip(corners[::2], corners[1::2], strict=True))
    return corners


Corners = Annotated[tuple[tuple[float, float], ...], BeforeValidator(_corners)]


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
    frame: str = Field(
        default="base_link", description="The robot's frame, also for stamped commands"
    )
    applied_topic: Topic | None = Field(
        default=None, description="Where a mux puts the winning command"
    )
    joints: Names = Field(default=(), description="Joints whose positions the numbers are")
    max_speed: Positives = Field(default=(), description="Speed limit of each joint")
    state_topic: Topic = Field(default="joint_states", description="JointState of those joints")

    @property
    def is_twist(self) -> bool:
        return self.type in (TWIST, TWIST_STAMPED)

    @property
    def axes(self) -> tuple[str, ...]:
        """The fields, named alike whether or not the type is a stamped one."""
        prefix = STAMPED_PREFIXES.get(self.type, "")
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
        if self.is_twist and (self.joints or self.stop not in (None, "zero")):
            raise ValueError("a velocity stops at zero, and has no joints")
        if self.joints and self.stop not in (None, "hold"):
            raise ValueError("joints stop by `hold`; any other position would make them jump")
        if self.max_speed and not self.joints:
            raise ValueError("`max_speed` needs `joints`")
        stop = self.stop or (() if self.is_twist or self.joints else (0.0,) * len(self.low))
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
    turning_radius: float = Field(
        default=0.0, ge=0, le=100, description="Metres; above 0, the robot is a car"
    )
    wheelbase: float | None = Field(
        default=None,
        gt=0,
        le=20,
        description="Metres; with it, a response may be a speed and a steering angle",
    )

    @model_validator(mode="after")
    def _check(self) -> Robot:
        if (self.radius is None) == (not self.footprint) or 0 < len(self.footprint) < 3:
            raise ValueError("give either `radius` or a `footprint` of three or more corners")
        return self


class Guarding(Checked):
    enabled: bool = Field(
        default=True, description="Check each command against the range sensors and the bumper"
    )
    margin: float = Field(default=0.05, ge=0, le=5, description="Metres to keep from obstacles")
    latency: float = Field(
        default=0.1, ge=0, le=5, description="Seconds until a command takes effect"
    )
    blind_speed: float = Field(
        default=0.15, ge=0, description="Most m/s toward a wide gap in the scan"
    )


class Task(Checked):
    kind: str = Field(default="obstacle", description="Which reward the reward node computes")
    odom_topic: Topic = Field(default="odom", description="Odometry, for the reward and the guard")
    bumper_topic: Topic | None = Field(default=None, description="Bool, true while in contact")
    links: Positives = Field(default=(), description="Link lengths of a planar arm, in metres")
