"""Asks the registry for each schema once, and tells its outages from bad records."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.decoding import TOO_DEEP, WIRE_HEADER
from deadpan.registry import RegistryUnavailableError
from deadpan.registry.decoders import Decoder, References, make_decoder
from deadpan.registry.settings import RegistrySettings

_TIMEOUT_SECONDS = 5
_REFUSAL_SECONDS = 30
_NOT_FOUND = (40401, 40402, 40403)  # Subject, version, schema. A bare 404 is a proxy's, or a wrong URL's.
_REFUSED = (409, 422)  # Incompatible with the subject's history, or invalid.


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        try:
            self._client = SchemaRegistryClient(_client_options(settings))
        except ValueError:
            # The client's message would repeat the URL, and with it any password.
            raise DeadpanError(
                "--registry should start with http:// or https://, credentials belong in either the URL or the options,"
                " and --registry-key-file needs --registry-cert-file"
            ) from None
        except OSError as error:
            raise DeadpanError(f"cannot load the registry's password or certificates: {error}") from None
        self._decoders: dict[int, Decoder] = {}
        # Remembered for a while, so that a run of such records does not cost a request each.
        self._refusals: dict[int, str] = {}
        self._refusals_expire = 0.0

    def check(self) -> None:
        with _asking():
            self._client.get_subjects()

    def to_json(self, value: bytes) -> bytes:
        (schema_id,) = WIRE_HEADER.unpack_from(value)
        decode = self._decoders.get(schema_id) or self._load(schema_id)
        try:
            return decode(value[WIRE_HEADER.size :])
        except RecursionError:
            raise BadRecordError(TOO_DEEP) from None
        except Exception as error:  # The decoders name no error for damaged input, and their messages quote it.
            raise BadRecordError(f"the value does not match schema {schema_id} ({type(error).__name__})") from None

    def register(self, subject: str, schema: Schema) -> int:
        """Looks first, so that a worker without the right to write can use a schema registered for it."""
        with _asking():
            try:
                found = self._client.lookup_schema(subject, schema).schema_id
            except SchemaRegistryError as error:
                if error.http_status_code not in (404, 422):
                    raise
                found = None
            try:
                return int(found or self._client.register_schema(subject, schema))
            except SchemaRegistryError as error:
                if error.http_status_code not in _REFUSED:
                    raise
                raise DeadpanError(
                    f"the registry refuses the flag's schema under {subject} (HTTP {error.http_status_code});"
                    " use another output topic, or relax that subject's compatibility"
                ) from None

    def _load(self, schema_id: int) -> Decoder:
        if time.monotonic() > self._refusals_expire:
            self._refusals.clear()
            self._refusals_expire = time.monotonic() + _REFUSAL_SECONDS
        if schema_id not in self._refusals:
            try:
                self._decoders[schema_id] = make_decoder(schema_id, *self._fetch(schema_id))
                return self._decoders[schema_id]
            except BadRecordError as error:
                self._refusals[schema_id] = str(error)
        raise BadRecordError(self._refusals[schema_id])

    def _fetch(self, schema_id: int) -> tuple[Schema, References]:
        with _asking():
            try:
                # The client caches by id alone, and would answer the second request with the first one's text.
                self._client.clear_caches()
                schema, form = self._client.get_schema(schema_id), None
                if schema.schema_type == "PROTOBUF":
                    self._client.clear_caches()
                    schema = self._client.get_schema(schema_id, fmt=(form := "serialized"))
                references: References = {}
                self._gather(schema, form, references)
            except SchemaRegistryError as error:
                if error.error_code not in _NOT_FOUND:
                    raise
                raise BadRecordError(f"the registry has no schema {schema_id}, or lacks one that it imports") from None
        return schema, references

    def _gather(self, schema: Schema, form: str | None, references: References) -> None:
        """Each referenced schema goes in after those that it needs."""
        for reference in schema.references or ():
            if reference.name and reference.subject and reference.version and reference.name not in references:
                needed = self._client.get_version(reference.subject, reference.version, True, form).schema
                self._gather(needed, form, references)
                references[reference.name] = needed.schema_str or ""


def _client_options(settings: RegistrySettings) -> dict[str, Any]:
    options: dict[str, Any] = {"timeout": _TIMEOUT_SECONDS, "max.retries": 0}
    options["url"] = settings.registry.get_secret_value() if settings.registry else ""
    if settings.registry_username:
        password = settings.registry_password.get_secret_value() if settings.registry_password else ""
        if settings.registry_password_file:
            password = settings.registry_password_file.read_text(encoding="utf-8").strip()
        options["basic.auth.user.info"] = f"{settings.registry_username}:{password}"
    files = {"ca": settings.registry_ca_file, "certificate": settings.registry_cert_file}
    files["key"] = settings.registry_key_file
    return options | {f"ssl.{kind}.location": str(path) for kind, path in files.items() if path}


@contextlib.contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except DeadpanError:
        raise
    except SchemaRegistryError as error:
        status = error.http_status_code
        advice = "check its credentials" if status in (401, 403) else "check --registry and the registry's health"
        raise RegistryUnavailableError(f"the schema registry answered HTTP {status}; {advice}") from None
    except Exception as error:  # Transport errors, and whatever the client makes of a proxy's page.
        cause = f"{type(error).__name__}: {error}"
        raise RegistryUnavailableError(f"no answer from the schema registry ({cause}); check --registry") from None
