"""The settings that suit each topic that the worker writes, and what is amiss in one that exists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from deadpan.records.post import MAX_RECORD_BYTES

HEADROOM_BYTES = 64 << 10
HOUR_MS = 3600 * 1000
DAY_MS = 24 * HOUR_MS
WEEK_MS = 7 * DAY_MS
REVIEW_MS = 3 * DAY_MS
FOREVER = -1

Config = Mapping[str, str]
"""Empty where the broker will not say."""
Role = Literal["flags", "enriched", "dead letters", "review"]

_COMPACTION = (
    "cleanup.policy",
    "retention.ms",
    "delete.retention.ms",
    "min.compaction.lag.ms",
    "max.compaction.lag.ms",
)
_LEAST_NEEDED_FIRST = (
    *("max.message.bytes", "segment.ms", "max.compaction.lag.ms", "min.compaction.lag.ms", "delete.retention.ms"),
    *("retention.bytes", "message.timestamp.type", "retention.ms", "cleanup.policy"),
)


def is_compacted(config: Config) -> bool:
    return "compact" in config.get("cleanup.policy", "")


def _retention(config: Config) -> int:
    return int(config.get("retention.ms", FOREVER)) if "delete" in config.get("cleanup.policy", "") else FOREVER


def config_for(role: Role, inputs: Sequence[Config], is_shared: bool) -> Config:
    retentions = [_retention(config) for config in inputs]
    largest = max(MAX_RECORD_BYTES, *(int(config.get("max.message.bytes", 0)) for config in inputs))
    config: dict[str, str | int] = {
        "cleanup.policy": "delete",
        "retention.ms": FOREVER if min(retentions) < 0 else max(retentions),
        "retention.bytes": FOREVER,
        "max.message.bytes": min(largest + HEADROOM_BYTES, 2**31 - 1),
        "message.timestamp.type": "CreateTime",
    }
    # Retention removes whole segments, so one that stayed open for the default week would outlive it by as much.
    bounded = {"retention.ms": max(WEEK_MS, *retentions), "segment.ms": DAY_MS}
    if role == "review":
        config |= {"retention.ms": REVIEW_MS, "segment.ms": 6 * HOUR_MS}
    elif role == "dead letters":
        config |= bounded
    elif role == "enriched" and not is_shared and is_compacted(inputs[0]):
        config |= {name: inputs[0][name] for name in _COMPACTION if name in inputs[0]}
    elif role == "enriched" and any(map(is_compacted, inputs)):
        # Compaction would let one input's record erase another's with the same key. And a compacted input's records
        # may be years old, so by their own timestamps they would expire on arrival.
        config |= bounded | {"message.timestamp.type": "LogAppendTime"}
    return {name: str(value) for name, value in config.items()}


def fallbacks(config: Config) -> Iterator[Config]:
    """The config, then ever less of it, for a managed service that caps or forbids a setting."""
    names = [name for name in _LEAST_NEEDED_FIRST if name in config]
    singly, together = [[name] for name in names], [names[:count] for count in range(2, len(names) + 1)]
    for dropped in ([], *singly, *together):
        yield {name: value for name, value in config.items() if name not in dropped}


def concern(role: Role, config: Config, inputs: Sequence[Config], is_shared: bool) -> str | None:
    """What an operator should know of an existing topic: it may lose records, or keep text for too long."""
    if role == "dead letters" and not config:
        return "cannot tell whether it is compacted, which would drop dead letters; grant DESCRIBE_CONFIGS on it"
    if not config or role == "flags":
        return None
    if role != "enriched":
        return "it keeps posts' text for ever; set its retention.ms" if _retention(config) < 0 else None
    if is_compacted(config):
        shared = "it is compacted, so one input's record erases another's with the same key; give each its own output"
        return shared if is_shared else None
    if any(map(is_compacted, inputs)):
        return "a tombstone cannot erase the enriched copy; give each compacted input a compacted output of its own"
    if _retention(config) < 0 and not all(inputs):
        return "it keeps posts' text for ever, and its inputs may not; grant DESCRIBE_CONFIGS on them, or set retention"
    return None
