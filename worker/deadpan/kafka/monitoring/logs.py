"""One line for each event, on standard error. No post and no secret is ever among its fields."""

import logging
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from aiokafka.errors import KafkaError

from deadpan.errors import DeadpanError

REPEAT_SECONDS = 30

_log = logging.getLogger("deadpan")


def debug(event: str, **fields: Any) -> None:
    _log.debug(event, extra={"fields": fields})


def info(event: str, **fields: Any) -> None:
    _log.info(event, extra={"fields": fields})


def warning(event: str, **fields: Any) -> None:
    """The same event, of the same topic, is logged at most once in `REPEAT_SECONDS`."""
    _log.warning(event, extra={"fields": fields})


def change(event: str, **fields: Any) -> None:
    """A warning that is never held back, since the event that undoes it would then be the last word."""
    _log.warning(event, extra={"fields": fields, "is_change": True})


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


def configure(level: str, style: str, is_stalled: Callable[[], bool]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style))
    handler.addFilter(_Noise(logging.getLevelNamesMapping()[level.upper()], is_stalled))
    # Libraries stay at WARNING whatever our level: aiokafka's debug lines hold whole records and SASL exchanges.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _log.setLevel(level.upper())
    for name in ("faust", "mode"):  # They repeat our failures, with the exception's message.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    logging.getLogger("aiokafka.consumer.fetcher").setLevel(logging.INFO)


class _Noise(logging.Filter):
    """aiokafka logs as errors what it then gets over by itself, and in an outage many times a second."""

    def __init__(self, level: int, is_stalled: Callable[[], bool]) -> None:
        super().__init__()
        self._level, self._is_stalled = level, is_stalled
        self._last: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("aiokafka"):
            # Records that retention removed before we read them deserve more than aiokafka's INFO.
            matters = "is out of range" in str(record.msg) or (record.levelno > logging.INFO and self._is_stalled())
            record.levelno = logging.WARNING if matters else logging.DEBUG
            record.levelname = logging.getLevelName(record.levelno)
        if record.levelno < self._level:
            return False
        fields = getattr(record, "fields", None)
        if hasattr(record, "is_change") or (fields is not None and record.levelno != logging.WARNING):
            return True
        site = (record.pathname, record.lineno, record.levelno) if fields is None else (record.msg, fields.get("topic"))
        if site in self._last and time.monotonic() - self._last[site] < REPEAT_SECONDS:
            return False
        self._last[site] = time.monotonic()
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
            return _json({"time": moment, "level": level, "event": event, **fields})
        return " ".join([moment, level, event, *(f"{name}={_json(value)}" for name, value in fields.items())])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
