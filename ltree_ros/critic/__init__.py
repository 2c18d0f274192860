"""The critic: it turns delayed reward into the advantage of each response."""

from ltree_ros.critic.critic import Critic, CriticFit, fit_critic
from ltree_ros.critic.transitions import Transitions

__all__ = ["Critic", "CriticFit", "Transitions", "fit_critic"]
