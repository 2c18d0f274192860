"""A floor plan, prepared for driving in."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from scipy import ndimage

from ltree_sim.errors import WorldError
from ltree_sim.maps import Array, OccupancyGrid
from ltree_sim.physics import cast_rays
from ltree_sim.plans import BUILT_IN, open_plan

DEFAULT_WORLD = "arena"


class World:
    """Unknown cells, and everything outside the map, are solid.

    `clearance` holds each cell's distance to the nearest solid one, in cells. It is cropped to
    the free space, with a solid rim; `frame` is that crop's x, y, yaw and resolution.
    """

    def __init__(self, grid: OccupancyGrid, name: str = "map") -> None:
        self.grid, self.name = grid, name
        free = grid.is_free
        if not free.any():
            raise WorldError(f"{name}: the map has no free cell")
        rows, columns = ndimage.find_objects(free.view(np.uint8))[0]
        distances = ndimage.distance_transform_edt(np.pad(free[rows, columns], 1))
        self.clearance: Array = distances.astype(np.float32)
        self.frame = np.array([*grid.origin, grid.resolution])
        self.frame[:2] = self.to_metres(columns.start - 1, rows.start - 1)
        self._spots: dict[float, Array] = {}

    @classmethod
    def open(cls, name: str | Path) -> World:
        """A built-in world by name, or a Nav2 map by the path of its YAML file."""
        lasting_name = name if name in BUILT_IN else Path(name).expanduser().resolve()
        return cls(open_plan(name), str(lasting_name))

    def cast(self, x: float, y: float, angles: Array, reach: float) -> Array:
        """The distance to the first solid thing along each angle, or inf beyond `reach`."""
        return cast_rays(self.clearance, self.frame, x, y, angles, reach)

    def to_metres(self, column: float, row: float) -> tuple[float, float]:
        x, y, yaw, resolution = self.frame
        cos, sin = resolution * math.cos(yaw), resolution * math.sin(yaw)
        return x + cos * column - sin * row, y + sin * column + cos * row

    def free_spot(self, radius: float, rng: np.random.Generator) -> tuple[float, float]:
        """A random place with elbow room, in the largest region that such a robot can roam."""
        if radius not in self._spots:
            self._spots[radius] = self._find_spots(radius)
        row, column = divmod(int(rng.choice(self._spots[radius])), self.clearance.shape[1])
        return self.to_metres(column + 0.5, row + 0.5)

    def _find_spots(self, radius: float) -> Array:
        room = (self.clearance - 1) * self.grid.resolution - radius
        regions, count = ndimage.label(room > 0.05)
        if not count:
            raise WorldError(f"{self.name}: no room for a robot of radius {radius:g} m")
        largest = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
        return np.flatnonzero(largest & (room >= min(0.25, room[largest].max())))
