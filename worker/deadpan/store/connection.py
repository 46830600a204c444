"""What the worker and its consumers share: how Redis is reached, and how its keys are named."""

from typing import Any

from redis import Redis

from deadpan.tls import VERIFY_FLAGS


def connect(url: str, **options: Any) -> Redis:
    if url.lower().startswith("rediss://"):
        options |= {"ssl_include_verify_flags": [VERIFY_FLAGS], "ssl_exclude_verify_flags": [~VERIFY_FLAGS]}
    return Redis.from_url(url, **options)


def key_for(prefix: str, kind: str, topic: str, post_id: str) -> bytes:
    # A topic's name has no colon, so no two pairs of topic and id share a key.
    return f"{prefix}:{kind}:{topic}:{post_id}".encode("utf-8", "backslashreplace")
