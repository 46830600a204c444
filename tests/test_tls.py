"""Certificates are verified alike on every version of Python."""

import contextlib
import ssl
import subprocess

import pytest

from deadpan.tls import client_context


def handshake(client, server, host):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = [client.wrap_bio(down, up, server_hostname=host), server.wrap_bio(up, down, server_side=True)]
    for end in ends * 2:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends[0].getpeercert()["subjectAltName"]


def test_an_authority_made_by_a_bare_openssl_req_is_trusted_under_the_strict_defaults(tmp_path, monkeypatch):
    def certificate(name, *more):
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *more], check=True)

    def as_from_python_3_13(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    ca, default = tmp_path / "ca.pem", ssl.create_default_context
    certificate("ca")
    certificate("broker", "-CA", ca, "-CAkey", tmp_path / "ca.key", "-addext", "subjectAltName=DNS:broker")
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "broker.pem", tmp_path / "broker.key")
    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)

    assert handshake(client_context(ca), server, "broker") == (("DNS", "broker"),)
    for client, host in (
        (as_from_python_3_13(cafile=ca), "broker"),
        (client_context(ca), "x"),
        (client_context(), "broker"),
    ):
        with pytest.raises(ssl.SSLCertVerificationError):
            handshake(client, server, host)
