"""A pytest plugin for `colcon test`, which starts pytest in the system's Python.

Under colcon, it restarts pytest where the libraries are, and keeps to the tests of an installation.
"""

import os
import sys
from pathlib import Path
from typing import Any

from ltree_ros.interpreter import LIBRARIES, restart_with

TESTS = ("test/packaging/test_launch.py", "test/robot/settings", "test/tree")
# colcon sets no variable of its own, but it names the package in this option.
UNDER_COLCON = "--junit-prefix=ltree_ros" in os.environ.get("PYTEST_ADDOPTS", "").split()


def pytest_ignore_collect(collection_path: Path, config: Any) -> bool | None:
    is_kept = any(
        collection_path.is_relative_to(tests) or tests.is_relative_to(collection_path)
        for tests in map(config.rootpath.joinpath, TESTS)
    )
    return True if UNDER_COLCON and not is_kept else None


# On import, because pytest captures the output and loads conftest.py before any later hook.
if UNDER_COLCON:
    restart_with([*LIBRARIES, "hypothesis"], ["-m", "pytest", *sys.argv[1:]])
