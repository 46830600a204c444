"""One topic's values in the Confluent wire format, as JSON. The registry is asked for each schema once."""

import time
from uuid import UUID

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import TOO_DEEP, WIRE_PREFIX_BYTES
from deadpan.registry.client import Registry, SchemaId
from deadpan.registry.decoders import Decoder, make_decoder

_REFUSAL_SECONDS = 30
_LARGEST_ID = 2**31 - 1


class ValueDecoder:
    """A topic has its own, because two contexts of one registry give the same id to different schemas."""

    def __init__(self, registry: Registry, topic: str) -> None:
        self._registry = registry
        self._subject = f"{topic}-value"
        self._decoders: dict[bytes, Decoder] = {}
        # Remembered for a while, so that a run of such records does not cost a request each.
        self._refusals: dict[bytes, str] = {}
        self._refusals_expire = 0.0

    def to_json(self, value: bytes) -> bytes:
        """The value opens with a whole prefix."""
        prefix = value[: WIRE_PREFIX_BYTES[value[:1]]]
        decode = self._decoders.get(prefix) or self._load(prefix)
        try:
            return decode(value[len(prefix) :])
        except RecursionError:
            raise BadRecordError(TOO_DEEP) from None
        except Exception as error:  # The decoders name no error for damaged input, and their messages quote it.
            cause = type(error).__name__
            raise BadRecordError(f"the value does not match schema {_schema_id(prefix)} ({cause})") from None

    def _load(self, prefix: bytes) -> Decoder:
        schema_id = _schema_id(prefix)
        if isinstance(schema_id, int) and schema_id > _LARGEST_ID:
            raise BadRecordError(f"not JSON, and no schema can have the id {schema_id}")
        if time.monotonic() > self._refusals_expire:
            self._refusals.clear()
            self._refusals_expire = time.monotonic() + _REFUSAL_SECONDS
        if (refusal := self._refusals.get(prefix)) is None:
            try:
                self._decoders[prefix] = make_decoder(schema_id, self._registry.fetch(schema_id, self._subject))
                return self._decoders[prefix]
            except BadRecordError as error:
                self._refusals[prefix] = refusal = str(error)
        raise BadRecordError(refusal)


def _schema_id(prefix: bytes) -> SchemaId:
    return UUID(bytes=prefix[1:]) if prefix[0] else int.from_bytes(prefix[1:])
