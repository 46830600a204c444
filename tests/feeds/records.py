"""Records as a Kafka client would hand them over."""

import json
from typing import NamedTuple


class Record(NamedTuple):
    value: bytes | None
    topic: str = "posts"
    partition: int = 3
    offset: int = 17
    key: bytes | None = b"own-key"


def record(value, **fields):
    return Record(value if value is None or isinstance(value, bytes) else json.dumps(value).encode(), **fields)
