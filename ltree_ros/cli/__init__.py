"""The `ltree` command. Each subcommand is a module of its name, imported only when it runs."""

import atexit
import gc
import json
import math
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ltree_ros.cli.parser import make_parser
from ltree_ros.errors import InputError
from ltree_sim.errors import WorldError


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    ours = given.index("--ros-args") if "--ros-args" in given else len(given)
    parser = make_parser()
    options = parser.parse_args(given[:ours])
    options.ros_args = given[ours:]
    if options.ros_args and options.command not in ("node", "reward", "sim"):
        parser.error("--ros-args is only for node, reward and sim")
    # The matrices are small: more BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting among the libraries' objects would slow both the imports and the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_: f"ltree: warning: {message}\n"
    try:
        result = getattr(import_module(f"{__name__}.{options.command}"), options.command)(options)
    except (InputError, WorldError, OSError) as error:
        print(f"ltree: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    if result is not None:
        print(json.dumps(_finite(result)) if options.json else _as_lines(result))
    return 0


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {name: _finite(entry) for name, entry in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_lines(result: dict[str, Any]) -> str:
    """A line for each entry, with any `before` and `after` side by side."""
    columns = {name: result[name] for name in ("before", "after") if name in result}
    rows = [[name, value] for name, value in result.items() if name not in columns]
    if columns:
        figures = next(iter(columns.values()))
        table = [[name, *(column[name] for column in columns.values())] for name in figures]
        rows = [["", *columns], *table, [], *rows]
    width = max(len(row[0]) for row in rows if row)
    return "\n".join(
        " ".join([row[0].ljust(width + 1), *(f"{_as_text(cell):<9}" for cell in row[1:])]).rstrip()
        if row
        else ""
        for row in rows
    )


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_as_text(entry)}" for name, entry in value.items()) or "none"
    if isinstance(value, list):
        return "; ".join(map(_as_text, value)) or "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
