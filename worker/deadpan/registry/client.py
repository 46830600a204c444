"""The registry's REST interface, and the difference between its outages and a schema that it will never give.

Confluent's client cannot be given a TLS context, so it would verify certificates differently on each version of Python.
"""

import json
from typing import NamedTuple, TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx2
import msgspec

from deadpan import tls
from deadpan.errors import BadRecordError, DeadpanError, first_line
from deadpan.records.schemas import Document
from deadpan.registry import RegistryUnavailableError
from deadpan.registry.settings import RegistrySettings

T = TypeVar("T")
SchemaId = int | UUID

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_TIMEOUT_SECONDS = 5
_NOT_FOUND = (40401, 40402, 40403)  # Subject, version, schema. A bare 404 may be a proxy's, or a wrong URL's.
_BAD_REQUEST = (400, 404, 405, 422, 501)
_DENIED = (401, 403)
_REFUSED = (409, 422)  # Incompatible with the subject's history, or invalid.


class Schema(NamedTuple):
    kind: str
    text: str
    references: dict[str, str]
    """The text of each schema that it names, after those that they need."""


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Answer(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None
    subject: str | None = None


class _Registered(msgspec.Struct):
    id: int


class _Failure(msgspec.Struct):
    error_code: int | None = None


class _StatusError(RegistryUnavailableError):
    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        try:
            self.is_not_found = msgspec.json.decode(response.content, type=_Failure).error_code in _NOT_FOUND
        except ValueError:
            self.is_not_found = False
        advice = "its credentials" if self.status in _DENIED else "--registry and the registry's health"
        super().__init__(f"the schema registry answered HTTP {self.status}; check {advice}")


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        self._urls = _urls(settings)
        try:
            context = tls.client_context(settings.registry_ca_file)
            if settings.registry_cert_file:
                context.load_cert_chain(settings.registry_cert_file, settings.registry_key_file)
            auth = _credentials(settings)
        except OSError as error:
            raise DeadpanError(f"cannot load the registry's password or certificates: {error}") from None
        headers = {"Accept": f"{_MEDIA_TYPE}, application/json", "Content-Type": _MEDIA_TYPE}
        self._http = httpx2.Client(auth=auth, verify=context, headers=headers, timeout=_TIMEOUT_SECONDS)

    def check(self) -> None:
        self._ask(list[str], "subjects", {"limit": "1"})

    def fetch(self, schema_id: SchemaId, subject: str) -> Schema:
        """Raises `BadRecordError` if waiting would not help."""
        is_checked = False
        while True:
            try:
                return self._fetch(schema_id, subject)
            except _StatusError as error:
                if error.is_not_found:
                    cause = f"the registry has no schema {schema_id}, or lacks one that it imports"
                    raise BadRecordError(cause) from None
                if error.status not in _BAD_REQUEST:
                    raise
                # The request is to blame only if a registry that works refuses it again.
                if is_checked:
                    raise BadRecordError(f"the registry refuses schema {schema_id} (HTTP {error.status})") from None
            self.check()
            is_checked = True

    def register(self, subject: str, kind: str, schema: Document, earlier: Document | None = None) -> int:
        """Looks first, so that a worker without the right to write can use a schema registered for it.

        If the schema cannot be added, an `earlier` one that the subject already has will do.
        """
        path = f"subjects/{quote(subject, safe='')}"
        if (found := self._look_up(path, kind, schema)) is not None:
            return found
        try:
            return self._ask(_Registered, f"{path}/versions", body=_body(kind, schema)).id
        except _StatusError as error:
            is_final = error.status in _REFUSED + _DENIED
            if earlier and is_final and (found := self._look_up(path, kind, earlier)) is not None:
                return found
            if error.status not in _REFUSED:
                raise
            raise DeadpanError(
                f"the registry refuses the flag's schema under {subject} (HTTP {error.status});"
                " use another output topic, or relax that subject's compatibility"
            ) from None

    def close(self) -> None:
        self._http.close()

    def _look_up(self, path: str, kind: str, schema: Document) -> int | None:
        try:
            return self._ask(_Registered, path, body=_body(kind, schema)).id
        except _StatusError as error:
            if error.status not in (404, 422):
                raise
            return None

    def _fetch(self, schema_id: SchemaId, subject: str) -> Schema:
        path = f"schemas/{'guids' if isinstance(schema_id, UUID) else 'ids'}/{schema_id}"
        # Each context numbers its own schemas, and the registry picks the context by the subject.
        query = {} if isinstance(schema_id, UUID) else {"subject": subject}
        try:
            answer = self._ask(_Answer, path, query)
        except _StatusError as error:
            if not (query and error.is_not_found):
                raise
            # Some registries give a schema only to its own subject, which need not be named after the topic.
            answer = self._ask(_Answer, path, query := {})
        form = {"format": "serialized"} if answer.schema_type == "PROTOBUF" else {}
        if form:
            answer = self._ask(_Answer, path, query | form)
        return Schema(answer.schema_type or "AVRO", answer.schema, self._gather(answer, form, set()))

    def _gather(self, answer: _Answer, form: dict[str, str], seen: set[str]) -> dict[str, str]:
        texts: dict[str, str] = {}
        for reference in answer.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                subject = _qualified(reference.subject, answer.subject or "")
                path = f"subjects/{quote(subject, safe='')}/versions/{reference.version}"
                needed = self._ask(_Answer, path, form | {"deleted": "true"})
                texts |= self._gather(needed, form, seen) | {reference.name: needed.schema}
        return texts

    def _ask(self, answer: type[T], path: str, query: dict[str, str] | None = None, body: object = None) -> T:
        method, content = ("POST", msgspec.json.encode(body)) if body else ("GET", None)
        for url in self._urls:
            try:
                response = self._http.request(method, f"{url}/{path}", params=query or None, content=content)
                if response.is_success:
                    return msgspec.json.decode(response.content, type=answer)
            except (httpx2.HTTPError, OSError, ValueError) as error:  # The last is a proxy's page.
                cause = f"{type(error).__name__}: {first_line(error)}"
                failure = RegistryUnavailableError(f"no answer from the schema registry ({cause}); check --registry")
            else:
                failure = _StatusError(response)
                if response.is_client_error:
                    break
        raise failure


def _body(kind: str, schema: Document) -> dict[str, str]:
    return {"schema": json.dumps(schema), "schemaType": kind}


def _qualified(subject: str, referrer: str) -> str:
    """A subject that names no context, as `:.team:posts` does, is in that of the schema that refers to it."""
    if subject.startswith(":.") or not referrer.startswith(":."):
        return subject
    return f":{referrer.split(':')[1]}:{subject}"


def _urls(settings: RegistrySettings) -> list[str]:
    urls = [
        url.strip().rstrip("/")
        for url in (settings.registry.get_secret_value() if settings.registry else "").split(",")
    ]
    try:
        parsed = [httpx2.URL(url) for url in urls]
    except httpx2.InvalidURL:  # Its message would repeat the URL, and with it any password.
        parsed = []
    if not parsed or not all(url.scheme in ("http", "https") and url.host for url in parsed):
        raise DeadpanError("--registry should be a URL that starts with http:// or https://")
    if settings.registry_username and any(url.userinfo for url in parsed):
        raise DeadpanError("the registry's credentials belong in either --registry or --registry-username, not both")
    return urls


def _credentials(settings: RegistrySettings) -> tuple[str, str] | None:
    if not settings.registry_username:
        return None
    if settings.registry_password_file:
        return settings.registry_username, settings.registry_password_file.read_text(encoding="utf-8").strip()
    password = settings.registry_password
    return settings.registry_username, password.get_secret_value() if password else ""
