"""The critic: a model of the world and a value, through which the tree's responses are judged."""

from ltree_ros.critic.critic import Critic
from ltree_ros.critic.transitions import Transitions

__all__ = ["Critic", "Transitions"]
