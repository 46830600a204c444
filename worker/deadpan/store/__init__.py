"""Flags and recent text in Redis."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deadpan.store.flags import FlagStore

__all__ = ["FlagStore"]


def __getattr__(name: str) -> Any:
    # Every command reads this folder's settings, and few need Redis's client.
    if name == "FlagStore":
        from deadpan.store.flags import FlagStore

        return FlagStore
    raise AttributeError(f"module 'deadpan.store' has no attribute {name!r}")
