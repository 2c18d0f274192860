"""A noisy planar lidar, with the quirks of real drivers."""

import math
from dataclasses import dataclass
from types import SimpleNamespace as Fields

import numpy as np

from ltree_sim.body import Place, header, placed
from ltree_sim.maps import Array
from ltree_sim.world import World

POST_WIDTH = 0.01  # m


@dataclass(frozen=True)
class Lidar:
    type = "sensor_msgs/msg/LaserScan"
    mount: Place = (0.0, 0.0, 0.0)
    beams: int = 360
    angle_min: float = -math.pi
    sweep: float = 2 * math.pi
    range_min: float = 0.05
    range_max: float = 6.0
    noise: float = 0.01  # m
    dropouts: float = 0.0  # share of beams that are lost
    # Like an LDS-02: the beam count and start angle vary, a lost beam is NaN or zero, and the
    # declared range is 0 to 100 m.
    erratic: bool = False
    topic: str = "scan"
    frame: str = "laser"
    is_upside_down: bool = False
    posts: tuple[tuple[float, float], ...] = ()  # the robot's own, each at an angle and a range

    def read(self, world: World, pose: Array, time: float, rng: np.random.Generator) -> Fields:
        """A LaserScan taken by a robot at `pose`."""
        beams, first = self.beams, self.angle_min
        if self.erratic:
            beams, first = beams + int(rng.integers(-25, 26)), first + rng.uniform(0, 0.02)
        increment = self.sweep / beams
        (x, y, yaw), angles = placed(pose, self.mount), first + increment * np.arange(beams)
        ranges = world.cast(
            x, y, yaw - angles if self.is_upside_down else yaw + angles, self.range_max
        )
        for angle, distance in self.posts:
            ranges[np.cos(angles - angle) > math.cos(POST_WIDTH / distance)] = distance
        ranges += rng.normal(0, self.noise, beams)
        ranges[ranges < self.range_min] = -np.inf
        if self.dropouts:
            ranges[rng.random(beams) < self.dropouts] = np.inf
        if self.erratic:
            ranges = np.where(np.isinf(ranges), rng.choice([np.nan, 0.0], beams), ranges)
        return Fields(
            header=header(self.frame, time),
            angle_min=first,
            angle_max=first + increment * (beams - 1),
            angle_increment=increment,
            range_min=0.0 if self.erratic else self.range_min,
            range_max=100.0 if self.erratic else self.range_max,
            ranges=ranges.astype(np.float32),
        )
