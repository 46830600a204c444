"""Flags and recent text in Redis."""

from deadpan.store.flags import FlagStore

__all__ = ["FlagStore"]
