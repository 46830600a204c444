"""The worker's use of Redis, on a thread of its own so that Redis can never hold up the stream."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from deadpan.errors import DeadpanError
from deadpan.store.connection import connect
from deadpan.store.settings import RedisSettings

Entry = tuple[bytes, bytes, bytes, bytes]
"""A key, its position's key, a value and its record's position, as `put_latest.lua` takes them. No value erases."""

_PUT_LATEST = files(__package__).joinpath("put_latest.lua").read_text(encoding="utf-8")
_ENTRIES_PER_SCRIPT = 500  # Redis serves nobody else while a script runs.
_TIMEOUT_SECONDS = 2.0
_RETRY_SECONDS = 0.5
_STEADY_SECONDS = 3.0
_MAX_QUEUED_BYTES = 16 << 20
_MAX_OWED = 100_000
_LONGEST_WAIT_SECONDS = 0.5
_WAITING_SHARE = 0.25
_SCRIPT_RETRY_SECONDS = 60
# A server that has no EVAL, and Redis 6's, 7.0's and 7.2's words for a command or key that a script may not use.
_is_script_denial = re.compile("unknown command|user executing the script|ACL failure in script").search
_NO_SCRIPTS = (
    "Redis refuses our script (%s), so a replayed record can replace a later flag or bring back deleted text;"
    " let its user run EVAL, GET, MGET, SET and DEL on all of the prefix's keys"
)

log = logging.getLogger(__name__)


class _Write(NamedTuple):
    entries: Sequence[Entry]
    seconds: int


class _LookUp(NamedTuple):
    keys: Sequence[bytes]
    answer: SimpleQueue[list[bytes | None] | None]


class Writer:
    """Requests run in the order made, so a look-up sees every write before it. Each fails or succeeds alone."""

    def __init__(self, settings: RedisSettings) -> None:
        self._redis = _connect(settings)
        self._erasure_seconds = max(settings.redis_ttl, settings.redis_parent_ttl)
        self.written = 0
        self.write_misses = 0
        self._changed = threading.Condition()
        self._queue: list[_Write | _LookUp] = []
        self._queued_bytes = 0
        # Erasures to make once Redis takes them: deleted text, and whatever a missed write should have replaced.
        self._owed: dict[bytes, Entry] = {}
        self._overdue: _LookUp | None = None
        self._scripts_from = 0.0
        self._is_down = False
        self._is_closing = False
        self._health = _Health()
        self._allowance, self._allowance_at = _LONGEST_WAIT_SECONDS, time.monotonic()
        self._thread = threading.Thread(target=self._run, name="redis", daemon=True)
        self._thread.start()

    def check(self) -> None:
        try:
            self._put_latest(self._redis, _Write([], 1))
        except RedisError as error:
            advice = "check --redis, its password, and that its user may run EVAL"
            raise DeadpanError(f"cannot use Redis ({_cause(error)}); {advice}") from None

    def write(self, entries: Sequence[Entry], seconds: int) -> None:
        for start in range(0, len(entries), _ENTRIES_PER_SCRIPT):
            some = entries[start : start + _ENTRIES_PER_SCRIPT]
            size = sum([3 * len(key) + len(value) for key, _, value, _ in some])
            with self._changed:
                if self._queued_bytes > _MAX_QUEUED_BYTES:
                    self._miss(some)
                else:
                    self._queued_bytes += size
                    self._queue.append(_Write(some, seconds))
                    self._changed.notify()

    def look_up(self, keys: Sequence[bytes]) -> list[bytes | None] | None:
        """The keys' values, or None if Redis is down or waiting for it has used up its share of the time."""
        started = time.monotonic()
        earned = (started - self._allowance_at) * _WAITING_SHARE
        self._allowance, self._allowance_at = min(self._allowance + earned, _LONGEST_WAIT_SECONDS), started
        request = _LookUp(keys, SimpleQueue())
        with self._changed:
            if self._is_down or self._allowance <= 0 or (self._overdue and self._overdue.answer.empty()):
                return None
            self._queue.append(request)
            self._changed.notify()
        try:
            values = request.answer.get(timeout=self._allowance)
        except Empty:
            values, self._overdue = None, request
        self._allowance -= time.monotonic() - started
        return values

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_TIMEOUT_SECONDS)

    def _run(self) -> None:
        is_refused = False
        while True:
            with self._changed:
                if not self._owed or is_refused or self._is_down:
                    patience = _RETRY_SECONDS if self._owed or self._health.has_warned else None
                    self._changed.wait_for(lambda: self._is_closing or (self._queue and not self._is_down), patience)
                requests, self._queue, self._queued_bytes = self._queue, [], 0
                owed = [self._owed.pop(key) for key in list(islice(self._owed, _ENTRIES_PER_SCRIPT))]
                is_last = self._is_closing
            if owed:
                requests.insert(0, _Write(owed, self._erasure_seconds))
            is_refused = not self._serve(requests)
            self._health.review()
            if is_last and (is_refused or not self._owed):
                self._redis.close()
                return

    def _serve(self, requests: Sequence[_Write | _LookUp]) -> bool:
        """Returns whether Redis took every one."""
        is_scripted = time.monotonic() >= self._scripts_from
        replies = self._send(requests, is_scripted)
        denials = (reply for request, reply in zip(requests, replies, strict=True) if _denies_script(request, reply))
        if is_scripted and (denial := next(denials, None)):
            log.warning(_NO_SCRIPTS, _cause(denial))
            self._scripts_from = time.monotonic() + _SCRIPT_RETRY_SECONDS
            replies = self._send(requests, is_scripted=False)
        with self._changed:
            for request, reply in zip(requests, replies, strict=True):
                self._settle(request, reply)
        return not (self._is_down or any(isinstance(reply, Exception) for reply in replies))

    def _send(self, requests: Sequence[_Write | _LookUp], is_scripted: bool) -> list[Any]:
        """All in one round trip, so that a distant Redis keeps pace. Returns each one's reply or error."""
        pipeline = self._redis.pipeline(transaction=False)
        for request in requests:
            if isinstance(request, _LookUp):
                pipeline.mget(request.keys)
            else:
                (self._put_latest if is_scripted else _put_in_order)(pipeline, request)
        if self._is_down:
            pipeline.ping()
        try:
            replies = iter(pipeline.execute(raise_on_error=False))
        except (RedisError, OSError) as error:
            self._is_down = True
            return [error] * len(requests)
        self._is_down = False
        return [
            next(replies) if is_scripted or isinstance(request, _LookUp) else _as_one_reply(request, replies)
            for request in requests
        ]

    def _put_latest(self, redis: Redis, write: _Write) -> None:
        keys = [part for entry in write.entries for part in entry[:2]]
        arguments = [part for entry in write.entries for part in entry[2:]]
        redis.eval(_PUT_LATEST, len(keys), *keys, write.seconds, self._erasure_seconds, *arguments)

    def _settle(self, request: _Write | _LookUp, reply: Any) -> None:
        if isinstance(reply, Exception):
            self._health.fail(_cause(reply))
            if isinstance(request, _Write):
                self._miss(request.entries)
            else:
                request.answer.put(None)
        elif isinstance(request, _LookUp):
            pairs = zip(request.keys, reply, strict=True)
            request.answer.put([None if key in self._owed else value for key, value in pairs])
        else:
            refused, cause = reply
            taken = sum([1 for _, _, value, _ in request.entries if value]) - refused
            self.written += taken
            self.write_misses += refused
            if refused:
                self._health.fail(cause.decode(errors="replace"))
            elif taken:
                self._health.succeed()

    def _miss(self, entries: Sequence[Entry]) -> None:
        for key, position_key, value, position in entries:
            # Deletions have room of their own, which a flood of missed writes cannot take.
            has_room = len(self._owed) < (_MAX_OWED if value else 2 * _MAX_OWED)
            if has_room and not (value and key in self._owed):
                self._owed[key] = key, position_key, b"", position
            self.write_misses += bool(value) or not has_room


class _Health:
    """One line when Redis starts to fail, and one when it has stopped. A nearly full Redis takes some writes."""

    def __init__(self) -> None:
        self.has_warned = False
        self._has_written = False
        self._failed_at = 0.0

    def fail(self, cause: str) -> None:
        self._has_written, self._failed_at = False, time.monotonic()
        if not self.has_warned:
            self.has_warned = True
            message = "Redis failed (%s); flags go on to Kafka, and its misses are counted"
            log.warning(message, cause, extra={"is_change": True})

    def succeed(self) -> None:
        self._has_written = True

    def review(self) -> None:
        if self.has_warned and self._has_written and time.monotonic() - self._failed_at > _STEADY_SECONDS:
            self.has_warned = False
            log.info("Redis takes writes again", extra={"is_change": True})


def _denies_script(request: _Write | _LookUp, reply: Any) -> bool:
    if isinstance(request, _LookUp) or not isinstance(reply, Exception):
        return False
    return isinstance(reply, NoPermissionError) or bool(_is_script_denial(_cause(reply)))


def _put_in_order(redis: Redis, write: _Write) -> None:
    """Where scripts are forbidden, the last to arrive wins."""
    for key, _, value, _ in write.entries:
        if value:
            redis.set(key, value, ex=write.seconds)
        else:
            redis.delete(key)


def _as_one_reply(write: _Write, replies: Iterator[Any]) -> Any:
    """Takes the replies to `_put_in_order`, and gives the first error, or what the script would have answered."""
    errors = [reply for reply in islice(replies, len(write.entries)) if isinstance(reply, Exception)]
    return errors[0] if errors else (0, b"")


def _connect(settings: RedisSettings) -> Redis:
    # A connection that died while idle shows it only when used, so one failure is not yet an outage.
    options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1), "protocol": 2}
    options |= {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    if settings.redis_password_file:
        options["password"] = settings.redis_password_file.read_text(encoding="utf-8").strip()
    try:
        redis = connect(settings.redis.get_secret_value() if settings.redis else "", **options)
        redis.connection_pool.make_connection()  # Opens nothing, but refuses an unknown option.
    except (ValueError, TypeError, RedisError):
        raise DeadpanError("--redis should be a URL: redis://HOST:PORT/DB, rediss://... or unix://PATH") from None
    return redis


def _cause(error: Exception) -> str:
    # For a command that it does not know, Redis quotes the arguments, which may be a post.
    return str(error).partition(", with args")[0]
