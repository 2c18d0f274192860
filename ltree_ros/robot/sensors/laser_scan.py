"""LaserScan, whatever its layout, its mounting and its driver's way to say "nothing"."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.errors import InputError
from ltree_ros.robot.messages import SCAN
from ltree_ros.robot.sensors.base import SensorSettings
from ltree_ros.robot.sensors.mounting import MOST_TILT, MountedSettings
from ltree_ros.robot.sensors.ranging import RangingSensor, Scan
from ltree_ros.robot.sensors.topic_input import frame_of
from ltree_ros.robot.sensors.transforms import Transforms

if TYPE_CHECKING:
    from ltree_ros.robot.settings.draft import Draft

MAX_BEAMS = 20_000
SHORTEST = 0.02  # m; drivers use zero and values near it for "no reading"
NARROW_GAP = math.radians(12)
FLOOR, DOWNWARD = 0.02, -0.02  # m above the base; and the slope of a beam that can reach it
NEAR = 5.0  # m within which a return does not just fade out
BLACKOUT = (math.radians(20), math.radians(120))  # all of so much, or so much, lost in one scan
NOISY = 3  # scans in a row that differ, which show that the sensor never repeats itself
WIDEST_VIEW, FARTHEST, SECTOR = 3.8, 3.0, 0.35  # rad, m, rad; for drafts


class LidarSettings(MountedSettings):
    MEANING: ClassVar[set[str]] = {"type", "sectors", "field_of_view", "max_range"}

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


@dataclass(slots=True)
class _History:
    """What one frame's earlier scans lead us to expect."""

    raw: bytes = b""
    differing: int = 0
    near: float = 0.0  # radians of near returns
    is_blacked_out: bool = False


class Lidar(RangingSensor):
    """Its values are the nearest return to the robot's centre in each sector, over all frames."""

    TYPE = SCAN
    SETTINGS: ClassVar[type[SensorSettings]] = LidarSettings
    columns = ("ranges", "angle_min", "angle_increment")

    def __init__(self, name: str, settings: LidarSettings, transforms: Transforms) -> None:
        super().__init__(name, settings, transforms)
        self.max_range, sectors = settings.max_range, settings.sectors
        self.bearings = settings.field_of_view * ((np.arange(sectors) + 0.5) / sectors - 0.5)
        self.names = [f"{name} at {math.degrees(bearing):+.0f}° (m)" for bearing in self.bearings]
        self._histories: dict[str, _History] = {}

    @classmethod
    def accepts(cls, kind: str, group: Mapping[str, Any]) -> bool:
        return kind == SCAN or (not kind and "sectors" in group)

    @classmethod
    def draft(cls, draft: Draft) -> None:
        """One group for each lidar. Further topics of a frame are filtered copies."""
        survey, by_frame = draft.survey, dict[str, list[str]]()
        best = "".join(survey.topics(SCAN, named="scan")[:1])
        for topic in survey.topics_of_robot(SCAN, named="scan", near=best):
            by_frame.setdefault(frame_of(survey.message(topic)), []).append(topic)
        for index, topics in enumerate(by_frame.values()):
            _draft_group(draft, f"lidar{index + 1}" if index else "lidar", topics)

    def read(self, message: Any, time: float) -> None:
        frame, settings = frame_of(message), self.settings
        history = self._histories.get(frame) or self._histories.setdefault(frame, _History())
        raw, matrix = np.array(message.ranges, np.float32), self.mountings.of(frame, time).matrix
        scan, near, seen = _place(message, raw, matrix, settings.min_range, time)
        lost, least = history.near - seen, min(max(0.95 * history.near, BLACKOUT[0]), BLACKOUT[1])
        history.is_blacked_out = lost >= (least / 2 if history.is_blacked_out else least)
        if history.is_blacked_out:
            raise InputError(
                "what was near has vanished from it all at once; check the sensor, or deactivate "
                "and activate the node if the way is really clear"
            )
        content = raw.tobytes()
        if content != history.raw:
            history.raw, history.near = content, near
            history.differing += 1
        elif history.differing > NOISY and near:
            self.scans[frame].is_repeated = True
            return
        else:
            history.differing = 0
        self.scans[frame] = scan
        points = scan.points
        if len(self.scans) > 1:
            points = np.hstack([each.points for each in self.scans.values()])
        self.values = sector_ranges(
            points, settings.sectors, settings.field_of_view, settings.max_range
        )

    def reset(self) -> None:
        self._histories.clear()


def _draft_group(draft: Draft, name: str, topics: list[str]) -> None:
    scan, mounting = draft.survey.message(topics[0]), draft.survey.mounting(topics[0])
    sweep = abs(scan.angle_increment) * len(scan.ranges)
    middle = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1) / 2
    if mounting:
        middle = mounting.place["yaw"] + math.copysign(1, mounting.matrix[2, 2]) * middle
    ahead = sweep - 2 * abs(math.remainder(middle, math.tau)) if sweep < 6 else sweep
    # Sectors are centred straight ahead, so those of a rear lidar go all the way round.
    view = round(min(max(ahead, SECTOR), WIDEST_VIEW), 2) if ahead > 0 else 6.28
    layout = f"{len(scan.ranges)} beams over {math.degrees(sweep):.0f} degrees"
    draft.add_stimulus(name, topics, layout)
    draft.add(f"{name}.sectors", int(view / SECTOR) | 1, "each gives its nearest range")
    draft.add(f"{name}.field_of_view", view, "rad, centred straight ahead")
    reach = min(FARTHEST, scan.range_max) if scan.range_max > 0 else FARTHEST
    draft.add(f"{name}.max_range", round(float(reach), 2), "m")
    draft.add_mounting(name, topics[0])


def _place(
    message: Any, raw: Array, matrix: Array, own_parts: float, time: float
) -> tuple[Scan, float, float]:
    """The scan; and the radians of near returns, and of all beams that do not read as far."""
    first, increment = float(message.angle_min), float(message.angle_increment)
    if not 0 < len(raw) <= MAX_BEAMS:
        raise InputError(f"the scan has {len(raw)} beams; 1 to {MAX_BEAMS:,} can be used")
    if not (abs(first) < 100 and 1e-6 < abs(increment) < 7):
        raise InputError("the scan's angle_min or angle_increment is not usable")
    if (level := abs(matrix[2, 2])) < math.cos(MOST_TILT):
        tilt = math.degrees(math.acos(level))
        raise InputError(f"it is tilted by {tilt:.0f}°, so it does not show the way ahead")
    low, high = float(message.range_min), float(message.range_max)
    low = max(low, SHORTEST) if low < 100 else SHORTEST
    high = high if high > low else math.inf
    ranges, returns, points, layout, known, near, seen = _clean(
        raw, first, increment, matrix, low, high, own_parts
    )
    if not known:
        raise InputError("no beam of the scan is valid")
    return Scan(ranges, returns, points, layout, time), near * abs(increment), seen * abs(increment)


@kernel
def _clean(
    raw: Array,
    first: float,
    increment: float,
    matrix: Array,
    low: float,
    high: float,
    own_parts: float,
) -> tuple[Array, Array, Array, Array, int, int, int]:
    """REP 117: -inf is too close, +inf is far, and NaN (or zero) is unknown."""
    ranges, returns, ways = np.empty(len(raw)), np.empty(len(raw)), np.empty((2, len(raw)))
    cos, sin = math.cos(first), math.sin(first)
    step_cos, step_sin = math.cos(increment), math.sin(increment)
    known = 0
    for beam in range(len(raw)):
        x, y = matrix[0, 0] * cos + matrix[0, 1] * sin, matrix[1, 0] * cos + matrix[1, 1] * sin
        slope, level = matrix[2, 0] * cos + matrix[2, 1] * sin, math.sqrt(x * x + y * y)
        ways[0, beam], ways[1, beam] = x / level, y / level
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin
        value = float(raw[beam])
        if not (low if value == -np.inf else value) >= max(SHORTEST, own_parts):
            value = np.nan
        is_floor = slope < DOWNWARD and value > 0 and matrix[2, 3] + value * slope < FLOOR
        ranges[beam] = np.inf if value >= min(high, 1e4) or is_floor else value * level
        returns[beam] = ranges[beam] if math.isfinite(ranges[beam]) else np.nan
        known += not math.isnan(value)
    _bridge(ranges, abs(increment))

    count = near = seen = 0
    for beam in range(len(raw)):
        count += ranges[beam] < np.inf
        near += 0 < ranges[beam] < min(0.8 * high, NEAR)
        seen += ranges[beam] != np.inf
    points, count = np.empty((2, count)), 0
    for beam in range(len(raw)):
        if ranges[beam] < np.inf:
            distance = ranges[beam] if ranges[beam] > 0 else low
            for axis in range(2):
                points[axis, count] = matrix[axis, 3] + distance * ways[axis, beam]
            count += 1
    # Upside down, the beams go round the other way.
    layout, sign = np.empty(6), math.copysign(1.0, matrix[2, 2])
    layout[0], layout[1] = matrix[0, 3], matrix[1, 3]
    layout[2], layout[3] = math.atan2(matrix[1, 0], matrix[0, 0]) + sign * first, sign * increment
    layout[4], layout[5] = max(low, own_parts), high
    return ranges, returns, points, layout, known, near, seen


@kernel
def _bridge(ranges: Array, spacing: float) -> None:
    """A narrow run of lost beams takes the nearer of the returns beside it."""
    beams, widest, last = len(ranges), int(NARROW_GAP / spacing), -1
    is_ring = beams * spacing > 2 * math.pi - NARROW_GAP
    for step in range(beams + min(widest + 1, beams) * is_ring):
        if ranges[step if step < beams else step - beams] < np.inf:
            if last >= 0 and 1 < step - last <= widest + 1:
                nearer = min(ranges[step % beams], ranges[last % beams])
                for lost in range(last + 1, step):
                    ranges[lost % beams] = nearer
            last = step


@kernel
def sector_ranges(points: Array, sectors: int, field_of_view: float, max_range: float) -> Array:
    """The nearest return to the robot's centre in each sector, from right to left."""
    nearest = np.empty(sectors)
    for sector in range(sectors):
        nearest[sector] = max_range
    for i in range(points.shape[1]):
        distance = math.sqrt(points[0, i] ** 2 + points[1, i] ** 2)
        if distance < max_range and (points[0, i] >= 0 or field_of_view > math.pi):
            place = math.atan2(points[1, i], points[0, i]) / field_of_view + 0.5
            if 0 <= place <= 1:
                sector = min(int(place * sectors), sectors - 1)
                nearest[sector] = min(nearest[sector], distance)
    return nearest
