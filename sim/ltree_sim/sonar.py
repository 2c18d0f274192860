"""A range sensor that gives the nearest thing in its cone."""

import math
from dataclasses import dataclass
from types import SimpleNamespace as Fields

import numpy as np

from ltree_sim.body import Place, header, placed
from ltree_sim.maps import Array
from ltree_sim.world import World

RAYS = np.linspace(-0.5, 0.5, 15)


@dataclass(frozen=True)
class Sonar:
    type, is_upside_down = "sensor_msgs/msg/Range", False
    mount: Place = (0.0, 0.0, 0.0)
    field_of_view: float = 0.55  # rad
    max_range: float = 0.6
    noise: float = 0.01  # m
    topic: str = "range"
    frame: str = "sonar"

    def read(self, world: World, pose: Array, time: float, rng: np.random.Generator) -> Fields:
        x, y, yaw = placed(pose, self.mount)
        ranges = world.cast(x, y, yaw + self.field_of_view * RAYS, self.max_range)
        nearest = float(ranges.min() + rng.normal(0, self.noise))
        return Fields(
            header=header(self.frame, time),
            field_of_view=self.field_of_view,
            min_range=0.02,
            max_range=self.max_range,
            range=nearest if nearest < self.max_range else math.inf,
        )
