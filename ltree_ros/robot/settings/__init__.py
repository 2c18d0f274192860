"""The settings' schema, parameter files, and drafts for `ltree init`."""

from ltree_ros.robot.settings.schema import Settings

__all__ = ["Settings"]
