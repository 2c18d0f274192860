"""Kernels that look things up in a scan: what it covers, what it hides, and what has moved.

`ranges`, `returns` and `layout` are a `Scan`'s. A shift is the x, y and yaw of one robot pose as
seen from another.
"""

import math

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel

Shift = tuple[float, float, float]

BINS = 120  # directions, each of which remembers its nearest hidden point
FADING_BAND = 0.1  # m beyond the minimum range in which "far" may mean "too near"
FARTHEST = 3.0  # m within which points are remembered, and watched for motion
INTRUSION = (0.06, 0.03)  # m, and m for each metre of range, by which a mover enters free space
LEAST_MOVER = 3  # beams in a row
MATCHED_BEAMS, MATCHED_RANGE = 180, 8.0
LINE = 0.06  # m to each side of a return, over which its surface's direction is taken
MATCH_SCALES = (0.3, 0.15, 0.06, 0.03)  # m of misfit that halve a weight, in each round
PRIOR = 1.0  # the guess counts for as much as so many beams


@kernel
def _beam_toward(layout: Array, beams: int, angle: float) -> int:
    """-1 if the scan has none there."""
    spacing = abs(layout[3])
    turned = (angle - layout[2]) * math.copysign(1.0, layout[3]) + spacing / 2
    beam = int((turned - 2 * math.pi * math.floor(turned / (2 * math.pi))) / spacing)
    if beam < beams:
        return beam
    return beams - 1 if (beams + 4) * spacing > 2 * math.pi else -1


@kernel
def _bin(angle: float) -> int:
    return int((angle / (2 * math.pi) + 8.5) * BINS) % BINS if abs(angle) < 50 else 0


@kernel
def _ends(ranges: Array, layout: Array, shift: Shift) -> Array:
    """Where each beam ends, after the shift."""
    ends, cos, sin = np.empty((2, len(ranges))), math.cos(shift[2]), math.sin(shift[2])
    x, y = (
        shift[0] + cos * layout[0] - sin * layout[1],
        shift[1] + sin * layout[0] + cos * layout[1],
    )
    cos, sin = math.cos(shift[2] + layout[2]), math.sin(shift[2] + layout[2])
    step_cos, step_sin = math.cos(layout[3]), math.sin(layout[3])
    for beam in range(len(ranges)):
        ends[0, beam], ends[1, beam] = x + ranges[beam] * cos, y + ranges[beam] * sin
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin
    return ends


@kernel
def carry(points: Array, shift: Shift) -> Array:
    """Points of the shifted frame, in the frame that it is shifted from. Other rows are kept."""
    moved, cos, sin = points.copy(), math.cos(shift[2]), math.sin(shift[2])
    for i in range(points.shape[1]):
        moved[0, i] = shift[0] + cos * points[0, i] - sin * points[1, i]
        moved[1, i] = shift[1] + sin * points[0, i] + cos * points[1, i]
    return moved


@kernel
def cover(
    view: Array, ranges: Array, layout: Array, first: float, step: float, reach: float
) -> None:
    """Raise each ray of `view` to `reach` where the scan sees, and to 0 where it lost its beam."""
    for ray in range(len(view)):
        beam = _beam_toward(layout, len(ranges), first + ray * step)
        if beam >= 0:
            view[ray] = max(view[ray], 0.0 if math.isnan(ranges[beam]) else reach)


@kernel
def least_reach(view: Array, widest: int) -> tuple[float, bool]:
    """Of the rays that are seen; -1 if any is not covered. And whether a wide run is lost."""
    least, run, has_gap = np.inf, 0, False
    for reach in view:
        run = run + 1 if reach == 0 else 0
        has_gap |= run > widest
        least = min(least, reach) if reach else least
    return least, has_gap


@kernel
def _placed(points: Array, ranges: Array) -> Array:
    """A scan's points, without those that were too near to tell where they are."""
    placed, count, i = np.empty_like(points), 0, 0
    for beam in range(len(ranges)):
        if ranges[beam] < np.inf:
            placed[0, count], placed[1, count] = points[0, i], points[1, i]
            count, i = count + (ranges[beam] > 0), i + 1
    return placed[:, :count].copy()


@kernel
def remember(
    memory: Array,
    old_points: Array,
    old_ranges: Array,
    shift: Shift,
    ranges: Array,
    layout: Array,
    reach: float,
    now: float,
    fading: float,
) -> Array:
    """Those older points that a new scan does not show to be gone, in the frame of that scan.

    Within `reach`, that is all under its minimum range, outside its sweep or behind a lost beam.
    A beam with no return is weak evidence, so its point lasts `fading` seconds more. The rows of
    `memory` are x, y and the time of expiry.
    """
    points, kept, nearest = _placed(old_points, old_ranges), np.empty((3, BINS)), np.empty(BINS)
    nearest[:] = FARTHEST
    cos, sin, count = math.cos(shift[2]), math.sin(shift[2]), 0
    for i in range(memory.shape[1] + points.shape[1]):
        j = i - memory.shape[1]
        old_x, old_y = (memory[0, i], memory[1, i]) if j < 0 else (points[0, j], points[1, j])
        x, y = shift[0] + cos * old_x - sin * old_y, shift[1] + sin * old_x + cos * old_y
        distance = math.sqrt((x - layout[0]) ** 2 + (y - layout[1]) ** 2)
        if not distance < FARTHEST:
            continue
        angle, expires = math.atan2(y - layout[1], x - layout[0]), memory[2, i] if j < 0 else np.inf
        beam = _beam_toward(layout, len(ranges), angle)
        reading = ranges[beam] if beam >= 0 else np.nan
        if reading == np.inf:
            # A ranger that only tells whether something is there has no minimum range.
            may_be_too_near = distance < layout[4] + FADING_BAND and layout[4] < layout[5]
            expires = np.inf if may_be_too_near else min(expires, now + fading)
        elif reading > 0 or distance > reach:
            continue
        slot = _bin(angle)
        if now < expires and distance < nearest[slot]:
            count += nearest[slot] == FARTHEST
            nearest[slot], kept[0, slot], kept[1, slot], kept[2, slot] = distance, x, y, expires
    memory = np.empty((3, count))
    for slot in range(BINS):
        if nearest[slot] < FARTHEST:
            count -= 1
            for row in range(3):
                memory[row, count] = kept[row, slot]
    return memory


@kernel
def gather(points: Array, memory: Array, ranges: Array, layout: Array) -> Array:
    """A scan's points and the remembered ones. What is too near, and not remembered, may be
    anywhere under the minimum range, so it is put right at the sensor.
    """
    known = np.zeros(BINS, np.bool_)
    gathered, count = np.empty((2, points.shape[1] + memory.shape[1])), points.shape[1]
    for i in range(memory.shape[1]):
        x, y = memory[0, i] - layout[0], memory[1, i] - layout[1]
        gathered[0, count + i], gathered[1, count + i] = memory[0, i], memory[1, i]
        if x * x + y * y < (layout[4] + FADING_BAND) ** 2:
            for offset in range(-4, 5):
                known[(_bin(math.atan2(y, x)) + offset) % BINS] = True
    i = 0
    for beam in range(len(ranges)):
        if ranges[beam] < np.inf:
            gathered[0, i], gathered[1, i] = points[0, i], points[1, i]
            angle = layout[2] + beam * layout[3]
            if ranges[beam] < 0 and not known[_bin(angle)]:
                gathered[0, i] = layout[0] + 0.01 * math.cos(angle)
                gathered[1, i] = layout[1] + 0.01 * math.sin(angle)
            i += 1
    return gathered


@kernel
def find_movers(
    returns: Array, layout: Array, shift: Shift, older: Array, old_layout: Array, spread: float
) -> Array:
    """The returns that lie where an older scan saw through, for `spread` radians to each side."""
    ends, own = _ends(returns, layout, shift), _ends(returns, layout, (0.0, 0.0, 0.0))
    side, count, run = math.ceil(spread / abs(old_layout[3])), 0, 0
    is_ring = (len(older) + 4) * abs(old_layout[3]) > 2 * math.pi
    for beam in range(len(returns)):
        if math.isnan(returns[beam]):
            continue
        x, y = ends[0, beam] - old_layout[0], ends[1, beam] - old_layout[1]
        beyond = math.sqrt(x * x + y * y) * (1 + INTRUSION[1]) + INTRUSION[0]
        centre = _beam_toward(old_layout, len(older), math.atan2(y, x)) if beyond < FARTHEST else -1
        has_moved = centre >= 0 and (is_ring or side <= centre < len(older) - side)
        has_moved = has_moved and beyond < older[centre] < np.inf
        for other in range(centre - side, centre + side + 1 if has_moved else centre - side):
            has_moved &= not older[other % len(older)] <= beyond  # a lost beam does not object
        run = run + 1 if has_moved else 0
        if run >= LEAST_MOVER:
            own[0, count], own[1, count] = own[0, beam], own[1, beam]
            count += 1
    return own[:, :count].copy()


@kernel
def match(
    returns: Array, layout: Array, guess: Shift, older: Array, old_layout: Array
) -> tuple[Shift, bool]:
    """The robot's shift since the older scan, and whether the two scans agree on it.

    This is point-to-line ICP (Censi, 2008), with each point matched along the older scan's beam.
    Whatever the scans leave open, as along a corridor, stays as guessed.
    """
    ends, surface = (
        _ends(returns, layout, (0.0, 0.0, 0.0)),
        _ends(older, old_layout, (0.0, 0.0, 0.0)),
    )
    stride, spacing = 1 + (len(returns) - 1) // MATCHED_BEAMS, abs(old_layout[3])
    x, y, yaw = guess
    tried = fitting = 0
    for scale in MATCH_SCALES:
        skip = 3 if scale > 0.1 else 1  # a few beams are enough to get near
        xx = yy = tt = PRIOR
        xy = xt = yt = 0.0
        ex, ey, et = PRIOR * (guess[0] - x), PRIOR * (guess[1] - y), PRIOR * (guess[2] - yaw)
        cos, sin, tried, fitting = math.cos(yaw), math.sin(yaw), 0, 0
        for beam in range(0, len(returns), stride * skip):
            if not returns[beam] < MATCHED_RANGE:
                continue
            rx, ry = (
                cos * ends[0, beam] - sin * ends[1, beam],
                sin * ends[0, beam] + cos * ends[1, beam],
            )
            angle = math.atan2(y + ry - old_layout[1], x + rx - old_layout[0])
            middle = _beam_toward(old_layout, len(older), angle)
            if middle < 0 or not 0 < older[middle] < np.inf:
                continue
            side = math.ceil(min(LINE / older[middle], 0.3) / spacing)
            if not side <= middle < len(older) - side:
                continue
            ax, ay = surface[0, middle - side], surface[1, middle - side]
            nx, ny = ay - surface[1, middle + side], surface[0, middle + side] - ax
            length = math.sqrt(nx * nx + ny * ny)
            nx, ny = nx / length, ny / length
            mx, my = surface[0, middle], surface[1, middle]
            if not (length < 8 * LINE and abs(nx * (mx - ax) + ny * (my - ay)) < LINE / 2):
                continue  # an edge or a corner
            misfit, nt = nx * (mx - x - rx) + ny * (my - y - ry), ny * rx - nx * ry
            weight = 1 / (1 + (misfit / scale) ** 2)
            tried, fitting = tried + 1, fitting + (abs(misfit) < 1.5 * scale)
            xx, xy, xt = xx + weight * nx * nx, xy + weight * nx * ny, xt + weight * nx * nt
            yy, yt, tt = yy + weight * ny * ny, yt + weight * ny * nt, tt + weight * nt * nt
            misfit *= weight
            ex, ey, et = ex + misfit * nx, ey + misfit * ny, et + misfit * nt
        # Cramer's rule: a call of LAPACK would take longer than all the rest.
        cx, cy, ct = yy * tt - yt * yt, xt * yt - xy * tt, xy * yt - xt * yy
        volume, mixed = xx * cx + xy * cy + xt * ct, xy * xt - xx * yt
        x += (cx * ex + cy * ey + ct * et) / volume
        y += (cy * ex + (xx * tt - xt * xt) * ey + mixed * et) / volume
        yaw += (ct * ex + mixed * ey + (xx * yy - xy * xy) * et) / volume
    return (x, y, yaw), tried >= 12 and fitting >= 0.7 * tried
