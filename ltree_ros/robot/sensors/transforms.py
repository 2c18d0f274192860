"""The tree of frames on /tf_static and /tf.

tf2_ros would not serve bags and the simulator, which run without ROS. Only the latest transform
of each frame is kept: mountings stand still, and a map's correction to odometry moves slowly.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.fields import rotation_matrix
from ltree_ros.robot.messages import TRANSFORMS
from ltree_ros.robot.sensors.topic_input import TopicInput

BASES = ("base_link", "base_footprint")  # REP 105 and REP 120
MOST_FRAMES = 10_000
TIMEOUT = 2.0  # s, of a transform on /tf


class _Link(NamedTuple):
    parent: str
    transform: Any
    expires: float


class Transforms:
    """`changes` counts the messages that can have changed a static lookup."""

    def __init__(self, base: str = BASES[0]) -> None:
        self._base = base.strip("/")
        self._links: dict[str, _Link] = {}
        self.changes = 0
        static, moving = partial(self._read, math.inf), partial(self._read, TIMEOUT)
        self.inputs = [
            TopicInput("tf", "/tf_static", TRANSFORMS, static, is_latched=True),
            TopicInput("tf", "/tf", TRANSFORMS, moving),
        ]
        for each in self.inputs:
            each.required, each.depth = False, 100

    def knows(self, frame: str) -> bool:
        return frame in self._links

    def is_base(self, frame: str) -> bool:
        return frame == self._base or frame.rpartition("/")[2] in BASES

    def base_of(self, frame: str) -> str | None:
        """The frame of the robot that `frame` is fixed to, if any."""
        above = list(self._ancestors(frame))
        if not (bases := list(filter(self.is_base, above))):
            return None
        is_own_robot = above[-1] in self._ancestors(self._base)
        return self._base if is_own_robot and self._base not in BASES else bases[0]

    def is_static(self, frame: str, reference: str) -> bool:
        path = self._path(frame, reference)
        return path is not None and all(link.expires == math.inf for link in path[0] + path[1])

    def lookup(self, frame: str, reference: str, now: float) -> Array | None:
        """The 4 × 4 matrix that takes points from `frame` to `reference`; None if none is known."""
        if (path := self._path(frame, reference)) is None:
            return None
        matrices = [np.eye(4), np.eye(4)]
        for side, links in enumerate(path):
            for link in links:
                if now > link.expires:
                    raise InputError(f"the transform from '{link.parent}' has gone silent on /tf")
                matrices[side] = _matrix(link) @ matrices[side]
        return np.asarray(np.linalg.solve(matrices[1], matrices[0]))

    def _path(self, frame: str, reference: str) -> tuple[list[_Link], list[_Link]] | None:
        """The links from each of the two up to the frame where they meet."""
        ours, theirs = list(self._ancestors(frame)), list(self._ancestors(reference))
        if ours[-1] != theirs[-1]:
            return None
        shared = len(set(ours) & set(theirs))
        up, down = ([self._links[name] for name in names[:-shared]] for names in (ours, theirs))
        return up, down

    def _ancestors(self, frame: str) -> Iterator[str]:
        seen = set()
        while frame not in seen:
            yield frame
            seen.add(frame)
            frame = self._links[frame].parent if frame in self._links else frame

    def _read(self, lifetime: float, message: Any, time: float) -> None:
        for each in message.transforms:
            child, parent = each.child_frame_id.strip("/"), each.header.frame_id.strip("/")
            old = self._links.get(child)
            if old or len(self._links) < MOST_FRAMES:
                self.changes += not old or math.inf in (lifetime, old.expires)
                self._links[child] = _Link(parent, each.transform, time + lifetime)


def _matrix(link: _Link) -> Array:
    matrix, shift = np.eye(4), link.transform.translation
    matrix[:3, :3], matrix[:3, 3] = (
        rotation_matrix(link.transform.rotation),
        (shift.x, shift.y, shift.z),
    )
    if not np.isfinite(matrix).all():
        raise InputError(f"the transform from '{link.parent}' is not finite")
    return matrix
