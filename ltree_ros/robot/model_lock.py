"""The right to write a model file, which one process at a time can hold."""

import fcntl
import glob
from pathlib import Path
from typing import IO

from ltree_ros.errors import InputError


def lock_model(path: Path) -> IO[str]:
    """Lock `path` until the returned file is closed, or the process ends in any way."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_name(f".{path.name}.lock").open("a")
    except OSError as error:
        raise InputError(f"{path}: cannot be saved there: {error.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        lock.close()
        raise InputError(f"{path}: in use by another process; choose another model") from None
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.part"):  # left by a kill
        draft.unlink(missing_ok=True)
    return lock
