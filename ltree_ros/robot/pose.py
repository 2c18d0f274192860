"""Poses in the plane, and their history."""

from __future__ import annotations

import cmath
from collections import deque
from typing import NamedTuple

HISTORY = 256  # poses


class Pose(NamedTuple):
    """A position as x + iy, and a yaw that is not wrapped."""

    position: complex = 0j
    yaw: float = 0.0

    @classmethod
    def after(cls, forward: float, left: float, turn: float, duration: float) -> Pose:
        """Where a steady twist leads."""
        turned = turn * duration
        return cls(complex(forward, left) * cmath.rect(duration, turned / 2), turned)

    def then(self, step: Pose) -> Pose:
        """This pose, moved on by a step in its own frame."""
        return Pose(self.position + step.position * cmath.rect(1, self.yaw), self.yaw + step.yaw)

    def seen_from(self, other: Pose) -> Pose:
        offset = (self.position - other.position) * cmath.rect(1, -other.yaw)
        return Pose(offset, self.yaw - other.yaw)

    @property
    def numbers(self) -> tuple[float, float, float]:
        """x, y and yaw, as the kernels take them."""
        return self.position.real, self.position.imag, self.yaw


class Track:
    """Recent poses by time. `time` and `pose` are the latest."""

    def __init__(self, time: float, pose: Pose) -> None:
        self._history: deque[tuple[float, Pose]] = deque(maxlen=HISTORY)
        self.add(time, pose)

    def add(self, time: float, pose: Pose) -> None:
        self.time, self.pose = time, pose
        self._history.appendleft((time, pose))

    def at(self, time: float) -> Pose:
        """Interpolated; beyond either end, the pose at that end."""
        if time >= self.time:
            return self.pose
        end, later = self.time, self.pose
        for start, earlier in self._history:
            if start <= time:
                share = (time - start) / (end - start)
                return Pose(
                    earlier.position + share * (later.position - earlier.position),
                    earlier.yaw + share * (later.yaw - earlier.yaw),
                )
            end, later = start, earlier
        return later
