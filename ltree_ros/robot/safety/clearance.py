"""Kernels for the guard: where a moving footprint goes, and what it comes near.

A footprint is a polygon grown by a radius; a round one has no corners. Points are a row of x and
a row of y in the robot's frame. A motion is the forward speed, the speed to the left, and the turn
rate; for a car, the last is the curvature.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel

if TYPE_CHECKING:
    from ltree_ros.robot.settings.groups import Robot

PATH_STEP = 0.03  # m between the poses that are checked
WALKING = 1.5  # m/s at which anything that moves is taken to come at the robot
MOVER_LEAD = 0.3  # s to spare, since a mover was last seen a scan ago
STEERING_TIME = 0.25  # s; the time constant with which a slow servo turns a car's wheels
ON_TIME, EARLY, SLOWLY = np.arange(3)  # ways in which they may turn
EXIT_STEP, EXIT_ARCS = 0.1, (0.0, 0.25, -0.25, 0.5, -0.5, 1.0, -1.0)  # m; shares of full lock
MOST_POSES = 3000  # that the search for a way out visits
CELL, CELLS, HEADINGS = 0.04, 128, 72  # of the grid that keeps it from visiting a pose twice


class Footprint(NamedTuple):
    corners: Array
    radius: float
    extent: float  # from the centre to its farthest part

    @classmethod
    def of(cls, robot: Robot) -> Footprint:
        corners, radius = np.array(robot.footprint, float).reshape(-1, 2), robot.radius or 0.0
        return cls(corners, radius, float(np.hypot(*corners.T).max(initial=radius)))


class Braking(NamedTuple):
    deceleration: float
    margin: float
    latency: float  # s for which the present motion goes on
    hold: float  # s for which a command may stand before another replaces it
    is_car: bool
    may_straighten: bool  # whether a stop may end the turn before it ends the driving
    steering: float  # the curvature at which a car's wheels may still stand
    exit_curvature: float = 0.0  # if above 0, a car that turns so tightly must be able to drive on


@kernel
def _gap(shape: Footprint, x: float, y: float) -> float:
    """The distance from a point to the footprint; negative inside it."""
    if len(shape.corners) == 0:
        return math.sqrt(x * x + y * y) - shape.radius
    nearest, inside = np.inf, False
    for k in range(len(shape.corners)):
        ax, ay = shape.corners[k - 1, 0] - x, shape.corners[k - 1, 1] - y
        ex, ey = shape.corners[k, 0] - x - ax, shape.corners[k, 1] - y - ay
        along = min(max(-(ax * ex + ay * ey) / (ex * ex + ey * ey + 1e-18), 0.0), 1.0)
        nearest = min(nearest, (ax + along * ex) ** 2 + (ay + along * ey) ** 2)
        inside ^= (ay > 0) != (ay + ey > 0) and ax - ay * ex / ey > 0
    return math.sqrt(nearest) * (-1 if inside else 1) - shape.radius


@kernel
def least_gap(shape: Footprint, points: Array) -> float:
    least = np.inf
    for i in range(points.shape[1]):
        if points[0, i] ** 2 + points[1, i] ** 2 < (max(least, 0.0) + shape.extent) ** 2:
            least = min(least, _gap(shape, points[0, i], points[1, i]))
    return float(least)


@kernel
def expel(shape: Footprint, points: Array, x: float, y: float) -> None:
    """Move the points that are inside the footprint out to its edge, away from (x, y)."""
    for i in range(points.shape[1]):
        if points[0, i] ** 2 + points[1, i] ** 2 < shape.extent**2:
            angle = math.atan2(points[1, i] - y, points[0, i] - x)
            for _ in range(1000):
                gap = _gap(shape, points[0, i], points[1, i])
                if gap >= 0:
                    break
                points[0, i] += (0.002 - gap) * math.cos(angle)
                points[1, i] += (0.002 - gap) * math.sin(angle)


@kernel
def follow(speed: float, target: float, most_braking: float) -> float:
    """The worst case: speed is gained at once, and lost no faster than the brakes allow."""
    if speed > most_braking:
        return max(target, speed - most_braking)
    if speed < -most_braking:
        return min(target, speed + most_braking)
    return target


@kernel
def _path(
    shape: Footprint,
    braking: Braking,
    now: Array,
    command: Array,
    straightens: bool,
    steers: np.int_,
) -> Array:
    """Poses (x, y, cos, sin, time) until rest: the present motion, the command, then braking.

    A car `steers` at once after the latency, or even before it, or slowly.
    """
    present, wanted = math.hypot(now[0], now[1]), math.hypot(command[0], command[1])
    rim = max(abs(now[2]), abs(command[2])) * (shape.extent - shape.radius)
    rim *= max(present, wanted) if braking.is_car else 1.0
    slowing = wanted if braking.is_car else max(wanted, rim)
    fastest = max(present, slowing)
    duration = braking.latency + braking.hold + fastest / braking.deceleration
    steps = int(min(max(duration * (fastest + rim) / PATH_STEP, 8), 400))
    dt, poses = duration / steps, np.empty((steps, 5))
    x = y = yaw = 0.0
    forward, left, turn = now[0], now[1], command[2] if steers == EARLY else now[2]
    steering = braking.steering
    steered = -math.expm1(-dt / STEERING_TIME) if steers == SLOWLY else 1.0
    for step in range(steps):
        time = (step + 0.5) * dt - braking.latency
        if time > 0:
            braked = max(time - braking.hold, 0.0) * braking.deceleration
            share = max(1 - braked / max(slowing, 1e-9), 0.0)
            forward = follow(forward, share * command[0], braking.deceleration * dt)
            left = follow(left, share * command[1], braking.deceleration * dt)
            turn = command[2] * (1.0 if braking.is_car else share)
            turn *= not (straightens and braked > 0)
        steering += steered * (turn - steering)
        turned = steering * forward * dt if braking.is_car else turn * dt
        cos, sin = math.cos(yaw + turned / 2), math.sin(yaw + turned / 2)
        x += (forward * cos - left * sin) * dt
        y += (forward * sin + left * cos) * dt
        yaw += turned
        poses[step, 0], poses[step, 1], poses[step, 4] = x, y, (step + 1) * dt
        poses[step, 2], poses[step, 3] = math.cos(yaw), math.sin(yaw)
    return poses


@kernel
def _is_nearer(shape: Footprint, pose: Array, x: float, y: float, least: float) -> bool:
    """Whether a point is within `least` of the footprint at a pose (x, y, cos, sin)."""
    x, y = x - pose[0], y - pose[1]
    if x * x + y * y >= (shape.extent + least) ** 2:
        return False
    return _gap(shape, pose[2] * x + pose[3] * y, pose[2] * y - pose[3] * x) < least


@kernel
def _allowance(shape: Footprint, margin: float, x: float, y: float) -> float:
    """A point that is already inside the margin may stay as near, so that nothing traps it."""
    return min(margin, _gap(shape, x, y) - 1e-6)


@kernel
def _is_clear(shape: Footprint, margin: float, poses: Array, points: Array, movers: Array) -> bool:
    farthest, stride = 0.0, 1e-3
    for step in range(len(poses)):
        before = poses[max(step - 1, 0)]
        stride = max(stride, math.hypot(poses[step, 0] - before[0], poses[step, 1] - before[1]))
        farthest = max(farthest, math.sqrt(poses[step, 0] ** 2 + poses[step, 1] ** 2))
        for i in range(movers.shape[1]):
            room = margin + WALKING * (poses[step, 4] + MOVER_LEAD)
            if _is_nearer(shape, poses[step], movers[0, i], movers[1, i], room):
                return False
    reach = shape.extent + margin
    for i in range(points.shape[1]):
        x, y, step = points[0, i], points[1, i], 0
        while step < len(poses) and x * x + y * y < (reach + farthest) ** 2:
            room = math.sqrt((x - poses[step, 0]) ** 2 + (y - poses[step, 1]) ** 2) - reach
            is_near = room < 0 and _is_nearer(shape, poses[step], x, y, margin)
            if is_near and _is_nearer(shape, poses[step], x, y, _allowance(shape, margin, x, y)):
                return False
            step += 1 + int(max(room, 0.0) / stride)  # the poses in between are too far from it
    return True


@kernel
def _has_exit(shape: Footprint, braking: Braking, start: Array, points: Array) -> bool:
    """Whether some arc leads on from a pose, for as far as it takes to turn round."""
    length = math.pi / braking.exit_curvature
    poses = np.empty((math.ceil(length / EXIT_STEP), 5))
    for share in EXIT_ARCS:
        x, y, yaw = start[0], start[1], math.atan2(start[3], start[2])
        turned = share * braking.exit_curvature * EXIT_STEP
        for step in range(len(poses)):
            x += EXIT_STEP * math.cos(yaw + turned / 2)
            y += EXIT_STEP * math.sin(yaw + turned / 2)
            yaw += turned
            poses[step, 0], poses[step, 1] = x, y
            poses[step, 2], poses[step, 3] = math.cos(yaw), math.sin(yaw)
        if _is_clear(shape, 1.5 * braking.margin, poses, points, np.empty((2, 0))):
            return True
    return False


@kernel
def first_safe(
    shape: Footprint, braking: Braking, points: Array, movers: Array, now: Array, commands: Array
) -> int:
    """The first command that the robot can obey, and then stop, without pressing a point into its
    margin or being reached by a mover; -1 if there is none.
    """
    for index in range(len(commands)):
        command = commands[index]
        poses = _path(shape, braking, now, command, False, ON_TIME)
        is_safe = _is_clear(shape, braking.margin, poses, points, movers)
        if is_safe and braking.may_straighten and command[2] and (command[0] or command[1]):
            straight = _path(shape, braking, now, command, True, ON_TIME)
            is_safe = _is_clear(shape, braking.margin, straight, points, movers)
        for steers in (EARLY, SLOWLY):
            if is_safe and braking.is_car:
                other = _path(shape, braking, now, command, False, steers)
                is_safe = _is_clear(shape, braking.margin, other, points, movers)
        # The present motion is a worst case, so it cannot be counted on to lead away.
        if is_safe and now[0] * command[0] + now[1] * command[1] < 0:
            rest = now.copy()
            rest[0], rest[1] = 0.0, 0.0
            from_rest = _path(shape, braking, rest, command, False, ON_TIME)
            is_safe = _is_clear(shape, braking.margin, from_rest, points, movers)
        if is_safe and (not braking.exit_curvature or _has_exit(shape, braking, poses[-1], points)):
            return index
    return -1


@kernel
def _fits(shape: Footprint, pose: Array, near: Array) -> bool:
    """`near` holds a row of x, y and the allowance for each point."""
    for i in range(len(near)):
        if _is_nearer(shape, pose, near[i, 0], near[i, 1], near[i, 2]):
            return False
    return True


@kernel
def _run_ahead(shape: Footprint, pose: Array, near: Array, most: float) -> float:
    """How far the footprint could go straight on, up to `most`."""
    ahead, run, stride = pose.copy(), 0.0, 0.005  # short at first, to notice a graze
    while run < most:
        ahead[0] += stride * pose[2]
        ahead[1] += stride * pose[3]
        if not _fits(shape, ahead, near):
            return run
        run, stride = run + stride, min(3 * stride, shape.extent / 2, 0.1)
    return most


@kernel
def _near_points(shape: Footprint, points: Array, margin: float, reach: float) -> Array:
    """Those within `reach` of the footprint, thinned, as `_fits` takes them."""
    near, count = np.empty((points.shape[1], 3)), 0
    for i in range(points.shape[1]):
        x, y = points[0, i], points[1, i]
        is_new = not count or math.hypot(x - near[count - 1, 0], y - near[count - 1, 1]) > 0.02
        allowance = _allowance(shape, margin, x, y)
        if (is_new or allowance < margin) and math.hypot(x, y) < reach + shape.extent:
            near[count, 0], near[count, 1], near[count, 2] = x, y, allowance
            count += 1
    return near[:count]


@kernel
def way_ahead(shape: Footprint, points: Array, margin: float, most: float) -> float:
    """How far the robot could go straight on from here, up to `most`."""
    here = np.zeros(4)
    here[2] = 1.0
    return _run_ahead(shape, here, _near_points(shape, points, margin, most + 0.1), most)


@kernel
def find_way_out(
    shape: Footprint,
    points: Array,
    margin: float,
    moves: Array,
    first_moves: int,
    stroke: int,
    wanted: float,
) -> tuple[int, int, float]:
    """Search, breadth first, for a pose with `wanted` metres of free way ahead, or else the most.

    Each of `moves` is a small shift, which is made `stroke` times in a row. The way must begin with
    one of the `first_moves`. Returns its first move (or -1), how often that is made, and the free
    way at its end.
    """
    reach = min(CELL * (CELLS // 2 - 1), 1 + wanted)
    near = _near_points(shape, points, margin, reach + wanted)
    visited = np.zeros((CELLS, CELLS, HEADINGS), np.bool_)
    poses, ways = np.zeros((MOST_POSES, 5)), np.zeros((MOST_POSES, 3), np.int64)
    poses[0, 2], visited[CELLS // 2, CELLS // 2, 0] = 1.0, True
    best, most, count, parent = 0, 0.0, 1, 0
    while parent < count <= MOST_POSES - len(moves) and most < wanted:
        for move in range(len(moves) if parent else first_moves):
            new, fits = poses[count], True
            for column in range(5):
                new[column] = poses[parent, column]
            for _ in range(stroke):
                new[0] += new[2] * moves[move, 0] - new[3] * moves[move, 1]
                new[1] += new[3] * moves[move, 0] + new[2] * moves[move, 1]
                new[4] += moves[move, 2]
                new[2], new[3] = math.cos(new[4]), math.sin(new[4])
                fits = fits and math.hypot(new[0], new[1]) < reach and _fits(shape, new, near)
            i, j = round(new[0] / CELL) + CELLS // 2, round(new[1] / CELL) + CELLS // 2
            k = round(new[4] / (2 * math.pi) * HEADINGS) % HEADINGS
            if not fits or visited[i, j, k]:
                continue
            visited[i, j, k] = True
            # The first move, its repeats, and whether another has followed them.
            first, repeats, has_turned = ways[parent, 0], ways[parent, 1], ways[parent, 2]
            is_same = not parent or (move == first and not has_turned)
            ways[count, 0], ways[count, 1] = first if parent else move, repeats + stroke * is_same
            ways[count, 2] = not is_same
            run = _run_ahead(shape, new, near, wanted)
            if run > most:
                best, most = count, run
            count += 1
        parent += 1
    return ways[best, 0] if best else -1, ways[best, 1], most
