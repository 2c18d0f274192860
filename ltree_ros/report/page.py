"""The report: one HTML page that needs nothing else."""

from __future__ import annotations

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ltree_ros.agent import Agent
from ltree_ros.agent.notes import Notes
from ltree_ros.agent.policy import Policy
from ltree_ros.report import figures, summary, units
from ltree_ros.report.behaviour import Behaviour
from ltree_ros.report.paths import draw_paths
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import flatten
from ltree_sim.errors import WorldError
from ltree_sim.plans import open_plan

MOST_PANELS, MOST_RESPONSES = 16, 8


def render(agent: Agent, title: str) -> str:
    notes = agent.notes
    settings = Settings.of_model(notes["settings"]) if "settings" in notes else None
    chosen = flatten(notes.get("settings") or {"learner": agent.options.model_dump(mode="json")})
    content = {
        "title": title,
        "summary": summary.summarise(agent),
        "curve": _embedded(figures.learning_curve(agent.progress, settings is not None)),
        "paths": _paths(notes) if "paths" in notes else None,
        "policy": _policy(agent, agent.policy, settings) if agent.policy else None,
        "rules": summary.prediction_rules(agent),
        "settings": {name: value for name, value in chosen.items() if value not in (None, [])},
    }
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(content)


def _policy(agent: Agent, policy: Policy, settings: Settings | None) -> dict[str, Any]:
    stimuli, responses = summary.stimulus_names(agent), summary.response_names(agent)
    if settings:
        stimuli = [_with_unit(name, units.stimulus_unit(name, settings)) for name in stimuli]
        responses = [_with_unit(name, units.response_unit(name, settings)) for name in responses]
    stimuli, behaviour = agent.history.names(stimuli, responses), Behaviour.of(agent, policy)
    drawn, tree = responses[:MOST_RESPONSES], policy.tree
    shown, unshown = np.split(behaviour.that_matter, [MOST_PANELS // len(drawn)])
    means = [agent.bounds.from_unit(mean[tree.stimulus_size :].copy())[0] for mean in tree.means]
    return {
        "responses": [
            (name, _embedded(figures.response_curves(behaviour, shown, stimuli, index, name)))
            for index, name in enumerate(drawn)
        ],
        "not_drawn": [stimuli[number] for number in unshown] + responses[len(drawn) :],
        "idle": [name for k, name in enumerate(stimuli) if k not in behaviour.that_matter],
        "branching": np.mean(~np.isnan(behaviour.branches[:, 0])),
        "doubts": _embedded(figures.doubts(behaviour, stimuli, responses[0])),
        "tree": _embedded(figures.branching(tree, np.array(means), responses[0])),
    }


def _paths(notes: Notes) -> dict[str, Any]:
    try:
        grid, missing = open_plan(notes["map"]), ""
    except WorldError as error:
        grid, missing = None, str(error)
    panels = {when: ([trail["path"]], trail["crashes"]) for when, trail in notes["paths"].items()}
    return {"picture": _embedded(draw_paths(grid, panels)), "missing": missing}


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _embedded(figure: Figure) -> str:
    figure.savefig(file := BytesIO(), format="png", dpi=96, pil_kwargs={"compress_level": 2})
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
