"""The worker's connection to Redis, on a thread of its own so that Redis can never hold up the stream."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from redis import ConnectionPool, RedisError

from deadpan.errors import DeadpanError
from deadpan.store.settings import RedisSettings

_TIMEOUT_SECONDS = 2.0
_RETRY_SECONDS = 0.5
_MAX_QUEUED_BYTES = 16 << 20
_MAX_OWED_DELETIONS = 100_000
_LONGEST_WAIT_SECONDS = 0.5
_WAITING_SHARE = 0.25

log = logging.getLogger(__name__)


@dataclass
class _Writes:
    commands: list[bytes] = field(default_factory=list)
    number: int = 0


class _LookUp(NamedTuple):
    keys: Sequence[bytes]
    answer: SimpleQueue[list[bytes | None] | None]


class Link:
    """Requests run in the order made, so a look-up sees every write before it."""

    def __init__(self, settings: RedisSettings) -> None:
        self._pool = _pool(settings)
        self._connection = self._pool.make_connection()
        self.written = 0
        self.write_misses = 0
        self._changed = threading.Condition()
        self._queue: deque[_Writes | _LookUp] = deque()
        self._queued_bytes = 0
        # Kept through an outage: a lost write is only a miss, but a lost deletion keeps text that was withdrawn.
        self._deletions: set[bytes] = set()
        self._overdue: _LookUp | None = None
        self._is_down = False
        self._has_warned = False
        self._is_closing = False
        self._allowance, self._allowance_at = _LONGEST_WAIT_SECONDS, time.monotonic()
        self._thread = threading.Thread(target=self._run, name="redis", daemon=True)
        self._thread.start()

    def check(self) -> None:
        connection = self._pool.make_connection()
        try:
            connection.send_command("PING")
            connection.read_response()
        except RedisError as error:
            raise DeadpanError(f"cannot use Redis ({error}); check --redis and its password") from None
        finally:
            connection.disconnect()

    def write(self, entries: Sequence[tuple[bytes, bytes]], seconds: int) -> None:
        if not entries:
            return
        # Packed here in one pass: redis-py's pipeline costs more per command than all the rest of storing a flag.
        command = b"*5\r\n$3\r\nSET\r\n$%%d\r\n%%b\r\n$%%d\r\n%%b\r\n$2\r\nEX\r\n$%d\r\n%d\r\n"
        command %= len(str(seconds)), seconds
        commands = b"".join([command % (len(key), key, len(value), value) for key, value in entries])
        with self._changed:
            if self._queued_bytes > _MAX_QUEUED_BYTES:
                self.write_misses += len(entries)
                return
            self._queued_bytes += len(commands)
            # Batches that pile up share one round trip, so a distant Redis keeps pace.
            if not (self._queue and isinstance(writes := self._queue[-1], _Writes)):
                self._queue.append(writes := _Writes())
            writes.commands.append(commands)
            writes.number += len(entries)
            self._changed.notify()

    def delete(self, keys: Sequence[bytes]) -> None:
        if not keys:
            return
        with self._changed:
            room = max(0, _MAX_OWED_DELETIONS - len(self._deletions))
            self._deletions.update(keys[:room])
            self.write_misses += len(keys[room:])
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
            deleted = self._deletions.intersection(keys)
            self._queue.append(request)
            self._changed.notify()
        try:
            values = request.answer.get(timeout=self._allowance)
        except Empty:
            values, self._overdue = None, request
        self._allowance -= time.monotonic() - started
        return values and [None if key in deleted else value for key, value in zip(keys, values, strict=True)]

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_TIMEOUT_SECONDS)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._deletions or self._is_down or self._is_closing)
                requests, self._queue, self._queued_bytes = self._queue, deque(), 0
                deletions, self._deletions = self._deletions, set()
                is_last = self._is_closing
            # A connection that died while idle shows it only when used, so one failure is not yet an outage.
            if self._serve(requests, deletions) and (error := self._serve(requests, deletions)):
                self._give_up(requests, deletions, error)
            if is_last:
                self._connection.disconnect()
                return

    def _serve(self, requests: deque[_Writes | _LookUp], deletions: set[bytes]) -> Exception | None:
        """Takes each request off the queue once it is done. Returns the failure, if there is one."""
        try:
            if self._is_down:
                self._ask("PING")
            while requests:
                request = requests[0]
                if isinstance(request, _Writes):
                    self._send(request)
                else:
                    request.answer.put(self._ask("MGET", *request.keys))
                requests.popleft()
            if deletions:
                self._ask("DEL", *deletions)
        except (RedisError, OSError) as error:
            self._connection.disconnect()
            return error
        self._is_down = False
        return None

    def _send(self, writes: _Writes) -> None:
        self._connection.send_packed_command(writes.commands)
        for _ in range(writes.number):
            self._connection.read_response()
        self.written += writes.number
        if self._has_warned:
            self._has_warned = False
            log.info("Redis takes writes again")

    def _ask(self, *command: str | bytes) -> Any:
        self._connection.send_command(*command)
        return self._connection.read_response()

    def _give_up(self, requests: deque[_Writes | _LookUp], deletions: set[bytes], error: Exception) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning("Redis failed (%s); flags go on to Kafka, and its misses are counted", _cause(error))
        self.delete(list(deletions))
        with self._changed:
            self._is_down = True
            for request in requests:
                if isinstance(request, _Writes):
                    self.write_misses += request.number
                else:
                    request.answer.put(None)
            self._changed.wait_for(lambda: self._is_closing, _RETRY_SECONDS)


def _pool(settings: RedisSettings) -> ConnectionPool:
    options: dict[str, Any] = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    if settings.redis_password_file:
        options["password"] = settings.redis_password_file.read_text(encoding="utf-8").strip()
    try:
        pool = ConnectionPool.from_url(settings.redis.get_secret_value() if settings.redis else "", **options)
        pool.make_connection()
    except (ValueError, TypeError, RedisError):
        raise DeadpanError("--redis should be a URL: redis://HOST:PORT/DB, rediss://... or unix://PATH") from None
    return pool


def _cause(error: Exception) -> str:
    # For a command that it does not know, Redis quotes the arguments, which may be a post.
    return str(error).partition(", with args")[0]
