"""Learn a robot controller from a reward, on the robot's own CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ltree_ros.errors import InputError

if TYPE_CHECKING:
    from ltree_ros.agent import Agent, AgentOptions
    from ltree_ros.predictive import TDNetwork
    from ltree_ros.tree import LearningTree, TreeOptions

__all__ = ["Agent", "AgentOptions", "InputError", "LearningTree", "TDNetwork", "TreeOptions"]
__version__ = "0.3.0"

_HOMES = {
    "Agent": "agent",
    "AgentOptions": "agent",
    "LearningTree": "tree",
    "TreeOptions": "tree",
    "TDNetwork": "predictive",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `ltree --help` does not wait for numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
