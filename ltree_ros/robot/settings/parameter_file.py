"""ROS 2 parameter files, read alike by the nodes and the commands.

The YAML is rcl_yaml_param_parser's: libyaml's syntax, with rcl's own types for values. More is
taken here: aliases, mixed and nested lists, and `null` for an unset value. `y`, `n` and the words
in a list stay text, because they name fields; a switch takes them too.
"""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ltree_ros.errors import InputError
from ltree_ros.robot.settings import Settings

MAX_BYTES = 200_000
MAX_DEPTH = 12
MAX_ENTRIES = 10_000
BLANK = "FILL_IN"  # what `ltree init` writes for a value that only the user knows
RCLPY_PARAMETERS = ("start_type_description_service", "qos_overrides")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NO_SECTION = "no `ros__parameters`; put the settings under `/**:` and that key"
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}

Sections = dict[str, dict[str, Any]]  # dotted parameters, under each node name or pattern


def load_settings(
    files: Iterable[str | Path],
    overrides: Mapping[str, Any] | None = None,
    node: str = "/controller",
) -> Settings:
    """The settings that `files` give the node of this full name.

    Later files win, and `overrides` win over all. In rcl, an earlier file's section for the node
    can beat both, which would let a file undo `autostart:=false`.
    """
    paths = [Path(os.path.expanduser(file)) for file in files]
    read = [(path, _read_sections(path)) for path in paths]
    is_described = any("stimuli" in (_select(sections, node) or ()) for _, sections in read)
    flat: dict[str, Any] = {}
    for path, sections in read:
        if is_described and _select(sections, node) is None:
            warnings.warn(f"{path}: skipped, as it has no section for {node}", stacklevel=1)
        else:
            flat |= _require(sections, node, path)
    for name, value in (overrides or {}).items():
        target, _, setting = name.rpartition(":")  # as in `-p controller:rate:=5`
        if not target or _select({f"/{target.strip('/')}": {}}, node) is not None:
            flat |= _settings_only({setting: value})
    try:
        if blanks := [name for name, value in flat.items() if is_blank(value)]:
            raise InputError(f"replace {BLANK} with your robot's value in {', '.join(blanks)}")
        return Settings.from_parameters(nest(flat))
    except InputError as error:
        raise InputError(f"{paths[0]}: {error}" if paths else str(error)) from None


def read_parameters(path: Path, node: str = "/controller") -> dict[str, Any]:
    """The file's parameters for one node, unchecked, under dotted names."""
    return _require(_read_sections(path), node, path)


def is_blank(value: Any) -> bool:
    return BLANK in (value if isinstance(value, list) else [value])


def parse_assignment(text: str) -> tuple[str, Any]:
    """A `name:=value` from the command line."""
    name, separator, value = text.partition("=")
    if not separator:
        raise InputError(f"'{text}': expected NAME:=VALUE")
    return name.removesuffix(":"), _parse(value, text)


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Groups from dotted names. ROS has no unset value, so `''` stands for one."""
    nested: dict[str, Any] = {}
    for dotted, value in flat.items():
        if value is None or (isinstance(value, str) and not value):
            continue
        *groups, name = dotted.split(".")
        place = nested
        for group in groups:
            place = place.setdefault(group, {})
            if not isinstance(place, dict):
                raise InputError(f"{dotted}: '{group}' is a value, not a group")
        place[name] = value
    return nested


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        dotted = f"{prefix}{name}"
        flat |= flatten(value, f"{dotted}.") if isinstance(value, Mapping) else {dotted: value}
    return flat


def _read_sections(path: Path) -> Sections:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES:,} bytes, so not a settings file")
    document = _parse(text, path)
    sections: Sections = {}
    for name, parameters in _sections(document, ""):
        sections.setdefault(name, {}).update(_settings_only(flatten(parameters)))
    if document and not sections:
        raise InputError(f"{path}: {_NO_SECTION}")
    return sections


def _sections(document: Any, name: str) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if not isinstance(document, dict):
        return
    for key, value in document.items():
        if key == "ros__parameters" and isinstance(value, dict):
            yield name or "/**", value
        elif key != "ros__parameters" and "ros__parameters" in document:
            raise InputError(f"{key}: stands beside `ros__parameters`; indent it under that key")
        else:
            yield from _sections(value, f"{name}/{key.strip('/')}".rstrip("/"))


def _settings_only(flat: dict[str, Any]) -> dict[str, Any]:
    return {name: flat[name] for name in flat if name.split(".")[0] not in RCLPY_PARAMETERS}


def _matches(pattern: str, node: str) -> bool:
    """As in rclpy, `*` is one part of a name, and `**` is any number of parts."""
    parts = (
        r"(/\w+)*" if part == "**" else "/" + re.escape(part).replace(r"\*", r"\w*")
        for part in pattern.split("/")[1:]
    )
    return re.fullmatch("".join(parts), node) is not None


def _select(sections: Sections, node: str) -> dict[str, Any] | None:
    """The sections for the node, merged in the file's order, or None if there is none."""
    ours = [name for name in sections if _matches(name, node)]
    if node not in ours:  # unlike in ROS, a bare node name then holds in any namespace
        ours = [name for name in sections if name in ours or node.endswith(name)]
    return {key: value for name in ours for key, value in sections[name].items()} if ours else None


def _require(sections: Sections, node: str, path: Path) -> dict[str, Any]:
    if (selected := _select(sections, node)) is not None:
        return selected
    if not sections:
        raise InputError(f"{path}: {_NO_SECTION}")
    if len(sections) > 1:
        raise InputError(f"{path}: none of {', '.join(sections)} is for the node {node}")
    return next(iter(sections.values()))  # unlike in ROS, a lone section holds for any node


def _parse(text: str | bytes, source: str | Path) -> Any:
    """Several documents are read as one, and so are groups of the same name."""
    try:
        return _Reader(yaml.parse(text, _LOADER)).read()
    except (yaml.YAMLError, UnicodeError) as error:
        cause = getattr(error, "problem", None) or " ".join(str(error).split())
        mark = getattr(error, "problem_mark", None)
        line = f"line {mark.line + 1}: " if mark else ""
        raise InputError(f"{source}: {line}not valid YAML: {cause}{_hint(text)}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _hint(text: str | bytes) -> str:
    """The parser does not name the characters that an editor does not show."""
    lines = (text.decode(errors="replace") if isinstance(text, bytes) else text).splitlines()
    for number, line in enumerate(lines, 1):
        if found := re.match(r" *(\t)|[^#]*\xa0", line):
            return (
                f"; use spaces for the {'tab' if found[1] else 'no-break space'} in line {number}"
            )
    return ""


class _Reader:
    """Builds values from events, because a loader has lost their style and any repeated key."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}  # each value, with its count of entries
        self._entries = 0

    def read(self) -> Any:
        whole = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                document = self._value(next(self._events), 0)
                if document is not None:
                    whole = document if whole is None else _merge(whole, document, "---", event)
        return whole

    def _value(self, event: Any, depth: int, in_list: bool = False) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _mistake(event, f"the alias *{event.anchor} names nothing before it")
            value, entries = self._anchors[event.anchor]
            self._count(entries, depth)
            return value
        before = self._entries
        self._count(1, depth)
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style in ("'", '"') or event.tag == "tag:yaml.org,2002:str"
            value = event.value if is_text else _scalar(event.value, in_list)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1, in_list=True) for item in self._children()]
        else:
            value = self._group(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._entries - before
        return value

    def _group(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise _mistake(key, "a name must be plain text")
            name, value = key.value, self._value(next(self._events), depth + 1)
            bases = value if isinstance(value, list) else [value]
            if name == "<<" and all(isinstance(base, dict) for base in bases):
                for base in bases:
                    inherited = base | inherited
            else:
                own[name] = _merge(own[name], value, name, key) if name in own else value
        return inherited | own

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, entries: int, depth: int) -> None:
        """Aliases can make a short file stand for an endless one."""
        self._entries += entries
        if self._entries > MAX_ENTRIES or depth > MAX_DEPTH:
            raise InputError("too many settings, or nested too deeply")


def _scalar(text: str, in_list: bool) -> Any:
    words = _WORDS if in_list else _WORDS | _SWITCHES
    if text.lower() in words and text in (text.lower(), text.title(), text.upper()):
        return words[text.lower()]
    with suppress(ValueError):
        if re.fullmatch(r"[-+]?0[0-7]+", text):
            return int(text, 8)
        return int(text, 0)
    with suppress(ValueError):
        return float(re.sub(r"(?i)^([-+]?)\.(?=inf|nan)", r"\1", text))
    with suppress(ValueError, OverflowError):
        if re.match(r"[-+]?0[xX]", text):
            return float.fromhex(text)
    return text


def _merge(first: Any, second: Any, name: str, event: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        both = [key for key in first if key in second]
        return first | second | {key: _merge(first[key], second[key], key, event) for key in both}
    if first != second:  # rcl takes the last, but the first may be the one that was edited
        raise _mistake(event, f"duplicate key '{name}' has two values; remove one")
    return second


def _mistake(event: Any, cause: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1}: {cause}")
