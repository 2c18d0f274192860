"""A simulated body, the reward and the control loop, wired together without ROS."""

from __future__ import annotations

from types import SimpleNamespace

from ltree_ros.arrays import Array
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.rewards import make_reward
from ltree_ros.robot.sensors.topic_input import TopicInput
from ltree_ros.robot.settings import Settings
from ltree_ros.training.bodies import topic_names
from ltree_sim.body import START, Body


class SimulatedRobot:
    """`reward` is the latest, or None if there was none to be had."""

    def __init__(self, settings: Settings, body: Body) -> None:
        self.settings, self.body, self.topics = settings, body, topic_names(settings, body)
        self._message = body.blank_command()
        # It always learns, and there is no mux, no operator and no other clock.
        self._loop_settings = settings.model_copy(
            update={
                "mode": "learn",
                "run_time": None,
                "use_sim_time": False,
                "rate": 1 / body.period,
                "response": settings.response.model_copy(update={"applied_topic": None}),
                "reward": settings.reward.model_copy(update={"delay": 0.0}),
            }
        )
        self._connect()

    @property
    def now(self) -> float:
        return START + self.body.time

    def reset(self, seed: int | None = None) -> None:
        """Put the body at a new start, with a new loop."""
        self.body.reset(seed)
        self._connect()

    def play(self, numbers: Array | None) -> None:
        """Send a command, if there is one; let a period pass; and deliver the readings."""
        collisions = getattr(self.body, "collisions", 0)
        if numbers is not None:
            self.loop.actuator.write(self._message, numbers)
            self.body.command(self._message)
        self.body.advance()
        if getattr(self.body, "collisions", 0) > collisions:
            self.loop.count_collision()
        self._deliver()

    def _connect(self) -> None:
        self.loop = loop = ControlLoop(self._loop_settings)
        self._reward_function = make_reward(self._loop_settings, loop.sensors)
        inputs = dict.fromkeys([*loop.inputs, *self._reward_function.inputs])
        self._readers: dict[str, list[TopicInput]] = {
            own: [each for each in inputs if each.topic == name]
            for own, name in self.topics.items()
        }
        mountings = SimpleNamespace(transforms=self.body.mountings())
        loop.receive(loop.sensors.transforms.inputs[0], mountings, self.now)
        self._deliver()

    def _deliver(self) -> None:
        loop, now = self.loop, self.now
        for topic, reading in self.body.read().items():
            for each in self._readers.get(topic, ()):
                loop.receive(each, reading, now)
        self.reward = self._reward_function.reward(now)
        if self.reward is not None:
            loop.receive(loop.reward_input, SimpleNamespace(data=self.reward), now)
