"""Reading and writing the fields of a message by path, such as `twist.linear.x` or `data[2]`."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ltree_ros.errors import InputError
from ltree_ros.robot.pose import Pose

LARGEST = 1e9  # beyond this a reading is a fault or a sentinel, not a measurement
MAX_ARRAY = 256
NUMBER = (float, int, np.floating, np.integer, np.bool_)


@cache
def _steps(path: str) -> tuple[str | int, ...]:
    return tuple(int(step) if step.isdigit() else step for step in re.findall(r"[^.\[\]]+", path))


def _follow(value: Any, steps: tuple[str | int, ...], path: str) -> Any:
    try:
        for step in steps:
            value = value[step] if isinstance(step, int) else getattr(value, step)
    except (AttributeError, IndexError, TypeError):
        raise InputError(f"the message has no field '{path}'") from None
    return value


def get_field(message: Any, path: str) -> Any:
    return _follow(message, _steps(path), path)


def set_field(message: Any, path: str, value: float) -> None:
    """Keeps the field's own type: the C code behind a message aborts on any other."""
    *parents, last = _steps(path)
    holder = _follow(message, tuple(parents), path)
    old = _follow(holder, (last,), path)
    if not isinstance(old, NUMBER):
        raise InputError(f"the field '{path}' is not a number")
    new = type(old)(round(value)) if isinstance(old, int) else float(value)
    if isinstance(last, int):
        holder[last] = new
    else:
        setattr(holder, last, new)


def measured(value: float) -> float:
    """The value, or NaN if it cannot be a measurement."""
    return float(value) if abs(value) <= LARGEST else math.nan


def yaw_of(quaternion: Any) -> float:
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    if not abs(x) + abs(y) + abs(z) + abs(w) <= LARGEST:
        return math.nan
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def planar_pose(pose: Any) -> Pose:
    """A geometry_msgs/Pose, seen from above."""
    x, y, yaw = float(pose.position.x), float(pose.position.y), yaw_of(pose.orientation)
    if not abs(x) + abs(y) + abs(yaw) <= LARGEST:
        raise InputError("its pose is not finite")
    return Pose(complex(x, y), yaw)


def numbers_in(value: Any, name: str, is_angle: bool = False) -> Iterator[tuple[str, float]]:
    """The named numbers in a field. Angles and quaternions come out free of jumps."""
    if isinstance(value, NUMBER):
        number = measured(float(value))
        if is_angle:
            yield from ((f"cos({name})", math.cos(number)), (f"sin({name})", math.sin(number)))
        else:
            yield name, number
    elif hasattr(value, "w"):
        yield from _rotation(value, name)
    elif hasattr(value, "x"):
        for axis in "xyz":
            if hasattr(value, axis):
                yield from numbers_in(getattr(value, axis), f"{name}.{axis}", is_angle)
    elif hasattr(value, "__len__") and not isinstance(value, str | bytes):
        if len(value) > MAX_ARRAY:
            raise InputError(f"'{name}' has {len(value)} entries; the limit is {MAX_ARRAY}")
        for index, entry in enumerate(value):
            yield from numbers_in(entry, f"{name}[{index}]", is_angle)
    else:
        raise InputError(f"the field '{name}' is not a number, array, vector or quaternion")


def rotation_matrix(quaternion: Any) -> tuple[tuple[float, float, float], ...]:
    """Its rows; NaN for a quaternion of no length."""
    x, y, z, w = (measured(getattr(quaternion, axis)) for axis in "xyzw")
    twice = 2 / ((x * x + y * y + z * z + w * w) or math.nan)
    return (
        (1 - twice * (y * y + z * z), twice * (x * y - w * z), twice * (x * z + w * y)),
        (twice * (x * y + w * z), 1 - twice * (x * x + z * z), twice * (y * z - w * x)),
        (twice * (x * z - w * y), twice * (y * z + w * x), 1 - twice * (x * x + y * y)),
    )


def _rotation(quaternion: Any, name: str) -> Iterator[tuple[str, float]]:
    """The world's up and east as the body sees them, which are the same for q and -q."""
    east, _, up = rotation_matrix(quaternion)
    for direction, vector in ("up", up), ("east", east):
        for axis, number in zip("xyz", vector, strict=True):
            yield f"{name}.{direction}_{axis}", measured(number)
