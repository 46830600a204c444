"""How a server's certificate is verified, alike on every version of Python."""

import ssl
from pathlib import Path

# Python 3.13 changed the defaults. It added the partial chain, by which an intermediate authority can be trusted
# alone, and strict checks, which refuse an authority made by a bare `openssl req -x509`.
VERIFY_FLAGS = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN


def client_context(ca_file: Path | str | None = None) -> ssl.SSLContext:
    """Trusts that file's authorities, or with no file the system's. Host names are checked. Raises `OSError`."""
    context = ssl.create_default_context(cafile=ca_file)
    context.verify_flags = VERIFY_FLAGS
    return context
