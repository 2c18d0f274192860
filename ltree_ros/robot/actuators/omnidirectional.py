"""A base that takes a Twist and can also go sideways."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ltree_ros.robot.actuators.differential import DifferentialDrive

if TYPE_CHECKING:
    from ltree_ros.robot.settings import Settings
    from ltree_ros.robot.settings.draft import Draft


class OmnidirectionalDrive(DifferentialDrive):
    """Where even a crawl is not safe, it may still slide along the obstacle."""

    RETREATS = np.insert(DifferentialDrive.RETREATS, 4, [(0.5, 0, 1), (0, 0.5, 1)], axis=0)

    @classmethod
    def accepts(cls, settings: Settings) -> bool:
        return settings.response.is_twist and "linear.y" in settings.response.axes

    @classmethod
    def draft(cls, draft: Draft) -> bool:
        """No topic shows that a base can go sideways."""
        return False
