"""Decompression with a limit. A batch that is small enough for any broker can inflate to gigabytes."""

import gzip
import io
import mmap
from typing import Any
from weakref import WeakKeyDictionary

import cramjam

from deadpan.records.post import MAX_RECORD_BYTES

MOST_BATCH_BYTES = 64 << 20
REASON = f"it is in a compressed batch that inflates past {MOST_BATCH_BYTES >> 20} MiB"
UNREAD = bytes(MAX_RECORD_BYTES + 1)
"""The value of each record of such a batch: refused like any other that is too large, and never written."""

_STEP_BYTES = 1 << 20
_sizes: WeakKeyDictionary[Any, int] = WeakKeyDictionary()


class TooLargeError(Exception):
    pass


def bytes_held() -> int:
    """The size of the decompressed batches that are still being read."""
    return sum(_sizes.values())


def decompress_gzip(payload: bytes) -> memoryview:
    room, size = _room(), 0
    with gzip.GzipFile(fileobj=io.BytesIO(payload)) as stream:
        while count := stream.readinto(room[size : size + _STEP_BYTES]):
            size += count
        if stream.read(1):
            raise TooLargeError
    return _counted(room[:size])


def decompress_lz4(payload: bytes) -> memoryview:
    return _decompress(cramjam.lz4, payload)


def decompress_zstd(payload: bytes) -> memoryview:
    return _decompress(cramjam.zstd, payload)


def _decompress(codec: Any, payload: bytes) -> memoryview:
    room = _room()
    try:
        return _counted(room[: codec.decompress_into(payload, room)])
    except cramjam.DecompressionError:
        raise TooLargeError from None  # The broker has already checked that the batch is well formed.


def _counted(batch: memoryview) -> memoryview:
    _sizes[batch.obj] = len(batch)
    return batch


def _room() -> memoryview:
    """Only the pages that are written take memory."""
    return memoryview(mmap.mmap(-1, MOST_BATCH_BYTES, mmap.MAP_PRIVATE))
