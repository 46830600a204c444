import os
import subprocess
import sys

from deadpan.demo import sample_posts


def demo(*arguments, **environment):
    command = [sys.executable, "-m", "deadpan", "demo", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_the_demo_shows_every_route_and_corrects_polarity_whatever_the_user_has_configured():
    done = demo(DEADPAN_TLS="true", DEADPAN_MODE="enrich")
    assert (done.returncode, done.stderr) == (0, "")
    columns = ("route", "irony", "action", "before", "after", "meant", "text")
    rows = [dict(zip(columns, line.split(maxsplit=6), strict=False)) for line in done.stdout.splitlines()]
    shown = {row["text"]: row for row in rows if "text" in row}
    rows = [shown[post["text"]] for post in sample_posts()]

    for meant in ("sincere", "ironic"):
        assert {row["route"] for row in rows if row["meant"] == meant} >= {"en", "it", "es-ES", "es-MX", "es-CU"}
    (marked,) = (row for row in rows if row["text"].endswith("/s"))
    assert marked["action"] == "invert" and float(marked["before"]) > 0 > float(marked["after"])
    assert all(row["before"] == row["after"] for row in rows if row["action"] in ("keep", "skipped"))


def test_the_demo_says_why_its_worker_stopped(tmp_path):
    done = demo("--models", str(tmp_path))
    assert done.returncode == 2
    assert "holds no bundle" in done.stderr and done.stderr.count("\n") == 1
