"""Where a simulated robot drove, at the start of its learning and at the end."""

from collections import deque

from ltree_ros.agent import notes as saved
from ltree_sim.rover import Rover

SECONDS = 60


class Trail:
    """Call `follow` after each step."""

    def __init__(self, rover: Rover) -> None:
        self._rover, self._collisions = rover, 0
        self._early: list[tuple[float, float, bool]] = []
        self._late = deque(self._early, maxlen=round(SECONDS / rover.period) + 1)

    def follow(self) -> None:
        (x, y, _), collisions = self._rover.pose.tolist(), self._rover.collisions
        self._late.append((x, y, collisions > self._collisions))
        self._collisions = collisions
        if len(self._early) != self._late.maxlen:
            self._early.append(self._late[-1])

    def note_in(self, notes: saved.Notes) -> None:
        """Add the map and the paths to a model's notes. A resumed model keeps its early path."""
        name, paths = self._rover.world.name, dict[str, saved.Trail]()
        for when, points in ("early", self._early), ("late", self._late):
            path = [[round(x, 2), round(y, 2)] for x, y, _ in points]
            crashes = [[x, y] for x, y, has_crashed in points if has_crashed]
            paths[when] = {"path": path, "crashes": crashes}
        if notes.get("map") == name and "paths" in notes:
            paths["early"] = notes["paths"]["early"]
        if self._late:
            notes["map"], notes["paths"] = name, paths
