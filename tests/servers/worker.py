"""`deadpan run` as a child process."""

import os
import signal
import sys
import urllib.error
import urllib.request
from pathlib import Path

from servers.kafka_broker import CACHE
from servers.process import HOST, free_ports, spawn, wait_until

# Where nothing is compiled in place, compiling the imports is two thirds of each start.
_BYTECODE = {"PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}


class Worker:
    """Starts at once. Keywords become options: `dead_letter="d"` is `--dead-letter d`, and True is a bare flag.

    `program` replaces `python -m deadpan`, for a test that has to break something inside the worker.
    """

    def __init__(self, log, *, env=None, program=None, **options):
        self._log = Path(log)
        self.http_port = options.setdefault("http_port", free_ports(1)[0])
        command = [*(program or [sys.executable, "-m", "deadpan"]), "run", *as_arguments(options)]
        self.process = spawn(command, self._log, env=os.environ | _BYTECODE | (env or {}))

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def get(self, path):
        """The status and body of one of the worker's HTTP pages; (None, "") while nothing listens."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{HOST}:{self.http_port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        """The sum of the samples of that name that have those labels."""
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        samples = (line.rpartition(" ") for line in self.get("/metrics")[1].splitlines())
        return sum(
            float(value)
            for series, _, value in samples
            if series.partition("{")[0] == name and all(label in series for label in wanted)
        )

    def until(self, condition, what, timeout=60):
        """Wait for `condition()`, but no longer than the worker lives."""

        def check():
            ended = self.process.poll() is not None
            if not (result := condition()) and ended:
                raise AssertionError(f"the worker exited with {self.process.returncode} before {what}:\n{self.log}")
            return result

        return wait_until(check, lambda: f"{what}; the worker logged:\n{self.log}", timeout)

    def wait_ready(self, timeout=60):
        self.until(lambda: self.get("/readyz")[0] == 200, "readiness", timeout)
        return self

    def wait(self, timeout=60):
        """Wait for the worker to end by itself, and return its exit status."""
        self.until(lambda: self.process.poll() is not None, "its exit", timeout)
        return self.process.returncode

    def stop(self, timeout=60):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self):
        self.process.kill()
        self.process.wait()


def as_arguments(options):
    arguments = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is not None:
            arguments += [flag] if value is True else [flag, str(value)]
    return arguments
