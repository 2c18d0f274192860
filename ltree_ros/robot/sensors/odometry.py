"""Odometry: the robot's velocity in its own frame, whichever frame the driver put it in."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ltree_ros.errors import InputError
from ltree_ros.robot.fields import LARGEST, planar_pose
from ltree_ros.robot.messages import ODOMETRY
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.problem import Problem, notice
from ltree_ros.robot.sensors.generic import FieldSensor, FieldSettings
from ltree_ros.robot.sensors.topic_input import TopicInput, frame_of
from ltree_ros.robot.sensors.transforms import Transforms

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft

TWIST_FIELDS = ("twist.twist.linear.x", "twist.twist.linear.y", "twist.twist.angular.z")
STRETCH = 0.1  # m over which the pose and the twist are compared
JUMP = (0.1, 0.3)  # m and rad by which a step may differ from the twist's, and not be a jump
LONGEST_STEP = 1.0  # s
SMOOTHING = 0.1  # s, of a velocity that is taken from the poses
MISFIT, WORLD_MARGIN = 0.5, 0.15  # shares of the distance driven
NOTICES = {
    "world": "'{}' gives its twist in the world's frame, not the robot's; it is turned back",
    "pose": "'{}' contradicts itself: its twist does not match its pose; the pose is believed",
}


class Odometry:
    """nav_msgs/Odometry puts the twist in the child frame. The poses show whether a driver does.

    Attributes:
        velocity: Forward, left and turn.
        pose: Where it has driven since the first message, without the jumps of a reset.
        time: When that was measured.
    """

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self.velocity, self.pose, self.time = (0.0, 0.0, 0.0), Pose(), -math.inf
        self._reported, self._twist = Pose(), (0j, 0.0)
        self._believed = "body"
        self._misfits = {"body": 0.0, "world": 0.0}
        self._driven = dict.fromkeys(("body", "world", "pose"), 0j)

    def topic_input(self, name: str, required: bool = True) -> TopicInput:
        return TopicInput(
            name, self._topic, ODOMETRY, self.read, required=required, is_reading=True
        )

    def read(self, message: Any, time: float) -> None:
        reported, twist = planar_pose(message.pose.pose), message.twist.twist
        linear, turn = complex(twist.linear.x, twist.linear.y), float(twist.angular.z)
        if not abs(linear) + abs(turn) <= LARGEST:
            raise InputError("its twist is not finite")
        if self.time == -math.inf and frame_of(message) == message.child_frame_id.strip("/") != "":
            self._believed, self._misfits["body"] = "world", 2 * WORLD_MARGIN
        elapsed = time - self.time
        if 0 <= elapsed <= LONGEST_STEP:
            self._advance(
                reported, (linear + self._twist[0]) / 2, (turn + self._twist[1]) / 2, elapsed
            )
        self._reported, self._twist, self.time = reported, (linear, turn), time
        if self._believed != "pose":
            linear *= cmath.rect(1, -reported.yaw) if self._believed == "world" else 1
            self.velocity = linear.real, linear.imag, turn

    def problems(self) -> Iterable[Problem]:
        text = NOTICES.get(self._believed)
        return [notice(f"odometry: {text.format(self._topic)}")] if text else ()

    def _advance(self, reported: Pose, linear: complex, turn: float, elapsed: float) -> None:
        last = self._reported
        turned = math.remainder(reported.yaw - last.yaw, math.tau)
        step, facing = (
            Pose(reported.seen_from(last).position, turned),
            cmath.rect(1, last.yaw + turned / 2),
        )
        has_pose = reported != last or self._believed == "pose"
        if has_pose:
            self._compare(reported.position - last.position, linear * elapsed, facing)
        if self._believed == "pose":
            if abs(step.position) > 1 + 10 * elapsed:
                return
            rates = [number / max(elapsed, 1e-3) for number in step.numbers]
            share = -math.expm1(-elapsed / SMOOTHING)
            forward, left, turn = (
                v + share * (r - v) for v, r in zip(self.velocity, rates, strict=True)
            )
            self.velocity = forward, left, turn
        else:
            linear /= facing if self._believed == "world" else 1
            expected = Pose.after(linear.real, linear.imag, turn, elapsed)
            slip = abs(step.position - expected.position) - abs(expected.position)
            if not has_pose or slip > JUMP[0] or abs(step.yaw - expected.yaw) > JUMP[1]:
                step = expected
        self.pose = self.pose.then(step)

    def _compare(self, moved: complex, by_twist: complex, facing: complex) -> None:
        """Each stretch votes on how the twist is to be read. One jump of the pose cannot win."""
        driven = self._driven
        driven["pose"] += moved
        driven["body"] += by_twist * facing
        driven["world"] += by_twist
        if (length := max(abs(driven["pose"]), abs(driven["body"]))) < STRETCH:
            return
        for frame, misfit in self._misfits.items():
            self._misfits[frame] += 0.3 * (abs(driven[frame] - driven["pose"]) / length - misfit)
        body, world = self._misfits.values()
        if min(body, world) > MISFIT:
            self._believed = "pose"
        elif abs(body - world) > WORLD_MARGIN or self._believed == "pose":
            self._believed = "world" if world < body - WORLD_MARGIN else "body"
        self._driven = dict.fromkeys(driven, 0j)


class OdometrySensor(FieldSensor):
    TYPE = ODOMETRY
    FIELDS = TWIST_FIELDS[::2]

    def __init__(self, name: str, settings: FieldSettings, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self._odometry = Odometry(settings.topic)

    @classmethod
    def draft(cls, draft: Draft) -> None:
        """A base with no range sensor still has its odometry to go by."""
        if not draft.stimuli and (topics := draft.survey.topics(ODOMETRY, named="odom")):
            draft.add_stimulus("motion", topics)

    def read(self, message: Any, time: float) -> None:
        if hasattr(message, "child_frame_id"):  # a table has only the columns that are used
            self._odometry.read(message, time)
        super().read(message, time)

    def value_of(self, message: Any, field: str) -> Any:
        if field in TWIST_FIELDS and self._odometry.time > -math.inf:
            return self._odometry.velocity[TWIST_FIELDS.index(field)]
        return super().value_of(message, field)

    def problems(self) -> Iterable[Problem]:
        return self._odometry.problems()
