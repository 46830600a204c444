"""A real redis-server that keeps nothing on disk."""

from servers.process import HOST, Server, require


class RedisServer(Server):
    READY = "Ready to accept connections"

    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    def command(self):
        return [require("redis-server", "Redis"), "--bind", HOST, "--port", str(self.port), "--save", ""]
