"""The settings files that come with the package."""

import os
from pathlib import Path


def shipped(name: str) -> Path:
    """The file of that name in config/, wherever the package is installed."""
    package = Path(__file__).resolve().parent
    # An installed package holds a copy; a checkout has the folder beside it.
    return (package if (package / "config").is_dir() else package.parent) / "config" / name


def find_config(name: str) -> Path:
    """A path, or the bare name of a shipped file, such as `turtlebot3`."""
    ours = shipped(f"{name}.yaml")
    theirs = Path(os.path.expanduser(name))  # Path.expanduser raises for an unknown user
    return ours if name.isidentifier() and ours.is_file() and not theirs.is_file() else theirs
