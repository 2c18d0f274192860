"""`ltree sweep`."""

from argparse import Namespace
from typing import Any

from ltree_ros.cli.shared import progress_bar, recipe_of
from ltree_ros.robot.settings.parameter_file import parse_assignment
from ltree_ros.training.sweep import Sweep, plan


def sweep(options: Namespace) -> dict[str, Any]:
    varied = dict(map(parse_assignment, options.vary))
    trials = plan(
        recipe_of(options), varied, options.seeds, options.at, options.runs, not options.no_guard
    )
    folder = Sweep(options.out, trials)
    missing = len(folder.missing)
    with progress_bar(missing, "run") as bar:
        folder.run(options.jobs, options.dask, bar.update)
    return {
        "runs": len(trials),
        "resumed": len(trials) - missing,
        "results": str(folder.write_table()),
    }
