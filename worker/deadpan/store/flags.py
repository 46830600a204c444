"""The client with which consumers look flags up."""

from collections.abc import Iterable
from typing import Self

import msgspec
from redis import Redis

from deadpan.records.flag import Flag
from deadpan.records.post import Id, id_text
from deadpan.store.connection import connect, key_for

_decode_flag = msgspec.json.Decoder(Flag).decode


class FlagStore:
    def __init__(self, redis: str | Redis, prefix: str = "deadpan") -> None:
        """`redis` is a URL or your own client, and `prefix` is the worker's `--redis-prefix`."""
        self._owns_client = isinstance(redis, str)
        self._redis = connect(redis, socket_timeout=5) if isinstance(redis, str) else redis
        self._prefix = prefix

    def get(self, topic: str, post_id: Id | bytes) -> Flag | None:
        return self.get_many(topic, [post_id])[0]

    def get_many(self, topic: str, post_ids: Iterable[Id | bytes]) -> list[Flag | None]:
        """The flags of posts from this input topic, in order and in one round trip. None where there is none."""
        if isinstance(post_ids, str | bytes):
            raise TypeError("get_many takes a list of ids; for one id, call get")
        ids = (post_id.decode() if isinstance(post_id, bytes) else id_text(post_id) for post_id in post_ids)
        keys = [key_for(self._prefix, "flag", topic, post_id or "") for post_id in ids]
        return [_decode_flag(value) if value else None for value in self._redis.mget(keys)] if keys else []

    def close(self) -> None:
        if self._owns_client:
            self._redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
