"""Flags to bytes."""

from collections.abc import Callable

from deadpan.records.flag import Flag

Encode = Callable[[Flag], bytes]
