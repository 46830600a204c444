"""Paths into a decoded record, such as `message.parts[0].body` or `meta["user.lang"]`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

Steps = tuple[str, ...]

_STEP = re.compile(r"""\.([^.\[\]]+)|\[(\d+)\]|\["(.*?)"\]|\['(.*?)'\]""", re.DOTALL)


def parse_path(path: str) -> Steps:
    rest = path[1:] if path == "$" or path.startswith(("$.", "$[")) else path if path[:1] == "[" else f".{path}"
    if _STEP.sub("", rest):
        raise ValueError("should be a path, such as message.body or parts[0].text")
    return tuple("".join(groups) for groups in _STEP.findall(rest))


def path_to(name: str) -> str:
    """The path to a top-level field, whatever its name holds."""
    return f'["{name}"]'


def follow(node: Any, steps: Steps) -> Any:
    """The value at the end of the path, or None if the record has none there."""
    for step in steps:
        if type(node) is dict:
            node = node.get(step)
        elif type(node) is list and step.isdecimal() and int(step) < len(node):
            node = node[int(step)]
        else:
            return None
    return node


def parse_paths(paths: Iterable[str]) -> list[Steps]:
    """Tables flatten `a.b` into one name, so a path may also be that."""
    parsed = []
    for path in paths:
        parsed.append(steps := parse_path(path))
        if len(steps) > 1:
            parsed.append((path,))
    return parsed


def first_value(nodes: Iterable[Any], paths: Sequence[Steps]) -> Any:
    for node in nodes:
        for steps in paths:
            if (value := follow(node, steps)) not in (None, ""):
                return value
    return None


def ends_in_null(node: Any, steps: Steps) -> bool:
    """Whether the field is there, with no value."""
    holder = follow(node, steps[:-1])
    return bool(steps) and type(holder) is dict and holder.get(steps[-1], ...) is None
