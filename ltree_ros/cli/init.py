"""`ltree init`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ltree_ros.cli.ros import require_ros
from ltree_ros.errors import InputError
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.draft import Draft
from ltree_ros.robot.settings.parameter_file import nest, parse_assignment
from ltree_ros.robot.settings.survey import SAMPLED, SAMPLES, Survey


def init(options: Namespace) -> dict[str, Any]:
    if options.out.exists():
        raise InputError(f"{options.out}: exists; choose another name")
    changes = dict(map(parse_assignment, options.set))
    draft = Draft(survey_bag(options.bag) if options.bag else _survey_robot())
    draft.change(changes)
    if not draft.blanks:
        Settings.from_parameters(nest({name: value for name, (value, _) in draft.entries.items()}))
    text = draft.text()
    with options.out.open("x", encoding="utf-8") as file:
        file.write(text)
    return {"settings": str(options.out), "fill_in": draft.blanks, "check": draft.doubts}


def _survey_robot() -> Survey:
    require_ros()
    from ltree_ros.nodes.surveyor import survey_robot

    return survey_robot()


def survey_bag(path: Path) -> Survey:
    from ltree_ros.training.teaching.bags import open_bag

    path.stat()
    try:
        with open_bag(path) as bag:
            sampled = [topic for topic, kind in bag.types.items() if kind in SAMPLED]
            return Survey(bag.types, {topic: bag.opening(topic, SAMPLES) for topic in sampled})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
