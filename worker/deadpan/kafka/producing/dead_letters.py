"""Dead letters: how one is made from a record, and read back. The headers follow Kafka Connect's."""

from dataclasses import dataclass

import msgspec

from deadpan.records.exchange import Headers, Message, Record

PREFIX = "__deadpan.errors."
_LONGEST_REASON = 500


def dead_letter(record: Record, group: str, stage: str, reason: str) -> Message:
    """The record whole, with our headers after its own. `stage` is `read` or `write`."""
    fields = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": "" if record.timestamp is None else record.timestamp,
        "group": group,
        "stage": stage,
        "exception.message": reason[:_LONGEST_REASON],
    }
    ours: Headers = [(PREFIX + name, str(value).encode(errors="replace")) for name, value in fields.items()]
    return Message(record.key, record.value, record, [*record.headers, *ours], None, record.partition)


def pointer_to(letter: Message) -> Message:
    """Stands in for a letter that is too large. It holds nothing of the record, since any part may be the large one."""
    record = letter.origin
    position = msgspec.json.encode({"topic": record.topic, "partition": record.partition, "offset": record.offset})
    headers = [*letter.headers[len(record.headers) :], (PREFIX + "pointer", b"true")]
    return Message(None, position, record, headers, None, letter.partition)


@dataclass(frozen=True)
class Letter:
    record: Record
    """As it was in its own topic. Of a pointer's, only the position and timestamp are right."""
    group: str
    is_pointer: bool


def read_letter(stored: Record) -> Letter | None:
    """None for a record that deadpan did not write."""
    # Ours are the last: the record may have come with such headers of its own.
    starts = [index for index, (name, _) in enumerate(stored.headers) if name == PREFIX + "topic"]
    if not starts:
        return None
    try:
        ours = {name.removeprefix(PREFIX): (value or b"").decode() for name, value in stored.headers[starts[-1] :]}
        timestamp = int(ours["timestamp"]) if ours["timestamp"] else None
        topic, partition, offset = ours["topic"], int(ours["partition"]), int(ours["offset"])
        record = Record(offset, stored.value, topic, partition, stored.key, stored.headers[: starts[-1]], timestamp)
        return Letter(record, ours["group"], "pointer" in ours)
    except (KeyError, ValueError):
        return None
