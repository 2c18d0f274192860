"""What can be wrong with a robot, and what follows from it."""

import math
from typing import NamedTuple


class Problem(NamedTuple):
    text: str  # what is wrong, and what to do
    stops: bool = True
    since: float = math.inf  # steps that end at this time or later are not learned
    is_notice: bool = False  # a lasting fact, which is said once


def notice(text: str) -> Problem:
    return Problem(text, stops=False, is_notice=True)
