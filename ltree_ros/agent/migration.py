"""Bringing a model from an earlier release up to date."""

from typing import Any


def migrate(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if header["version"] == 1:
        if "policy.critic.surprise" in arrays:
            arrays["policy.critic.model_error"] = arrays.pop("policy.critic.surprise")
        _from_format_1(header["options"])
        if isinstance(settings := header["notes"].get("settings"), dict) and "learner" in settings:
            _from_format_1(settings["learner"])


def _from_format_1(options: dict[str, Any]) -> None:
    """There, a lone tree's defaults stood for the agent's own."""
    tree = options["tree"]
    tree["pruning"] = 0.02 if tree["pruning"] == 1e-3 else tree["pruning"]
    tree["smoothing"] = None if tree["smoothing"] == 1e-6 else tree["smoothing"]
