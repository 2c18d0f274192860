"""Bringing a model from an earlier release up to date."""

from typing import Any

import numpy as np

from ltree_ros import storage
from ltree_ros.agent.exploration import Exploration
from ltree_ros.agent.refinement import Refinement
from ltree_ros.agent.scaling import NO_ANGLES
from ltree_ros.agent.stalls import StallBreaker


def migrate(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if header["version"] == 1:
        arrays |= storage.to_arrays(StallBreaker.fresh(), "stalls")
        arrays["drift"] = np.append(0.0, arrays["drift"])
        if "policy.reach" in arrays:
            _policy_from_format_1(arrays, header["steps"] - header["unlearned"])
        _options_from_format_1(header["options"])
        if isinstance(settings := header["notes"].get("settings"), dict) and "learner" in settings:
            _options_from_format_1(settings["learner"])


def _policy_from_format_1(arrays: dict[str, Any], steps: int) -> None:
    """Of its critic, only the forest that refines responses is needed; the rest is fitted anew."""
    forest = "policy.critic.advantage"
    if reach := float(arrays["policy.reach"]):
        links, planes, trees = (
            arrays[f"{forest}.partition.{k}"] for k in ("links", "planes", "trees")
        )
        parabolas = arrays[f"{forest}.weights"].reshape(len(links), 2, -1)
        refinement = Refinement(links, planes, trees, parabolas, reach)
        arrays |= storage.to_arrays(refinement, "policy.refinement")
    for name in [name for name in arrays if name.startswith("policy.critic.")]:
        del arrays[name]
    exploration = Exploration(arrays["policy.noise"], arrays["policy.persistence"])
    arrays |= storage.to_arrays(exploration, "policy.exploration")
    arrays["policy.scaling.angles"] = NO_ANGLES
    arrays |= {"policy.steps": steps, "policy.grown_at": steps, "policy.polish": False}


def _options_from_format_1(options: dict[str, Any]) -> None:
    """There, a lone tree's defaults stood for the agent's own."""
    tree = options["tree"]
    tree["pruning"] = 0.02 if tree["pruning"] == 1e-3 else tree["pruning"]
    tree["smoothing"] = None if tree["smoothing"] == 1e-6 else tree["smoothing"]
