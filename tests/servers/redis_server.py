"""A real redis-server that keeps nothing on disk."""

from servers.process import HOST, Server, require


class RedisServer(Server):
    """With `tls`, a certificate and its key, it speaks only TLS."""

    READY = "Ready to accept connections"

    def __init__(self, folder, port=None, *, tls=None):
        super().__init__(folder, port)
        self._tls = tls

    @property
    def url(self):
        return f"{'rediss' if self._tls else 'redis'}://{HOST}:{self.port}/0"

    def command(self):
        listener = ["--port", str(self.port)]
        if self._tls:
            listener = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            listener += ["--tls-cert-file", self._tls[0], "--tls-key-file", self._tls[1]]
        return [require("redis-server", "Redis"), "--bind", HOST, *listener, "--save", ""]
