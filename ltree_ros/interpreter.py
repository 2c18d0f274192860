"""Finding the Python that has the libraries, with the standard library alone.

ROS from apt starts `ros2`, `colcon` and the scripts that colcon writes in the system's Python,
whichever virtual environment is active.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from ltree_ros.errors import InputError

# pydantic_core tells pydantic 2 from the version 1 that Ubuntu ships.
LIBRARIES = ("ltree_ros", "numba", "pydantic_core", "ruamel")
# With `-c`, a checkout in the current folder would hide the installed package.
SAFE_PATH = "import sys; sys.path = list(filter(None, sys.path))"
_PROBE = "from importlib.util import find_spec; sys.exit(not all(map(find_spec, sys.argv[1:])))"


def default_venv() -> Path:
    return Path(os.environ.get("LTREE_VENV") or "~/ltree_venv").expanduser().absolute()


def find_python(modules: Sequence[str] = LIBRARIES) -> str:
    """The first with `modules`: our own environment, the active one, the default, the system."""
    has_them = all(map(find_spec, modules))
    if has_them and sys.prefix != sys.base_prefix:
        return sys.executable
    for venv in filter(None, (os.environ.get("VIRTUAL_ENV"), str(default_venv()))):
        python = Path(venv, "bin", "python")
        if Path(venv, "pyvenv.cfg").is_file() and python.is_file():
            probe = [str(python), "-c", f"{SAFE_PATH}; {_PROBE}", *modules]
            if subprocess.run(probe, capture_output=True).returncode == 0:
                return str(python)
    if has_them:
        return sys.executable
    raise InputError(
        f"the Python libraries are missing from {default_venv()} and from {sys.executable}: "
        "run `ros2 run ltree_ros make_venv`, or set LTREE_VENV to an environment that has them"
    )


def restart_with(modules: Sequence[str], arguments: Sequence[str]) -> None:
    """Unless this is the right Python, become that one, so that signals still reach the program."""
    try:
        python = find_python(modules)
    except InputError as error:
        print(f"ltree: error: {error}", file=sys.stderr)
        sys.exit(2)
    if python != sys.executable:
        os.execv(python, [python, *arguments])


def main(*command: str) -> int:
    """`ltree COMMAND`, with the running script's arguments."""
    restart_with(LIBRARIES, sys.argv)
    from ltree_ros import cli

    return cli.main([*command, *sys.argv[1:]])
