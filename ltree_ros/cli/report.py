"""`ltree report`."""

from argparse import Namespace
from typing import Any

from ltree_ros.agent import Agent
from ltree_ros.errors import InputError
from ltree_ros.storage import replacing

SIGNATURE = b": what it has learned</title>"


def report(options: Namespace) -> dict[str, Any]:
    from ltree_ros.report.page import render

    if options.out.exists():
        with options.out.open("rb") as file:
            if SIGNATURE not in file.read(4096):
                raise InputError(f"{options.out}: exists and is no report; choose another name")
    page = render(Agent.load(options.model), options.model.name)
    with replacing(options.out) as file:
        file.write(page.encode(errors="replace"))
    return {"report": str(options.out)}
