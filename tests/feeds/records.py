"""Records as a Kafka client would hand them over."""

import json

from deadpan.records.exchange import Record


def record(value, topic="posts", partition=3, offset=17, key=b"own-key", **fields):
    value = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return Record(offset, value, topic, partition, key, **fields)
