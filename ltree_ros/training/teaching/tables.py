"""Tables as streams of messages: one decision a row, one message field a column."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from ltree_ros.errors import InputError
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.topic_input import TopicInput
from ltree_ros.robot.settings import Settings

MAX_BYTES = 500 * 2**20
MOST_TITLE_LINES = 50
BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A or #DIV/0!
LIMITS = dict.fromkeys(["range_min", "min_range", "field_of_view"], 0.0)  # that need no column
LIMITS |= dict.fromkeys(["range_max", "max_range"], math.inf)


def _plain(name: str) -> str:
    """`Linear/X`, `linear_x` and `linear.x` are one name, as are `ranges[3]` and `ranges3`."""
    return re.sub(r"[\W_]+", "", name.casefold())


class Row:
    """One row, seen as a message: each attribute narrows the path until it names a column."""

    def __init__(self, columns: dict[str, Any], values: Any, path: str = "") -> None:
        self._columns, self._values, self._path = columns, values, path

    def __getattr__(self, name: str) -> Any:
        path = self._path + _plain(name)
        if path in self._columns:
            return self._values[self._columns[path]]
        if path + "." in self._columns:
            return Row(self._columns, self._values, path)
        if name in LIMITS:
            return LIMITS[name]
        raise AttributeError(name)


class Table:
    """Rows follow each other at the settings' rate. A row's reward is for its own response."""

    def __init__(self, path: Path, settings: Settings) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"over {MAX_BYTES // 2**20} MiB; record a bag instead")
        self._settings = settings
        sensors = Sensors(settings.senses, settings.response.frame).all
        self._columns = {sensor.name: sensor.columns for sensor in sensors}
        self._lines = str(from_bytes(path.read_bytes()).best() or "").lstrip("\ufeff").splitlines()
        self._first, self._header = self._find_header((*settings.response.axes, "data")[0])
        self._index = {_plain(name): column for column, name in enumerate(self._header)}
        self._layouts: dict[TopicInput, dict[str, Any]] = {}
        self._decimal_marks: set[str] = set()

    def type_of(self, topic: str) -> str | None:
        return None

    def has(self, topic_input: TopicInput, is_needed: bool) -> bool:
        layout: dict[str, Any] = {}
        for field in self._fields_of(topic_input):
            found = self._columns_of(field, topic_input)
            if found is None and is_needed:
                raise InputError(
                    f"no column '{field}'; it has {', '.join(self._header[:40]) or 'none'}"
                )
            if found is None:
                return False
            steps = re.split(r"\.(?!\d)", field.split("[")[0] if isinstance(found, list) else field)
            layout |= {_plain("".join(steps[:n])) + ".": None for n in range(1, len(steps))}
            layout[_plain("".join(steps))] = found
        self._layouts[topic_input] = layout
        return bool(layout)

    def count(self, topic_input: TopicInput) -> int:
        return len(self._lines) + 1

    def messages(self, inputs: list[TopicInput]) -> Iterator[tuple[float, TopicInput, Any]]:
        after = {"applied": 0.25, "reward": 1.0}  # in periods, from the row's stimulus
        order = sorted(
            inputs,
            key=lambda topic_input: (after.get(topic_input.name, 0), topic_input is inputs[0]),
        )
        period, index = 1 / self._settings.rate, 0
        rows = self._rows()
        if (first := next(rows, None)) is None:
            return
        for index, values in enumerate(chain([first], rows)):
            for topic_input in order:
                yield (
                    (index + after.get(topic_input.name, 0)) * period,
                    topic_input,
                    Row(self._layouts[topic_input], values),
                )
        yield (
            (index + 1) * period,
            inputs[0],
            Row(self._layouts[inputs[0]], values),
        )  # ends the last step

    def _fields_of(self, topic_input: TopicInput) -> Sequence[str]:
        if columns := self._columns.get(topic_input.name):
            return columns
        if topic_input.name in (*self._columns, "response"):
            raise InputError(f"{topic_input.name}: joints and goals can be taught only from bags")
        return {"applied": self._settings.response.axes or ("data",), "reward": ("data",)}.get(
            topic_input.name, ()
        )

    def _columns_of(self, field: str, topic_input: TopicInput) -> int | list[int] | None:
        """The field's column, or an array's columns, bare or behind the input's name or topic."""
        owner = "response" if topic_input.name == "applied" else topic_input.name
        stem = field.split("[")[0]
        names = [f"{prefix}{stem}" for prefix in (owner, topic_input.topic, "field", "", "twist")]
        for name in map(_plain, [owner, topic_input.topic] * (stem == "data") + names):
            if f"{name}0" in self._index:
                count = next(
                    n for n in range(len(self._index) + 1) if f"{name}{n}" not in self._index
                )
                return [self._unique(f"{name}{n}") for n in range(count)]
            if name in self._index and not (topic_input.name == "reward" and name == "data"):
                is_array = stem == "data" and topic_input.type.endswith("Array")
                return [self._unique(name)] if is_array else self._unique(name)
        return None

    def _unique(self, name: str) -> int:
        if (
            len(self._index) < len(self._header)
            and sum(_plain(n) == name for n in self._header) > 1
        ):
            raise InputError(f"two columns are called '{self._header[self._index[name]]}'")
        return self._index[name]

    def _find_header(self, anchor: str) -> tuple[int, list[str]]:
        """The header is the widest line that names the response; titles may precede it."""
        top = self._lines[:MOST_TITLE_LINES]
        texts = [number for number, line in enumerate(top) if line.strip()]
        named = [number for number in texts if _plain(anchor) in _plain(top[number])]
        widths = {
            number: len(re.split(r"[,;\t|]", top[number].strip(",;\t| "))) for number in texts
        }
        number = max(
            named, key=widths.__getitem__, default=next((n for n in texts if widths[n] > 1), 0)
        )
        line = "".join(top[number : number + 1]).lstrip("#% ")
        self._delimiter = max(";\t|,", key=line.count) if widths.get(number, 1) > 1 else " "
        cells = [cell.strip() for cell in next(self._split([line]), [])]
        if cells and re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cells[0], re.I):
            return number, [f"column{count + 1}" for count in range(len(cells))]
        return number + 1, cells

    def _split(self, lines: Sequence[str]) -> Any:
        return csv.reader(
            (line.strip(" ") for line in lines), delimiter=self._delimiter, skipinitialspace=True
        )

    def _rows(self) -> Iterator[Any]:
        found = [columns for layout in self._layouts.values() for columns in layout.values()]
        used = sorted(
            {int(c) for columns in found if columns is not None for c in np.ravel(columns)}
        )
        reader = self._split(self._lines[self._first :])
        try:
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if not any(cells) or COMMENT.match(cells[0]) or cells == self._header:
                    continue
                if any(cells[len(self._header) :]) or len(cells) <= used[-1]:
                    raise InputError(
                        f"it has {len(cells)} cells, under a header of {len(self._header)}"
                    )
                values = np.full(len(self._header), math.nan)
                values[used] = [self._number(cells[column], column) for column in used]
                yield values
        except (InputError, csv.Error) as error:
            raise InputError(f"line {self._first + reader.line_num}: {error}") from None

    def _number(self, cell: str, column: int) -> float:
        if cell.casefold() in BLANKS:
            return math.nan
        self._decimal_marks.update(mark for mark in ".," if mark in cell)
        if len(self._decimal_marks) > 1 or self._delimiter in self._decimal_marks:
            raise InputError(f"'{cell}' is ambiguous; use one decimal mark, and none for thousands")
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise InputError(f"'{cell}' under '{self._header[column]}' is not a number") from None
