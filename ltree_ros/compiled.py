"""How this package compiles its numba kernels.

A kernel calls only kernels of its own file, because numba's cache misses edits in other files.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

from ltree_ros.arrays import Array

try:
    import numba
except AttributeError as error:
    raise ImportError(
        f"numba cannot be imported ({error}). An old `coverage` package causes this: "
        "run `pip install --upgrade coverage`."
    ) from error

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise. Full fastmath would also break isnan.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, cached on disk where a folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread. On matrices this small, more would only spin."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    import_module("scipy.linalg.cython_blas")  # what the kernels' products call
    return ThreadpoolController()


@kernel
def total(table: Array) -> float:
    """A sum without NumPy's overhead: the quickest way to learn that all of a table is finite."""
    result = 0.0
    for value in table.ravel():
        result += value
    return result
