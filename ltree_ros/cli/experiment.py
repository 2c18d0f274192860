"""`ltree experiment`."""

from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ltree_ros.cli.shared import progress_bar
from ltree_ros.errors import InputError
from ltree_ros.predictive.answers import ANSWERS
from ltree_ros.training.experiments import hidden_worlds, prediction
from ltree_ros.training.experiments.figure import draw
from ltree_ros.training.experiments.trial import DEFAULTS_BUDGET, Trial
from ltree_ros.training.experiments.worlds import WORLDS


def experiment(options: Namespace) -> dict[str, Any]:
    numbered = (Path(f"{options.name}-{number}.png") for number in count(1))
    path = options.figure or next(path for path in numbered if not path.exists())
    if path.exists():
        raise InputError(f"{path}: exists; choose another name")
    is_of_thesis = options.name in WORLDS
    for name in ("size", "noise") if is_of_thesis else ("defaults", "taught"):
        if getattr(options, name):
            raise InputError(f"--{name}: does not apply to {options.name}")
    scores, figure = _of_thesis(options) if is_of_thesis else _of_td_networks(options)
    with path.open("xb") as file:
        figure.savefig(file, dpi=90, format="png")
    return {**scores, "figure": str(path)}


def _of_thesis(options: Namespace) -> tuple[dict[str, Any], Figure]:
    world = WORLDS[options.name]
    trial = Trial(world, options.seed or 0, options.defaults)
    if options.taught:
        trial.teach()
    else:
        trial.learn(options.budget or (DEFAULTS_BUDGET if options.defaults else world.budget))
    scores, runs = trial.results()
    return scores, draw(trial, runs)


def _of_td_networks(options: Namespace) -> tuple[dict[str, Any], Figure]:
    make = hidden_worlds.ring if options.name == "ring-world" else hidden_worlds.grid
    world = make(options.size) if options.size else make()
    walk = options.seed or 0, options.budget or prediction.BUDGET, options.noise or 0.0
    curves: dict[str, dict[int, Any]] = {answers: {} for answers in ANSWERS}
    with progress_bar(len(curves) * len(prediction.DEPTHS), "curve") as bar:
        for answers, by_depth in curves.items():
            for depth in prediction.DEPTHS:
                by_depth[depth] = prediction.error_curve(world, depth, answers, *walk)
                bar.update()
    measures = {"rmse": prediction.final_error, "steps_to_0.05": prediction.steps_until_good}
    scores = {
        name: {
            answers: {str(depth): measure(curve) for depth, curve in by_depth.items()}
            for answers, by_depth in curves.items()
        }
        for name, measure in measures.items()
    }
    return scores, prediction.draw_curves(curves)
