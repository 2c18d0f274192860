"""Kernels for the lidar and the drive. Poses are (x, y, yaw) in the map's frame."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ltree_sim.maps import Array

Function = TypeVar("Function", bound=Callable[..., Any])
HALF_DIAGONAL = math.sqrt(0.5)
SUBSTEP = 0.01  # s


def _kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # no folder for the cache
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


@_kernel
def _to_cells(frame: Array, x: float, y: float) -> tuple[float, float]:
    cos, sin = math.cos(frame[2]) / frame[3], math.sin(frame[2]) / frame[3]
    east, north = x - frame[0], y - frame[1]
    return cos * east + sin * north, cos * north - sin * east


@_kernel
def cast_rays(
    clearance: Array, frame: Array, x: float, y: float, angles: Array, reach: float
) -> Array:
    """The exact distance to the first solid cell along each angle, or inf beyond `reach`."""
    column, row = _to_cells(frame, x, y)
    travelled, headings = np.zeros(len(angles)), np.empty((len(angles), 4))
    for beam in range(len(angles)):
        dx, dy = math.cos(angles[beam] - frame[2]), math.sin(angles[beam] - frame[2])
        headings[beam, 0], headings[beam, 1] = dx, dy
        headings[beam, 2], headings[beam, 3] = 1 / max(abs(dx), 1e-30), 1 / max(abs(dy), 1e-30)
    inside = 0 <= row < clearance.shape[0] and 0 <= column < clearance.shape[1]
    # All beams advance in turn, without branches, so that the processor can overlap them.
    flying, count, farthest = np.arange(len(angles)), len(angles) * inside, reach / frame[3]
    while count:
        left = 0
        for place in range(count):
            ray = np.uint64(flying[place])
            dx, dy, so_far = headings[ray, 0], headings[ray, 1], travelled[ray]
            i, j = int(row + so_far * dy), int(column + so_far * dx)
            room = clearance[np.uint64(i), np.uint64(j)]
            across = abs(j + (dx >= 0) - column) * headings[ray, 2]
            up = abs(i + (dy >= 0) - row) * headings[ray, 3]
            onward = max(min(across, up), so_far + max(room - 2 * HALF_DIAGONAL, 0.0)) + 1e-7
            travelled[ray], flying[left] = onward if room > 0 else so_far, ray
            left += (room > 0) & (onward <= farthest)
        count = left
    for beam in range(len(angles)):
        travelled[beam] = travelled[beam] * frame[3] if travelled[beam] <= farthest else np.inf
    return travelled


@_kernel
def _meets_square(corners: Array, cos: float, sin: float, x: float, y: float, half: float) -> bool:
    """Whether a polygon, turned and scaled by `cos` and `sin`, meets a square around (x, y)."""
    inside = False
    for k in range(len(corners)):
        ax = cos * corners[k - 1, 0] - sin * corners[k - 1, 1] - x
        ay = sin * corners[k - 1, 0] + cos * corners[k - 1, 1] - y
        bx = cos * corners[k, 0] - sin * corners[k, 1] - x
        by = sin * corners[k, 0] + cos * corners[k, 1] - y
        # An edge misses the square only if an axis of either parts them.
        overlaps = max(min(ax, bx), min(ay, by), -max(ax, bx), -max(ay, by)) < half
        if overlaps and abs(ax * by - ay * bx) < half * (abs(bx - ax) + abs(by - ay)):
            return True
        inside ^= (ay > 0) != (by > 0) and ax - ay * (bx - ax) / (by - ay) > 0
    return inside


@_kernel
def touches(
    clearance: Array, frame: Array, pose: Array, radius: float, corners: Array, slack: float
) -> bool:
    """Whether a body is within `slack` of a solid cell. With `corners`, `radius` encloses them."""
    column, row = _to_cells(frame, pose[0], pose[1])
    reach = (radius + slack) / frame[3]
    if clearance[int(row), int(column)] > reach + 2 * HALF_DIAGONAL:
        return False
    cos, sin = math.cos(pose[2] - frame[2]) / frame[3], math.sin(pose[2] - frame[2]) / frame[3]
    rows, columns = clearance.shape
    for i in range(max(int(row - reach), 0), min(int(row + reach) + 1, rows)):
        for j in range(max(int(column - reach), 0), min(int(column + reach) + 1, columns)):
            dx, dy = j + 0.5 - column, i + 0.5 - row
            if clearance[i, j] > 0:
                continue
            if math.hypot(max(abs(dx) - 0.5, 0.0), max(abs(dy) - 0.5, 0.0)) >= reach:
                continue
            if len(corners) == 0 or _meets_square(
                corners, cos, sin, dx, dy, 0.5 + slack / frame[3]
            ):
                return True
    return False


@_kernel
def drive(
    clearance: Array,
    frame: Array,
    radius: float,
    corners: Array,
    motor: tuple[float, float, float],
    is_car: bool,
    pose: Array,
    motion: Array,
    target: Array,
    duration: float,
) -> tuple[float, bool]:
    """Move `pose` and `motion` on. Returns the distance covered, and whether it hit anything.

    A motion is the speeds forward and to the left, and the turn rate or a car's curvature. `motor`
    is the time constant, then the most change a second of the speeds and of that last number.
    """
    steps = max(math.ceil(duration / SUBSTEP - 1e-9), 1)
    dt, moved, hit, trial = duration / steps, 0.0, False, np.empty(3)
    follow = 1 - math.exp(-dt / motor[0])
    for _ in range(steps):
        for axis in range(3):
            most = motor[1 + axis // 2] * dt
            motion[axis] += min(max(follow * (target[axis] - motion[axis]), -most), most)
        for attempt in range(2):  # what is blocked stops: first the driving, then the turning
            turned = motion[2] * dt * (motion[0] if is_car else 1.0)
            cos, sin = math.cos(pose[2] + turned / 2), math.sin(pose[2] + turned / 2)
            trial[0] = pose[0] + (motion[0] * cos - motion[1] * sin) * dt
            trial[1] = pose[1] + (motion[0] * sin + motion[1] * cos) * dt
            trial[2] = pose[2] + turned
            if not touches(clearance, frame, trial, radius, corners, 0.0):
                pose[0], pose[1], pose[2] = trial[0], trial[1], trial[2]
                moved += math.hypot(motion[0], motion[1]) * dt
                break
            motion[0], motion[1], hit = 0.0, 0.0, True
            motion[2] *= 1 - attempt
    return moved, hit
