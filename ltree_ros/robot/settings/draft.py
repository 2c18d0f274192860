"""A first settings file from a survey. What the topics cannot show is left for the user."""

from __future__ import annotations

from collections.abc import Mapping
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from ltree_ros.errors import InputError
from ltree_ros.robot import actuators, sensors
from ltree_ros.robot.messages import CLOCK, FLOAT32, FLOAT64
from ltree_ros.robot.settings.parameter_file import BLANK, is_blank
from ltree_ros.robot.settings.survey import Survey

UNITS = {"x": "m forward", "y": "m left", "yaw": "rad"}
HEADING = f"""Settings for ltree_ros, from the robot's topics.
Replace each {BLANK}: until then, this file is refused. Look at each CHECK."""


class Draft:
    """Each kind of sensor and drive adds its own part.

    `entries` holds each setting's value and comment, under its dotted name.
    """

    BLANK = BLANK

    def __init__(self, survey: Survey) -> None:
        self.survey, self.trigger = survey, ""
        self.stimuli: list[str] = []
        self.entries: dict[str, tuple[Any, str]] = {}
        self.add("autostart", False, "true lets the robot move as soon as the node starts")
        if survey.topics(CLOCK):
            self.add("use_sim_time", True, "a simulator publishes /clock")
        self.add("rate", BLANK)
        self.add("stimuli", self.stimuli)
        for sensor in sensors.KINDS:
            sensor.draft(self)
        if not self.stimuli:
            kinds, found = "LaserScan, Range, Odometry, JointState or Imu", ", ".join(survey.types)
            raise InputError(f"no {kinds} was heard; topics: {found or 'none'}")
        rate = survey.rate(self.trigger)
        self.add("rate", float(f"{rate:.3g}") if rate else BLANK, "Hz, of the first stimulus")
        any(actuator.draft(self) for actuator in actuators.KINDS)
        self._add_reward()

    def add(self, name: str, value: Any, comment: str = "") -> None:
        self.entries[name] = value, comment

    def value(self, name: str) -> Any:
        return self.entries[name][0]

    def choose(self, name: str, topics: list[str], usual: str = "") -> None:
        """The first of the topics, or else the usual one."""
        others = f"CHECK: there is also {', '.join(topics[1:6])}" if topics[1:] else ""
        self.add(
            name, *((topics[0], others) if topics else (usual, "CHECK: no such topic was found"))
        )

    def add_stimulus(self, name: str, topics: list[str], comment: str = "") -> None:
        self.stimuli.append(name)
        self.trigger = self.trigger or topics[0]
        self.choose(f"{name}.topic", topics)
        self.add(f"{name}.type", self.survey.types[topics[0]], comment)

    def add_mounting(self, name: str, topic: str) -> None:
        """It is written out for the simulator, unless several frames share the topic."""
        mounting = self.survey.mounting(topic)
        source = "from the transforms" if mounting else "CHECK: no transform gives the mounting"
        for key, unit in UNITS.items() if len(self.survey.frames(topic)) == 1 else ():
            value = round(mounting.place[key], 3) + 0.0 if mounting else 0.0
            self.add(f"{name}.{key}", value, f"{source}; {unit}")

    def change(self, changes: Mapping[str, Any]) -> None:
        if "robot.footprint" in changes:
            self.entries.pop("robot.radius", None)
        for name, value in changes.items():
            comment = self.entries.get(name, (None, ""))[1]
            self.add(name, value, "" if comment.startswith("CHECK") else comment)

    @property
    def blanks(self) -> list[str]:
        return [name for name, (value, _) in self.entries.items() if is_blank(value)]

    @property
    def doubts(self) -> list[str]:
        return [name for name, (_, comment) in self.entries.items() if comment.startswith("CHECK")]

    def text(self) -> str:
        parameters = CommentedMap()
        for dotted, (value, comment) in self.entries.items():
            (*groups, name), place = dotted.split("."), parameters
            for group in groups:
                place = place.setdefault(group, CommentedMap())
            place[name] = CommentedSeq(value) if isinstance(value, list) else value
            if isinstance(value, list):
                place[name].fa.set_flow_style()
            if comment:
                place.yaml_add_eol_comment(" ".join(comment.split()), name, column=0)
        document, yaml = CommentedMap({"/**": {"ros__parameters": parameters}}), YAML()
        document.yaml_set_start_comment(HEADING)
        yaml.width = 1000
        yaml.dump(document, text := StringIO())
        return text.getvalue()

    def _add_reward(self) -> None:
        floats = self.survey.topics(FLOAT32, FLOAT64, near=self.trigger)
        rewards = [topic for topic in floats if "reward" in topic]
        self.add("reward.topic", rewards[0] if rewards else "reward", "yours, or the reward node's")
        self.add("reward.type", self.survey.types[rewards[0]] if rewards else FLOAT64)
