"""The options that say how to reach Kafka, which topics to use and how the worker runs."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from deadpan.settings import Settings, Unused

DEFAULT_HTTP_PORT = 8066


def checked_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError(
            "a topic's name is up to 249 letters, digits, '.', '_' and '-'; patterns go in --topic-pattern"
        )
    return name


def _checked_broker(address: str) -> str:
    match = re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", address, re.ASCII)
    if not match or not 0 < int(match[1] or 9092) < 65536:
        raise ValueError("should be HOST:PORT, with no scheme")
    return address


def _checked_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error.msg}); write 'tweets-.*' for a prefix") from None
    return pattern


def _moment(given: object) -> datetime:
    if given == "now":
        return datetime.now(UTC)
    try:
        if str(given).isdigit() and len(str(given)) in (10, 13):
            moment = datetime.fromtimestamp(int(str(given).ljust(13, "0")) / 1000, UTC)
        else:
            moment = datetime.fromisoformat(str(given))
    except ValueError:
        raise ValueError("should be a time: 2026-03-01T09:00Z, now, or seconds or milliseconds since 1970") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]
TopicName = Annotated[str, AfterValidator(checked_topic)]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]
Compression = Literal["none", "gzip", "snappy", "lz4", "zstd"]


class ConnectionSettings(Settings, title="TLS and SASL"):
    brokers: tuple[Annotated[str, AfterValidator(_checked_broker)], ...] = Field(
        default_factory=lambda: ("localhost:9092",),
        min_length=1,
        description="HOST:PORT of one or more brokers. Default: localhost:9092.",
    )
    tls: bool = Field(False, description="Connect over TLS. Any other --tls-* or --sasl-* option turns it on.")
    tls_ca_file: Path | None = Field(None, description="The brokers' certificate authority. Default: the system's.")
    tls_cert_file: Path | None = Field(None, description="A client certificate, as PEM, for mutual TLS.")
    tls_key_file: Path | None = Field(None, description="Its private key, if that is in a file of its own.")
    tls_key_password_file: Path | None = Field(None, description="A file that holds that key's password.")
    sasl_mechanism: Mechanism | None = Field(None, description="PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.")
    sasl_username: str | None = Field(None, description="The user, or with --sasl-token-url the client id.")
    sasl_password: SecretStr | None = Field(None, description="Prefer the variable or the file to this argument.")
    sasl_password_file: Path | None = Field(None, description="A file that holds the password or client secret.")
    sasl_token_file: Path | None = Field(None, description="A file that holds an OAuth token; read on each connection.")
    sasl_token_url: str | None = Field(None, description="An OAuth token endpoint, for the client credentials grant.")
    sasl_scope: str | None = Field(None, description="The scope to ask that endpoint for.")
    sasl_extensions: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]+=[ -~]+$")], ...] = Field(
        (), description="NAME=VALUE pairs that go with an OAuth token."
    )

    @property
    def uses_tls(self) -> bool:
        # SASL sends a password or token, so doing without TLS has to be asked for.
        return self.tls if "tls" in self.model_fields_set else bool(self._given("tls_") or self.sasl_mechanism)

    def _given(self, prefix: str) -> list[str]:
        names = [name for name in ConnectionSettings.model_fields if name.startswith(prefix) and getattr(self, name)]
        return ["--" + name.replace("_", "-") for name in names]

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if (given := self._given("tls_")) and not self.uses_tls:
            raise ValueError(f"{given[0]} has no use with --no-tls")
        if (self.tls_key_file or self.tls_key_password_file) and not self.tls_cert_file:
            raise ValueError("a TLS key needs --tls-cert-file")
        if (given := self._given("sasl_")) and not self.sasl_mechanism:
            raise ValueError(f"{given[0]} needs --sasl-mechanism")
        if self.sasl_password and self.sasl_password_file:
            raise ValueError("give --sasl-password or --sasl-password-file, not both")
        if len(self._given("sasl_token_")) != (self.sasl_mechanism == "OAUTHBEARER"):
            raise ValueError("--sasl-mechanism OAUTHBEARER goes with one of --sasl-token-file and --sasl-token-url")
        has_login = self.sasl_username and (self.sasl_password or self.sasl_password_file)
        if self.sasl_mechanism and not self.sasl_token_file and not has_login:
            raise ValueError(f"{self.sasl_mechanism} needs --sasl-username, and --sasl-password-file or a password")
        return self


class ReviewSettings(Settings, title="review"):
    review_topic: TopicName | None = Field(
        None, description="Send the posts worth a person's look here, with their text, for `deadpan review`."
    )
    candidate: Path | None = Field(
        None, description="A folder of bundles to try on a sample of the posts. It changes no output."
    )


class TopicSettings(Settings, title="topics"):
    topics: tuple[TopicName, ...] = Field((), description="The topics to read, separated by commas.")
    topic_pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = Field(
        None, description="Also read every topic whose whole name matches this regular expression."
    )
    output: TopicName = Field("deadpan-flags", description="The topic to write to.")
    dead_letter: TopicName = Field("deadpan-dead-letters", description="The topic for records that cannot be read.")
    group: str = Field("deadpan", min_length=1, max_length=249, description="Workers in one group share the work.")
    compression: Compression = Field("none", description="For what is written: none, gzip, snappy, lz4 or zstd.")


class WorkerSettings(ReviewSettings, TopicSettings, ConnectionSettings, title="running and monitoring"):
    session_timeout: float = Field(15, ge=1, le=300, description="Seconds until a dead worker's partitions move.")
    commit_interval: float = Field(1, ge=0.01, le=10, description="Seconds between commits.")
    liveness_timeout: float = Field(60, ge=2, description="Seconds without progress until /healthz fails.")
    stall_timeout: float = Field(300, ge=2, description="Seconds without progress until the worker exits.")
    max_bad_share: float = Field(
        0.95, gt=0, le=1, description="Pause a topic when more than this share is dead-lettered. 1 never does."
    )
    http_host: str = Field("127.0.0.1", description="Where /metrics, /healthz and /readyz listen.")
    http_port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description=f"Their port, or 0 for none. Default: the first free from {DEFAULT_HTTP_PORT}.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="debug adds a line a batch.")
    log_format: Literal["json", "text"] = Field("json", description="json or text.")

    def unused(self) -> Unused:
        yield from super().unused()
        if self.http_port == 0:
            yield ["http_host"], "with --http-port 0"


class BackfillSettings(Settings, title="backfill"):
    since: Moment | None = Field(None, description="Flag the records from this time on (ISO 8601, UTC), then exit.")
    until: Moment | None = Field(None, description="Flag the records before this time, which may be `now`, then exit.")

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("--since must be earlier than --until")
        return self
