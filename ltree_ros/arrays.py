"""Array types, and the check that every array from a user passes before it meets a kernel."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ltree_ros.errors import InputError

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:  # NumPy 1.21 cannot subscript it
    Array = np.ndarray

Single = np.float32  # the critic's precision, in which matrix products are twice as quick


def as_columns(rows: Array) -> Array:
    """The critic's batches hold one example a column, so that inner loops run over the batch."""
    return np.ascontiguousarray(rows.T, Single)


def as_floats(values: ArrayLike, name: str) -> Array:
    """A fresh, contiguous float64 copy: the only kind of array that the kernels are warm for."""
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: not an array of numbers ({error})") from None


def as_vector(values: ArrayLike, name: str, size: int) -> Array:
    vector = as_floats(values, name).ravel()
    if len(vector) != size:
        raise InputError(f"{name}: expected {size} numbers, got {len(vector)}")
    return vector


def as_rows(values: ArrayLike, name: str, width: int | None = None) -> Array:
    """One item a row. A flat array is a column, unless `width` says that it is one row."""
    rows = as_floats(values, name)
    if rows.ndim < 2:
        rows = rows.reshape((-1, 1) if width in (None, 1) else (1, -1))
    if rows.ndim > 2 or width not in (None, rows.shape[1]):
        expected = "a table" if width is None else f"rows of {width} numbers"
        raise InputError(f"{name}: expected {expected}, got shape {np.shape(values)}")
    return rows


def require_finite(values: Array, name: str, missing_allowed: bool = False) -> None:
    bad = np.isinf(values) if missing_allowed else ~np.isfinite(values)
    if bad.any():
        where = ", ".join(str(index) for index in np.argwhere(bad)[0])
        raise InputError(f"{name}[{where}] is {values[bad][0]}; it must be finite")
