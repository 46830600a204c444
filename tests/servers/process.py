"""A child process that listens on a port, and can be stopped and started again."""

import functools
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

HOST = "127.0.0.1"

_STARTING = threading.Lock()


class MissingProgramError(Exception):
    """A program that the server needs is not installed."""


def require(program, purpose):
    if not (path := shutil.which(program)):
        raise MissingProgramError(f"{program} is not on PATH, and {purpose} needs it")
    return path


def spawn(command, log, **options):
    """Start a child that ends when this process does, however that ends. Its output goes to the file `log`."""
    with _STARTING, Path(log).open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, process_group=_watchdog().pid, **streams, **options)


@functools.cache
def _watchdog():
    """Leads the children's process group, and kills it once its input closes, as it does when this process ends."""
    # The system sends SIGHUP to an orphaned group that has a stopped member.
    script = "trap '' HUP; read -r line; kill -KILL 0"
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(["sh", "-c", script], process_group=0, **streams)


def free_ports(count):
    """Distinct ports: each is held until all are chosen."""
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def wait_until(condition, what, timeout=60.0):
    """Return `condition()` once it is true. `what` is a description, or a function that gives one on failure."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(0.05)
    return result


class Server:
    """Subclasses give `command()`, and the `READY` words that the server logs once it serves."""

    READY = ""

    def __init__(self, folder, port=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = port or free_ports(1)[0]
        self.log = self.folder / "server.log"
        self.process = None

    def command(self):
        raise NotImplementedError

    def start(self):
        """Start, or start again on the same ports and data, and wait until it serves."""
        self.process = spawn(self.command(), self.log, cwd=self.folder)
        try:
            wait_until(self._is_ready, f"{self.READY!r} in {self.log}", timeout=180)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        log = self.log.read_text(errors="replace")
        if self.process.poll() is not None:
            raise RuntimeError(f"the server on port {self.port} exited:\n{log[-3000:]}")
        return self.READY in log

    def stop(self):
        """Shut down cleanly."""
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def _end(self, how):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
