"""A base that takes a Twist and can turn on the spot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.robot.actuators.mobile import ESCAPE_SPEED, PLANAR, MobileBase
from ltree_ros.robot.messages import ARRAY, JOINT_STATE, TWIST, TWIST_STAMPED

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft

# Shares of the speed and of the turn to try, from the least change to the most.
SHARES = np.array([(0.8, 1), (0.6, 1), (0.4, 1), (0.2, 1), (0, 1), (0.3, 0), (0, 0.4)])


class DifferentialDrive(MobileBase):
    """Fields other than the planar ones pass unguarded."""

    RETREATS = SHARES[:, [0, 0, 1]]

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        return settings.response.is_twist

    @classmethod
    def draft(cls, draft: Draft) -> bool:
        survey, blank = draft.survey, draft.BLANK
        topics = survey.topics(TWIST, TWIST_STAMPED, named="cmd_vel", near=draft.trigger)
        if survey.types[draft.trigger] == JOINT_STATE:
            has_wheels = any("wheel" in name for name in draft.value("joints.joints"))
            is_driven = any(topic.endswith("cmd_vel") for topic in topics)
            if not (has_wheels or (is_driven and not survey.topics(ARRAY))):
                return False
        draft.choose("response.topic", topics, "cmd_vel")
        kind = survey.types[topics[0]] if topics else TWIST
        draft.add("response.type", kind, "" if topics else "CHECK: or TwistStamped")
        draft.add(
            "response.fields", ["linear.x", "angular.z"], "add linear.y if it can go sideways"
        )
        draft.add("response.low", [0.0, blank], "m/s and rad/s; the turn rate is negative")
        draft.add("response.high", [blank, blank], "the most that is safe while it explores")
        cls.draft_body(draft)
        return True

    def _configure(self, settings: Settings) -> None:
        self._planar = np.array([[name == axis for name in self.names] for axis in PLANAR], float)
        self._others = 1 - self._planar.sum(axis=0)

    def to_motion(self, numbers: Array) -> Array:
        return np.asarray(self._planar.dot(numbers))

    def to_numbers(self, motion: Array, asked: Array) -> Array:
        return np.asarray(motion.dot(self._planar) + asked * self._others)

    def top_twist(self) -> Array:
        return self.to_motion(np.maximum(self.high, -self.low))

    def retreats(self, wish: Array) -> tuple[Array, Array]:
        return wish * self.RETREATS, self.RETREATS.min(axis=1)

    def escape_moves(self) -> Array:
        limits = (-ESCAPE_SPEED, -ESCAPE_SPEED, -np.inf), (ESCAPE_SPEED, ESCAPE_SPEED, np.inf)
        ahead, back = (
            np.diag((self.to_motion(end) / 2).clip(*limits)) for end in (self.high, self.low)
        )
        moves = np.array([ahead[0], ahead[2], back[2], back[0], ahead[1], back[1]])
        return moves[moves.any(axis=1)]

    def _probe_with(self, twist: Array) -> Array:
        # It also turns while its driving is tested, so that a wall ahead cannot block every test.
        if twist[:2].any() and not twist[2]:
            twist[2] = self.top_twist()[2] / 4
        return self.to_numbers(twist, np.zeros(len(self.low)))
