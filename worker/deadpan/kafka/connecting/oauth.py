"""Tokens for SASL OAUTHBEARER. aiokafka asks for one each time that it opens a connection."""

import time
from pathlib import Path
from urllib.parse import quote_plus, urlsplit

import aiohttp
from aiokafka.abc import AbstractTokenProvider

from deadpan.errors import DeadpanError
from deadpan.kafka.settings import ConnectionSettings
from deadpan.tls import client_context


class NoTokenError(DeadpanError, OSError):
    """An OSError too, so that aiokafka takes it for a failed connection and tries again."""


def read_secret(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip("\r\n")
    except (OSError, UnicodeError) as error:
        raise NoTokenError(f"cannot read the secret in {path}: {getattr(error, 'strerror', 'not UTF-8')}") from None


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.sasl_extensions)


class FileTokens(_Tokens):
    """From a file that something else keeps fresh."""

    def __init__(self, settings: ConnectionSettings, path: Path) -> None:
        super().__init__(settings)
        self._path = path

    async def token(self) -> str:
        return read_secret(self._path).strip()


class EndpointTokens(_Tokens):
    """By the client credentials grant of RFC 6749."""

    def __init__(self, settings: ConnectionSettings, url: str, secret: str) -> None:
        super().__init__(settings)
        parts = urlsplit(url)
        if parts.scheme != "https" and (parts.scheme, parts.hostname) not in _LOOPBACK:
            raise DeadpanError("--sasl-token-url must be https, because the client secret is sent to it")
        self._url, self._host = url, parts.hostname
        self._login = aiohttp.encode_basic_auth(quote_plus(settings.sasl_username or ""), quote_plus(secret))
        self._token, self._renew_at = "", 0.0
        self._tls = client_context()
        if settings.tls_ca_file:
            self._tls.load_verify_locations(settings.tls_ca_file)

    async def token(self) -> str:
        if time.monotonic() >= self._renew_at:
            try:
                self._token, lifetime = await self._request()
            except aiohttp.ClientResponseError as error:
                raise self._failure(f"status {error.status}; check the client id and secret") from None
            except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError) as error:
                raise self._failure(f"{type(error).__name__}; check --sasl-token-url") from None
            self._renew_at = time.monotonic() + lifetime / 2
        return self._token

    async def _request(self) -> tuple[str, float]:
        form = {"grant_type": "client_credentials"}
        if self._settings.sasl_scope:
            form["scope"] = self._settings.sasl_scope
        headers = {"Authorization": self._login}
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5), raise_for_status=True) as session,
            session.post(self._url, data=form, headers=headers, allow_redirects=False, ssl=self._tls) as answer,
        ):
            grant = await answer.json(content_type=None)
        return grant["access_token"], float(grant.get("expires_in", 0))

    def _failure(self, cause: str) -> NoTokenError:
        return NoTokenError(f"no OAuth token from {self._host}: {cause}")


_LOOPBACK = {("http", "localhost"), ("http", "127.0.0.1"), ("http", "::1")}
