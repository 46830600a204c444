"""Decompression with a limit. A batch that is small enough for any broker can inflate to gigabytes."""

import gzip
import io
import mmap
from typing import Any

import cramjam

from deadpan.records.post import MAX_RECORD_BYTES

MOST_INFLATED_BYTES = 64 << 20
REASON = f"it is in a compressed batch that inflates past {MOST_INFLATED_BYTES >> 20} MiB"
UNREAD = bytes(MAX_RECORD_BYTES + 1)
"""The value of each record of such a batch: refused like any other that is too large, and never written."""

_STEP_BYTES = 1 << 20


class InflationError(Exception):
    pass


def inflate_gzip(payload: bytes) -> memoryview:
    room, size = _room(), 0
    with gzip.GzipFile(fileobj=io.BytesIO(payload)) as stream:
        while count := stream.readinto(room[size : size + _STEP_BYTES]):
            size += count
        if stream.read(1):
            raise InflationError
    return room[:size]


def inflate_lz4(payload: bytes) -> memoryview:
    return _inflate(cramjam.lz4, payload)


def inflate_zstd(payload: bytes) -> memoryview:
    return _inflate(cramjam.zstd, payload)


def _inflate(codec: Any, payload: bytes) -> memoryview:
    room = _room()
    try:
        return room[: codec.decompress_into(payload, room)]
    except cramjam.DecompressionError:
        raise InflationError from None  # The broker has already checked that the batch is well formed.


def _room() -> memoryview:
    """Only the pages that are written take memory."""
    return memoryview(mmap.mmap(-1, MOST_INFLATED_BYTES, mmap.MAP_PRIVATE))
