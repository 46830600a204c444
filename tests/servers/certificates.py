"""A private certificate authority, made as most guides make one: by a bare `openssl req -x509`."""

import subprocess
from pathlib import Path

from servers.process import HOST, require


class Authority:
    """`file` is its certificate. `server`, which is for HOST, and `client` are each a certificate and its key."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self.file, key = self._issue("ca")
        signed = ["-CA", self.file, "-CAkey", key, "-addext", "basicConstraints=CA:FALSE"]
        self.server = self._issue("server", *signed, "-addext", f"subjectAltName=IP:{HOST}")
        self.client = self._issue("client", *signed)

    def _issue(self, name, *extensions):
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "30", "-subj", f"/CN={name}"]
        command = [require("openssl", "a TLS listener"), *request, "-keyout", key, "-out", certificate, *extensions]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key
