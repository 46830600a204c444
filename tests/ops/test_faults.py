import os
import shutil
import signal
import subprocess
import sys

import pytest

from benchmarks import ROOT
from benchmarks.faults.scenarios import SCENARIOS


def test_no_fault_loses_a_post_and_the_checker_sees_a_broken_commit_order(tmp_path):
    if not all(map(shutil.which, ("java", "mvn", "redis-server"))):
        pytest.skip("the fault run needs Java, Maven and redis-server")
    command = [sys.executable, "-m", "benchmarks.faults", "--short", "--logs", tmp_path]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **streams) as run:
        try:
            report, _ = run.communicate(timeout=900)
        except BaseException:
            os.killpg(run.pid, signal.SIGKILL)  # With its broker and its workers.
            raise
    assert run.returncode == 0, report
    assert report.count("| ok |") == len(SCENARIOS)
    assert "the checker finds 0 " not in report
