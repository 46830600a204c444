import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from benchmarks import ROOT
from benchmarks.faults.scenarios import SCENARIOS
from servers.process import wait_until

PARENT = """
import os, signal, time
from servers.process import spawn

running, stopped = (spawn(["sleep", "600"], os.devnull) for _ in range(2))
stopped.send_signal(signal.SIGSTOP)
os.waitpid(stopped.pid, os.WUNTRACED)
print("started", flush=True)
time.sleep(600)
"""


def test_no_fault_loses_a_post_and_the_checker_sees_a_broken_commit_order(tmp_path):
    if not all(map(shutil.which, ("java", "mvn", "redis-server"))):
        pytest.skip("the fault run needs Java, Maven and redis-server")
    command = [sys.executable, "-m", "benchmarks.faults", "--short", "--brokers", "1", "--logs", tmp_path]
    run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    assert run.returncode == 0, run.stdout
    assert run.stdout.count("| ok |") == sum(scenario.brokers == 1 for scenario in SCENARIOS.values())
    assert int(run.stdout.partition("the checker finds ")[2].split()[0].replace(",", "")) > 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=lambda ending: ending.name)
def test_servers_and_workers_end_with_the_run_that_started_them(ending):
    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with subprocess.Popen([sys.executable, "-c", PARENT], cwd=ROOT / "tests", stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        children = psutil.Process(parent.pid).children()
        parent.send_signal(ending)
    assert len(children) == 3  # With their watchdog.
    wait_until(lambda: all(map(has_ended, children)), "the children to end", 10)
