"""What is saved with a model, besides what it learned."""

from typing import Any, TypedDict


class Trail(TypedDict):
    path: list[list[float]]
    crashes: list[list[float]]


class Notes(TypedDict, total=False):
    """The entries that this package reads. Any others that JSON can hold are kept too."""

    stimulus_names: list[str]
    response_names: list[str]
    settings: dict[str, Any]  # of a robot, as nested parameters
    senses: dict[str, list[str]]  # the names of each stimulus group's numbers
    env: str  # the Gymnasium environment that it learned in
    map: str  # or the simulated world
    paths: dict[str, Trail]  # driven in that world, "early" and "late"
