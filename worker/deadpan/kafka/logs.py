"""One line for each event, on standard error. No post and no secret is ever among its fields."""

import logging
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import orjson
from aiokafka.errors import KafkaError

from deadpan.errors import DeadpanError

REPEAT_SECONDS = 30

_log = logging.getLogger("deadpan")
_TRIES = ("Unable connect", "Got error produce response")


def debug(event: str, **fields: Any) -> None:
    _log.debug(event, extra={"fields": fields})


def info(event: str, **fields: Any) -> None:
    _log.info(event, extra={"fields": fields})


def warning(event: str, **fields: Any) -> None:
    """The same event is logged at most once in `REPEAT_SECONDS`."""
    _log.warning(event, extra={"fields": fields})


def error(event: str, failure: BaseException) -> None:
    _log.error(event, extra={"fields": _describe(failure)})


def _describe(failure: BaseException) -> dict[str, Any]:
    if isinstance(failure, DeadpanError | KafkaError | OSError):
        return {"cause": str(failure)}
    # The message of any other exception may quote a post.
    frames = traceback.extract_tb(failure.__traceback__)
    return {"cause": type(failure).__name__, "stack": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}


def silence() -> None:
    """For start-up and short commands, whose failures are one line of our own."""
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)


def configure(level: str, style: str, on_kafka_retry: Callable[[], None]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style))
    handler.addFilter(_Repeats(on_kafka_retry))
    handler.setLevel(level.upper())
    # Libraries stay at WARNING whatever our level: aiokafka's debug lines hold whole records and SASL exchanges.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _log.setLevel(level.upper())
    for name in ("faust", "mode"):  # They repeat our failures, with the exception's message.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    fetcher = logging.getLogger("aiokafka.consumer.fetcher")
    fetcher.setLevel(logging.INFO)
    fetcher.addFilter(_raise_expired_offsets)


def _raise_expired_offsets(record: logging.LogRecord) -> bool:
    """Records that retention removed before we read them deserve more than aiokafka's INFO."""
    if "is out of range" in str(record.msg):
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return record.levelno >= logging.WARNING


class _Repeats(logging.Filter):
    """In an outage aiokafka complains many times a second."""

    def __init__(self, on_kafka_retry: Callable[[], None]) -> None:
        super().__init__()
        self._on_kafka_retry = on_kafka_retry
        self._last: dict[tuple[str, int, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        is_ours = hasattr(record, "fields")
        if is_ours and record.levelno != logging.WARNING:
            return True
        if str(record.msg).endswith("because it is rebalancing"):  # Routine, and we log it ourselves.
            return False
        if str(record.msg).startswith(_TRIES):
            self._on_kafka_retry()
        site, now = (record.pathname, record.lineno, record.msg if is_ours else ""), time.monotonic()
        if site in self._last and now - self._last[site] < REPEAT_SECONDS:
            return False
        self._last[site] = now
        return True


class _Formatter(logging.Formatter):
    def __init__(self, style: str) -> None:
        super().__init__()
        self._is_json = style == "json"

    def format(self, record: logging.LogRecord) -> str:
        event, fields = record.msg, getattr(record, "fields", None)
        if fields is None:
            # asyncio's messages go on to quote a task or future, with its result.
            event, fields = "library", {"logger": record.name, "message": record.getMessage().partition("\n")[0]}
            if record.exc_info and record.exc_info[1]:
                fields |= _describe(record.exc_info[1])
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level = record.levelname.lower()
        if self._is_json:
            return orjson.dumps({"time": moment, "level": level, "event": event, **fields}).decode()
        return " ".join([moment, level, event, *(f"{k}={orjson.dumps(v).decode()}" for k, v in fields.items())])
