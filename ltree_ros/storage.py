"""The model file: a NumPy archive of flat arrays and one JSON header. No pickle."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_args, get_type_hints
from uuid import uuid4

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError

VERSION = 2
MAX_BYTES = 4 * 2**30


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_model(
    path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    text = json.dumps({"format": f"ltree_ros {kind}", "version": VERSION, **header})
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def reading_model(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """The header and the arrays. Any damage met inside the block becomes an InputError."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to over {MAX_BYTES // 2**30} GiB")
            header = json.loads(archive["header"].tobytes())
            if header["format"] != f"ltree_ros {kind}":
                raise ValueError(f"it says that it is: {header['format']}")
            if header["version"] not in range(1, VERSION + 1):
                raise InputError(
                    f"model format {header['version']} is not one that this release reads "
                    f"(up to {VERSION}); upgrade ltree_ros"
                )
            yield header, dict(archive)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (
        *(ValueError, LookupError, TypeError, EOFError, RuntimeError, MemoryError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(f"{path}: not an ltree_ros {kind}, or a damaged one ({error})") from None


def to_arrays(value: Any, name: str) -> dict[str, Any]:
    """The arrays and numbers in nested dataclasses and named tuples, under dotted names."""
    parts = _part_names(type(value))
    if not parts:
        return {} if value is None else {name: value}
    return {
        k: v for part in parts for k, v in to_arrays(getattr(value, part), f"{name}.{part}").items()
    }


def from_arrays(kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    """The inverse of `to_arrays`, guided by the type annotations."""
    if type(None) in get_args(kind):
        if not any(key == name or key.startswith(f"{name}.") for key in arrays):
            return None
        kind = get_args(kind)[0]
    if parts := _part_names(kind):
        kinds = get_type_hints(kind)
        return kind(*(from_arrays(kinds[part], f"{name}.{part}", arrays) for part in parts))
    return kind(arrays[name]) if kind in (int, float, bool) else np.ascontiguousarray(arrays[name])


def _part_names(kind: Any) -> tuple[str, ...]:
    if is_dataclass(kind):
        return tuple(field.name for field in fields(kind))
    return tuple(getattr(kind, "_fields", ()))
