"""Paths into a decoded record, such as `message.parts[0].body` or `meta["user.lang"]`."""

import re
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
