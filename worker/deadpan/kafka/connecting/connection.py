"""Reaching the brokers: TLS, SASL, and a first contact that can say why it failed."""

import asyncio
import ssl
from pathlib import Path
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from deadpan.errors import DeadpanError
from deadpan.kafka import patches  # noqa: F401  # They must be in place before the first connection.
from deadpan.kafka.connecting.oauth import EndpointTokens, FileTokens, read_secret
from deadpan.kafka.settings import ConnectionSettings
from deadpan.tls import client_context

CONTACT_SECONDS = 10
REFRESH_SECONDS = 5
"""How soon a new topic or partition is noticed."""

Connection = dict[str, Any]
"""The arguments that aiokafka's consumer, producer and admin client share."""


async def connect(settings: ConnectionSettings) -> Connection:
    """Prove that a broker answers, at its given address and at one that the cluster advertises."""
    security = {"client_id": "deadpan", **_security(settings)}
    given = [(host, port) for host, port, _ in collect_hosts(settings.brokers, randomize=False)]
    address, metadata = await _first_to_answer(given, settings, security)
    advertised = [(host, port) for _, host, port, *_ in metadata.brokers]
    if advertised and address not in advertised:
        try:
            await _first_to_answer(advertised, settings, security)
        except DeadpanError as error:
            raise DeadpanError(f"{error}. The cluster gave that address: see its advertised.listeners") from None
    return security | {"bootstrap_servers": list(settings.brokers), "metadata_max_age_ms": REFRESH_SECONDS * 1000}


async def _first_to_answer(
    addresses: list[tuple[str, int]], settings: ConnectionSettings, security: Connection
) -> tuple[tuple[str, int], Any]:
    # aiokafka's own bootstrap reports every failure as "Unable to bootstrap".
    for host, port in addresses:
        try:
            async with asyncio.timeout(CONTACT_SECONDS):
                broker = await create_conn(host, port, **security)
                try:
                    return (host, port), await broker.send(MetadataRequest([]))
                finally:
                    broker.close()
        except DeadpanError:
            raise
        except (OSError, errors.KafkaError) as error:
            failure = f"cannot connect to the broker at {host}:{port}: {_explain(error, settings)}"
    raise DeadpanError(failure)


def _explain(error: Exception, settings: ConnectionSettings) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check --tls-ca-file and the host's name"
    if isinstance(error, errors.SaslAuthenticationFailed):
        secret = "the OAuth token" if settings.sasl_mechanism == "OAUTHBEARER" else "--sasl-username and the password"
        return f"authentication failed; check {secret}"
    if isinstance(error, errors.UnsupportedSaslMechanismError | errors.IllegalSaslStateError):
        return f"it does not offer SASL {settings.sasl_mechanism} there; check --sasl-mechanism and the port"
    if isinstance(error, TimeoutError):
        return f"no answer in {CONTACT_SECONDS} s; check --brokers and --tls"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused; check --brokers, and that Kafka is running"
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError | ConnectionError):
        return f"{error.strerror or error}; check --brokers"
    if not settings.uses_tls:
        return "it closed the connection; it may want --tls or --sasl-mechanism"
    if isinstance(error, OSError):
        return "the TLS handshake failed; it may want --tls-cert-file, or --no-tls"
    return "it closed the connection; it may want --tls-cert-file or --sasl-mechanism"


def _security(settings: ConnectionSettings) -> Connection:
    protocol = "SSL" if settings.uses_tls else "PLAINTEXT"
    security: Connection = {"security_protocol": protocol, "ssl_context": _tls(settings) if settings.uses_tls else None}
    if not settings.sasl_mechanism:
        return security
    security |= {"security_protocol": f"SASL_{protocol}", "sasl_mechanism": settings.sasl_mechanism}
    if settings.sasl_token_file:
        return security | {"sasl_oauth_token_provider": FileTokens(settings, settings.sasl_token_file)}
    password = settings.sasl_password.get_secret_value() if settings.sasl_password else ""
    if settings.sasl_password_file:
        password = read_secret(settings.sasl_password_file)
    if settings.sasl_token_url:
        return security | {"sasl_oauth_token_provider": EndpointTokens(settings, settings.sasl_token_url, password)}
    return security | {"sasl_plain_username": settings.sasl_username, "sasl_plain_password": password}


def _tls(settings: ConnectionSettings) -> ssl.SSLContext:
    try:
        context = client_context(settings.tls_ca_file)
    except OSError as error:
        raise _unreadable(settings.tls_ca_file, "a PEM certificate", error) from None
    if settings.tls_cert_file:
        # With no password at all, OpenSSL would stop and prompt for one.
        password = read_secret(settings.tls_key_password_file) if settings.tls_key_password_file else ""
        try:
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password)
        except OSError as error:
            wanted = "a PEM certificate that matches --tls-key-file and --tls-key-password-file"
            raise _unreadable(settings.tls_cert_file, wanted, error) from None
    return context


def _unreadable(path: Path | None, wanted: str, error: OSError) -> DeadpanError:
    cause = "" if isinstance(error, ssl.SSLError) else f": {error.strerror}"
    return DeadpanError(f"cannot load {path} as {wanted}{cause}")
